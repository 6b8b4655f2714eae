"""A folder of parts, each written by a worker of its own."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from ringfence.errors import InputWarning
from ringfence.formats.atomic import part_name, renames
from ringfence.formats.output import DRAFT_SUFFIX, OutputFormat
from ringfence.formats.results.convert import reprojected_form, save_typed
from ringfence.formats.results.infer_types import inferred_schema
from ringfence.formats.results.result import ResultSchema


def draft_format(final: OutputFormat) -> OutputFormat:
    """What workers write. All the parts have one schema, so types are inferred after the last."""
    return OutputFormat(DRAFT_SUFFIX, final.to_crs) if final.infer_types else final


def place_parts(
    drafts: Iterable[Path], folder: Path, final: OutputFormat, form: ResultSchema
) -> list[InputWarning]:
    """Make the files that were written in `draft_format` the folder's parts, in order."""
    if final.infer_types:
        return _save_inferred(drafts, folder, final, form)
    for number, draft in enumerate(drafts):
        for file, place in renames(draft, folder / part_name(number, final.suffix)):
            file.rename(place)
    return []


def _save_inferred(
    drafts: Iterable[Path], folder: Path, final: OutputFormat, form: ResultSchema
) -> list[InputWarning]:
    form = form if final.to_crs is None else reprojected_form(form, final.to_crs)
    new_writer = OutputFormat(final.suffix).writer
    new_writer(form)  # It may refuse the form, and the work has not yet begun.
    drafts, notes = list(drafts), []
    schema = inferred_schema(form.schema, _tables(drafts), but=form.geometry)
    for number, draft in enumerate(drafts):
        path = folder / part_name(number, final.suffix)
        notes += save_typed(_tables([draft]), schema, form, new_writer, path)
        draft.unlink()
    return notes


def _tables(drafts: Iterable[Path]) -> Iterator[pa.Table]:
    for draft in drafts:
        with draft.open("rb") as file:
            yield from map(pa.table, pa.ipc.open_stream(file))
