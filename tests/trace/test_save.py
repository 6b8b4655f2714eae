import json
import math
import pickle
import re
import subprocess
import sys
from html.parser import HTMLParser
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pygame
import pytest
from PIL import Image, ImageSequence

import ringfence as rf
from ringfence.errors import MissingExtraError
from ringfence.trace import ccw_test, graham_scan, ray_cast
from ringfence.trace.drawing import figure, palette

KITE = np.array([(0, 0), (8, 0), (4, 2), (0, 6)], float)
MARKUP = [
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=a()>',
    "$title &amp; <!--",
    "점\0",
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def words(svg):
    """The text of a picture, with the lines of each sentence joined."""
    return " ".join(texts(svg))


def played(html):
    """The markup of each step, put together as the page's script does."""
    shapes = re.search(r"<template><svg>\n(.*)\n</svg>", html, re.DOTALL)[1].split("\n")
    steps = json.loads(re.search(r"seconds } = (.*);", html)[1])["steps"]
    runs = [zip(step[::2], step[1::2], strict=True) for step in steps]
    return ["".join("".join(shapes[at : at + size]) for at, size in step) for step in runs]


def circle(count):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


@pytest.fixture
def saved(tmp_path):
    def save(trace, name, **options):
        trace.save(tmp_path / name, **options)
        if name.lower().endswith("gif"):
            with Image.open(tmp_path / name) as image:
                return [frame.convert("RGB") for frame in ImageSequence.Iterator(image)]
        return (tmp_path / name).read_text("utf-8")

    return save


def test_an_svg_shows_the_last_step_or_the_one_asked_for(saved):
    scan = graham_scan(KITE)
    for step, position in (None, -1), (0, 0), (4, 4), (-2, -2):
        assert scan.explain()[position] in words(saved(scan, "scan.SVG", step=step))
    assert texts(pickle.loads(pickle.dumps(scan))._repr_svg_()) == texts(saved(scan, "scan.svg"))


def test_a_page_holds_every_step_and_names_no_other_file(saved):
    scan = graham_scan(np.random.default_rng(0).normal(size=(40, 2)))
    html = saved(scan, "scan.html")
    page, steps = Page(html), played(html)
    assert [text for text in page.texts if text in scan.explain()][1:] == scan.explain()
    assert len(steps) == len(scan.steps) + 2
    for step in 0, 30, -1:
        assert f"<g>{steps[step]}</g>" in saved(scan, "scan.html", step=step)
    assert not any({"src", "href"} & attributes.keys() for _, attributes in page.tags)
    assert "url(" not in html


@pytest.mark.parametrize("title", ["A long title " * 9, "点" * 120])
def test_an_svg_can_be_read_on_a_phone(saved, title):
    svg = ElementTree.fromstring(saved(graham_scan(KITE), "scan.svg", title=title, step=4))
    shrunk, lines = 320 / float(svg.get("viewBox").split()[2]), svg.findall(".//{*}text")
    assert min(float(line.get("font-size")) for line in lines) * shrunk >= 11
    assert max(len(line.text) for line in lines) < 60
    assert title.replace(" ", "") in "".join(line.text for line in lines).replace(" ", "")


def test_a_gif_has_a_frame_for_each_step(saved):
    scan = graham_scan(KITE)
    frames = saved(scan, "scan.gif", seconds=0.5)
    assert [frame.info["duration"] for frame in frames] == [500] * 6 + [1500]
    badges = [frame.getpixel((18, 76)) for frame in frames]
    assert badges == [palette.YELLOW, *[palette.GREEN] * 3, palette.RED, *[palette.GREEN] * 2]
    pygame.quit()
    assert saved(scan, "scan.gif", title="After a game has quit")[0] != frames[0]


def test_holes_are_empty_and_overlaps_are_filled(saved):
    outer = "(-8 -4, 8 -4, 8 4, -8 4, -8 -4), (-2 -2, 2 -2, 0 2, -2 -2)"
    cast = ray_cast(f"MULTIPOLYGON (({outer}), ((3 -3, 7 -3, 5 3, 3 -3)))", (-6, 3.5))
    first = saved(cast, "cast.gif")[0]
    assert [first.getpixel((x, first.height - 150)) for x in (276, 410)] == [
        palette.BACKGROUND,
        palette.SOLID,
    ]
    (fill, _) = ElementTree.fromstring(saved(cast, "cast.svg")).iterfind("{*}g/{*}g")
    assert [path.get("d").count("Z") for path in fill] == [2, 1]


@pytest.mark.parametrize("title", MARKUP[:3])
def test_users_text_stays_text(saved, title):
    scan, text = graham_scan(KITE), {"title": title, "labels": MARKUP}
    svg = saved(scan, "scan.svg", step=3, **text)
    assert {MARKUP[2], "점 "} <= set(texts(svg))
    assert title.replace(" ", "") in words(svg).replace(" ", "")
    assert {tag for tag, _ in Page(svg).tags} == {"svg", "title", "g", "rect", "path", "text"}

    ((tag, frame),) = Page(scan.figure(**text)._repr_html_()).tags
    assert (tag, frame["title"], frame["sandbox"]) == ("iframe", title, "allow-scripts")
    for html in saved(scan, "scan.html", **text), frame["srcdoc"]:
        page = Page(html)
        tags = [tag for tag, _ in page.tags]
        assert (tags.count("script"), tags.count("img")) == (1, 0)
        assert {title, *scan.explain(labels=MARKUP)} <= set(page.texts)


def test_a_gif_draws_any_text(saved):
    scan = graham_scan(KITE, depth=1)
    odd = saved(scan, "scan.gif", title="\u200d", labels=["", "\ud800", "x" * 999, MARKUP[3]])
    assert len(odd) == 3
    assert odd[0].crop((0, 0, 400, 48)).getcolors() == [(400 * 48, palette.PANEL)]


@pytest.mark.parametrize(
    "points",
    [
        KITE[:0],
        KITE[:1],
        KITE[:2],
        KITE[[0, 0, 1, 1, 3]],
        KITE[:, [0, 0]],
        KITE * 5e-324,
        (KITE - 4) * 4e307,
    ],
    ids=["none", "one", "two", "repeats", "collinear", "subnormal", "huge"],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_input_is_drawn_on_the_page(saved, points):
    tests = [(ray_cast, (0, 0), {}), (ray_cast, (math.inf, 0), {}), (ray_cast, (-1e308, 1), {})]
    tests += [(ccw_test, (1, 0), {"check": False})]
    for trace in graham_scan(points), *(test(points, at, **more) for test, at, more in tests):
        steps = played(saved(trace, "trace.html"))
        assert len(steps) == len(trace.explain())
        paths = " ".join(re.findall(r' d="(.*?)"', "".join(steps)))
        numbers = np.array(re.sub("[MLZh]", " ", paths).split(), float)
        assert ((numbers >= -50) & (numbers <= 530)).all()


def test_an_offset_or_the_xz_plane_leaves_the_picture_alone():
    picture = ray_cast(KITE, (1, 1))._repr_svg_()
    assert ray_cast(KITE + 2.0**45, (2.0**45 + 1,) * 2)._repr_svg_() == picture
    assert ray_cast(np.insert(KITE, 1, 7, axis=1), (1, 9, 1), plane="xz")._repr_svg_() == picture


@pytest.mark.parametrize(
    "trace", [graham_scan, lambda ring: ray_cast(ring, (0, 0)), lambda ring: ccw_test(ring, (0, 0))]
)
def test_a_page_grows_in_step_with_its_trace(saved, trace):
    small, large = (len(saved(trace(circle(count)), "trace.html")) for count in (100, 400))
    assert large < 4.5 * small


def test_a_long_trace_is_refused_or_shown_as_a_still(saved, tmp_path, monkeypatch):
    scan = graham_scan(circle(500))
    assert scan._repr_html_() is None
    printed = []
    scan._repr_pretty_(SimpleNamespace(text=printed.append), False)
    assert printed == [f"{scan!r:.2000}..."]
    assert scan.explain()[-1] in words(scan._repr_svg_())
    with pytest.raises(
        rf.InputError, match=r"501 steps, and the limit for \.gif is 300.*as \.html"
    ):
        saved(scan, "scan.gif")
    with pytest.raises(rf.InputError, match=r"limit for \.html is 2,000\. Save one step as \.svg"):
        saved(ray_cast(circle(2000), (0, 0)), "cast.html")
    monkeypatch.setattr(figure, "MOST_POINTS", 499)
    assert scan._repr_svg_() is None
    with pytest.raises(rf.InputError, match="up to 499 points, not 500"):
        saved(scan, "scan.svg")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("scan.png", {}, r"scan\.png: a trace is saved as \.svg, \.gif or \.html"),
        ("scan", {}, "saved as"),
        ("absent/scan.svg", {}, "there is no folder"),
        ("scan.svg", {"step": 7}, "from 0 to 6, not 7"),
        ("scan.svg", {"step": 1.5}, "whole number"),
        ("scan.gif", {"step": 1}, "shows every step"),
        ("scan.html", {"seconds": 0}, "seconds must be"),
        ("scan.html", {"seconds": "1"}, "seconds must be"),
        ("scan.html", {"labels": "abc"}, "3 names for 4 points"),
        ("scan.html", {"labels": dict.fromkeys(range(4), "a")}, "list of names, not dict"),
    ],
)
def test_bad_input_is_named(saved, tmp_path, name, options, message):
    with pytest.raises(rf.InputError, match=message):
        saved(graham_scan(KITE), name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("module", ["pygame", "PIL.Image"])
def test_a_gif_names_its_extra_and_keeps_the_old_file(tmp_path, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    (old := tmp_path / "scan.gif").write_text("old")
    with pytest.raises(MissingExtraError, match=r"\[play\]"):
        graham_scan(KITE).save(old)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_original_pygame_is_named_with_what_to_install(saved, monkeypatch):
    monkeypatch.delattr(pygame, "IS_CE")
    with pytest.raises(MissingExtraError, match=r"original pygame.*pip install pygame-ce"):
        saved(graham_scan(KITE), "scan.gif")


def test_the_last_step_of_a_ray_explains_its_numbers_and_a_touched_vertex(saved):
    notched = [(0, 0), (8, 0), (8, 6), (4, 2), (0, 6)]
    touching, above, below = (
        words(saved(ray_cast(notched, (1, y)), "cast.svg")) for y in (2, 3, 1)
    )
    assert ["adds 0 or 2" in words for words in (touching, above, below)] == [True, False, False]
    assert ["now numbered" in words for words in (touching, above, below)] == [True, True, False]


def test_notebooks_and_pages_need_no_extra(tmp_path):
    code = """
import sys
sys.modules.update(pygame=None, PIL=None, matplotlib=None)
from ringfence.trace import graham_scan
scan = graham_scan([(0, 0)])
scan.save(sys.argv[1])
print(scan._repr_svg_()[:4], scan._repr_html_()[:7])
"""
    command = [sys.executable, "-c", code, tmp_path / "scan.html"]
    assert subprocess.check_output(command, text=True) == "<svg <iframe\n"
