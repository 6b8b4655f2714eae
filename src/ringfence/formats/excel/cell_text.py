"""A workbook's cell as text: its whole value, in the form that its number format gives it."""

import datetime
import functools
import re

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|.', re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<|>|=)(\d+)\]")
_MARKS = set("-() +:")


def cell_text(value: object, number_format: str) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return unescaped(value) if "_x" in value else value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float | int):
        is_code = number_format != "General" and value >= 0 and value % 1 == 0
        return (is_code and as_code(int(value), number_format)) or str(value)
    if isinstance(value, datetime.timedelta):
        minutes, rest = divmod(abs(value), datetime.timedelta(minutes=1))
        sign = "-" if value.days < 0 else ""
        return f"{sign}{minutes // 60}:{minutes % 60:02}:{str(rest).rpartition(':')[2]}"
    if isinstance(value, datetime.datetime) and "h" not in number_format.lower():
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def unescaped(text: str) -> str:
    """Excel writes a carriage return as _x000D_, and that very text as _x005F_x000D_."""
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_code(number: int, number_format: str) -> str | None:
    """A postal code, telephone number or the like. None if the format is one for quantities.

    >>> as_code(5011234, "00000\\\\-0000"), as_code(501, "00000"), as_code(501, "#,##0.00")
    ('00501-1234', '00501', None)
    """
    if not number_format.strip("0"):
        return str(number).zfill(len(number_format))
    for condition, tokens in _sections(number_format):
        if condition is None or _holds(number, *condition):
            return _filled(number, tokens) if tokens else None
    return None


@functools.lru_cache(maxsize=256)
def _sections(number_format: str) -> list[tuple[tuple[str, int] | None, list[str]]]:
    sections = []
    for section in number_format.split(";"):
        found = _CONDITION.search(section)
        sections.append(((found[1], int(found[2])) if found else None, _code_tokens(section)))
    return sections


def _code_tokens(section: str) -> list[str]:
    """Places for digits, and literal text after a backslash. Nothing for other formats."""
    tokens = []
    for token in _TOKEN.findall(section):
        if token in ("0", "#"):
            tokens.append(token)
        elif token in _MARKS or token[0] in '"\\':
            tokens.append("\\" + (token[1:] if token[0] == "\\" else token.strip('"')))
        elif token[0] not in "[_*":
            return []
    places = "".join(token[0] for token in tokens).strip("\\")
    # 0 "kg" and # ##0 are quantities. Leading zeros, or a dash among the digits, make a code.
    is_parted = "\\" in places and any("-" in token for token in tokens)
    return tokens if is_parted or places.startswith("00") else []


def _holds(number: int, relation: str, bound: int) -> bool:
    return ("<" if number < bound else ">" if number > bound else "=") in relation


def _filled(number: int, tokens: list[str]) -> str:
    places = [at for at, token in enumerate(tokens) if token[0] != "\\"]
    shown, digits = [token[1:] for token in tokens], str(number)
    for at in reversed(places):
        taken = len(digits) if at == places[0] else 1
        shown[at], digits = digits[-taken:] or tokens[at].strip("#"), digits[:-taken]
    return "".join(shown)
