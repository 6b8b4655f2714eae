"""One HTML page that steps through a trace. Its script and style are in `player.html`."""

import json
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

from ringfence.trace.drawing import palette
from ringfence.trace.drawing.caption import Caption
from ringfence.trace.drawing.svg_canvas import SvgCanvas

_THEME = ("BACKGROUND", "PANEL", "KEY", "MUTED", "TEXT", "BLUE")


def player_page(
    title: str,
    captions: Sequence[Caption],
    pictures: Iterable[SvgCanvas],
    first: int,
    seconds: float,
    *,
    listed: bool,
) -> str:
    """A page that opens at step `first`. With `listed`, every sentence is shown below.

    Each distinct shape is written once, and a step is a list of their numbers. The script is given
    nothing but numbers, so users' text is only ever the escaped content of an element.
    """
    shapes: dict[str, int] = {}
    steps, opening = [], ""
    for step, canvas in enumerate(pictures):
        steps.append(_runs([shapes.setdefault(shape, len(shapes)) for shape in canvas.elements]))
        if step == first:
            opening = canvas.document(title)
    data = {"steps": steps, "first": first, "seconds": float(seconds)}
    template = Template(files("ringfence.trace.drawing").joinpath("player.html").read_text("utf-8"))
    return template.substitute(
        {name.lower(): palette.css(getattr(palette, name)) for name in _THEME},
        title=escape(title),
        caption=_caption(captions[first]),
        picture=opening,
        last=len(captions) - 1,
        hidden="" if listed else " hidden",
        captions="\n".join(f'<li tabindex="0">{_caption(caption)}</li>' for caption in captions),
        shapes="\n".join(shapes),
        data=json.dumps(data, separators=(",", ":")),
    )


def embedded(page: str, title: str, fallback: str) -> str:
    """The page in a frame, which keeps its keys, names and styles apart from a notebook's.

    A notebook that is not trusted drops the frame and leaves `fallback`.
    """
    # Of a quoted attribute's characters, only these two mean anything.
    source = page.replace("&", "&amp;").replace('"', "&quot;")
    return (
        f'<iframe title="{escape(title)}" sandbox="allow-scripts" srcdoc="{source}" '
        f'style="width:100%;max-width:860px;height:640px;border:0">{escape(fallback)}</iframe>'
    )


def _caption(caption: Caption) -> str:
    return (
        f'<b style="background:{palette.css(caption.colour)}">{escape(caption.badge)}</b> '
        f"<span>{escape(caption.sentence)}</span> <small>{escape(caption.detail)}</small>"
    )


def _runs(numbers: list[int]) -> list[int]:
    """The first and the length of each run of consecutive numbers."""
    runs: list[int] = []
    for number in numbers:
        if runs and number == runs[-2] + runs[-1]:
            runs[-1] += 1
        else:
            runs += number, 1
    return runs
