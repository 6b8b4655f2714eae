"""What the folders of a data set say: the columns in their names, and logs of what is current."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote

from ringfence.errors import InputError

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"

# What shows each kind of table, and a call that reads it as its log says.
_LOGS = {
    "_delta_log/*.json": ("a Delta", "polars.read_delta"),
    "metadata/*.metadata.json*": ("an Iceberg", "polars.scan_iceberg"),
    ".hoodie/*": ("a Hudi", "Spark"),
}


def folder_keys(file: str, root: str, taken: Sequence[str]) -> dict[str, str | None]:
    """The columns that a partitioned data set keeps in folder names, such as year=2024."""
    given = Path(root).parts
    folders = [name for at, name in enumerate(Path(file).parts[:-1]) if given[at:][:1] != (name,)]
    pairs = (map(unquote, name.split("=", 1)) for name in folders if "=" in name)
    return {key: None if value == _HIVE_NULL else value for key, value in pairs if key not in taken}


def refuse_logged_tables(files: Iterable[str]) -> None:
    """Such a table's folder keeps the files of its earlier versions, and rows since deleted."""
    parents = {folder.resolve() for folder in {Path(file).parent for file in files}}
    for folder in sorted({above for parent in parents for above in (parent, *parent.parents)}):
        for pattern, (kind, reader) in _LOGS.items():
            if any(folder.glob(pattern)):
                raise InputError(
                    f"{folder} is {kind} table, and only its log knows which of its rows are "
                    f"current. Read it into a data frame, with {reader} for example, and give "
                    "that to rf.tag, rf.count or rf.hull"
                )
