"""Users' text, made fit for a picture."""

import unicodedata


def literal(text: str, longest: int = 40) -> str:
    """Users' text on one line, without the control characters that an SVG cannot hold."""
    plain = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in text)
    return plain if len(plain) <= longest else plain[: longest - 1] + "…"
