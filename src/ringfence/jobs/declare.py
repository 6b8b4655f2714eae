"""How an option is declared: once, as an attribute of a class of options.

The attribute's name is the keyword and the flag, and its annotation is what editors and mypy see. A
`Literal` gives the choices, and a `bool` is a switch. `option` adds the help and any other check.
`--help` loads this module, so it imports neither NumPy nor Arrow.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import (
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
    read: Callable[..., object]


class Declared(NamedTuple):
    """All that is known of one option."""

    default: object
    help: str  # Sentences that suit a flag and a keyword alike. Another option goes in backticks.
    metavar: str | None = None
    check: Check | None = None
    repeats: bool = False  # Whether the flag's values add up to a list.
    short: str | None = None
    has_flag: bool = True
    # The rest comes from the class.
    annotation: object = None
    section: str = ""

    @property
    def is_switch(self) -> bool:
        return self.annotation is bool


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
    return cast(Value, Declared(default, help, metavar, check, repeats, short, has_flag))


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Options:
    """A set of options, which are checked as it is made.

    Type checkers see a frozen dataclass. Making real ones would add 15 ms to every command.
    """

    #: The heading, in `--help`, of the options that this class adds.
    section: ClassVar[str]
    #: Each option by its name, from the class's own to the most general.
    declared: ClassVar[dict[str, Declared]]
    _own: ClassVar[dict[str, Declared]]

    def __init_subclass__(cls, section: str | None = None) -> None:
        cls.section = section or cls.section
        own = {}
        for name, annotation in inspect.get_annotations(cls).items():
            own[name] = _completed(vars(cls)[name], annotation, cls.section)
            setattr(cls, name, own[name].default)
        cls._own = own
        owners = (vars(owner).get("_own", {}) for owner in cls.__mro__)
        cls.declared = {name: each for owned in owners for name, each in owned.items()}

    def __init__(self, **given: object) -> None:
        for name, value in given.items():
            default, check = self.declared[name].default, self.declared[name].check
            try:
                vars(self)[name] = value if check is None or value is default else check.read(value)
            except (TypeError, ValueError, OverflowError):
                wanted = check and check.wanted
                raise InputError(Option(name), f" must be {wanted}, not {value!r:.60}") from None
        self.check_together()

    def check_together(self) -> None:
        """Refuse options that contradict one another."""

    @classmethod
    def from_flags(cls, flags: Mapping[str, object]) -> Self:
        """The options among a parsed command line's. Those not given keep their defaults."""
        given = (name for name in cls.declared if flags.get(name) is not None)
        return cls(**{name: flags[name] for name in given})


def _completed(declared: Declared, annotation: object, section: str) -> Declared:
    """With what the class adds. A `Literal`, which may be optional, gives the check."""
    declared = declared._replace(annotation=annotation, section=section)
    literals = [each for each in (annotation, *get_args(annotation)) if get_origin(each) is Literal]
    if not literals:
        return declared
    choices: tuple[str, ...] = get_args(literals[0])
    names = [choice if choice.isalnum() else repr(choice) for choice in choices]
    check = Check(f"one of {', '.join(names)}", lambda value: choices[choices.index(value)])
    return declared._replace(metavar=declared.metavar or "|".join(choices), check=check)
