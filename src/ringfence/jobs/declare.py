"""How an option is declared: once, as a field of a dataclass.

The field's name is the keyword and the flag, and its annotation is what editors and mypy see. A
`Literal` gives the choices, and a `bool` is a switch. `option` adds the help and any other check.
`--help` loads this module, so it imports neither NumPy nor Arrow.
"""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import (
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Self,
    TypeVar,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
)

from ringfence.errors import InputError, Option

Value = TypeVar("Value")


class Check(NamedTuple):
    """`read` gives a value, or the command line's text for it, in the form that a job uses.

    It raises `ValueError` or `TypeError` for a value that is not what `wanted` describes.
    """

    wanted: str
    read: Callable[[Any], object]


class Declared(NamedTuple):
    """All that is known of one option."""

    help: str  # Sentences that suit a flag and a keyword alike. Another option goes in backticks.
    metavar: str | None = None
    check: Check | None = None
    repeats: bool = False  # Whether the flag's values add up to a list.
    short: str | None = None
    has_flag: bool = True
    # The rest comes from the field.
    section: str = ""
    is_switch: bool = False


def option(
    default: Value,
    help: str,
    metavar: str | None = None,
    *,
    check: Check | None = None,
    repeats: bool = False,
    short: str | None = None,
    has_flag: bool = True,
) -> Value:
    declared = Declared(help, metavar, check, repeats, short, has_flag)
    return cast(Value, dataclasses.field(default=default, metadata={"declared": declared}))


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Options:
    """A set of options, which are checked as it is made. Each subclass is a frozen dataclass."""

    #: The heading, in `--help`, of the options that this class adds.
    section: ClassVar[str]
    #: Each option by its name, from the class's own to the most general.
    declared: ClassVar[dict[str, Declared]]

    def __init_subclass__(cls, section: str | None = None) -> None:
        # Each method that is left out saves a little of every command's start.
        made: Any = dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)
        fields = {field.name: field for field in dataclasses.fields(made)}
        cls.section = section or cls.section
        cls.declared = {
            name: _completed(fields[name], owner.section)
            for owner in cls.__mro__
            if issubclass(owner, Options) and owner is not Options
            for name in inspect.get_annotations(owner)
        }

    def __post_init__(self) -> None:
        for name, declared in self.declared.items():
            value = getattr(self, name)
            if declared.check is None or value is getattr(type(self), name):
                continue
            try:
                object.__setattr__(self, name, declared.check.read(value))
            except (TypeError, ValueError, OverflowError):
                wanted = declared.check.wanted
                raise InputError(Option(name), f" must be {wanted}, not {value!r:.60}") from None

    @classmethod
    def from_flags(cls, flags: Mapping[str, Any]) -> Self:
        """The options among a parsed command line's. Those not given keep their defaults."""
        given = (name for name in cls.declared if flags.get(name) is not None)
        return cls(**{name: flags[name] for name in given})


def _completed(field: "dataclasses.Field[Any]", section: str) -> Declared:
    declared: Declared = field.metadata["declared"]
    if choices := _choices(field.type):
        metavar = declared.metavar or "|".join(choices)
        declared = declared._replace(metavar=metavar, check=_one_of(choices))
    return declared._replace(section=section, is_switch=field.type is bool)


def _choices(annotation: object) -> tuple[str, ...]:
    """The values of a `Literal`, which may be optional."""
    literals = [each for each in (annotation, *get_args(annotation)) if get_origin(each) is Literal]
    return get_args(literals[0]) if literals else ()


def _one_of(choices: tuple[str, ...]) -> Check:
    names = [choice if choice.isalnum() else repr(choice) for choice in choices]
    return Check(f"one of {', '.join(names)}", lambda value: choices[choices.index(value)])
