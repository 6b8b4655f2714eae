"""Saved traces in headless Chromium. `make test-browser` installs it and runs these."""

import re
import shutil

import numpy as np
import pytest
from playwright import sync_api

from ringfence.trace import ccw_test, graham_scan, ray_cast

COMB = [(0, 0), (9, 0), (9, 6), (8, 2), (7.8, 6), (7.6, 1), (7.4, 6), (4, 2), (0, 6)]
TOWNS = [f"Market Town {number}" for number in range(20)]
TRACES = {
    "scan": (lambda: graham_scan(np.random.default_rng(1).random((80, 2)) * 100), None),
    "towns": (lambda: graham_scan(np.random.default_rng(2).normal(size=(20, 2))), TOWNS),
    "ray": (lambda: ray_cast(COMB, (1, 2)), None),
    "ccw": (lambda: ccw_test(COMB, (1, 2), check=False), None),
}
SCREENS = [(320, 568), (390, 844), (844, 390), (768, 1024), (1280, 800)]

# For each step, the texts of the picture as laid out, and its lines and dots, in screen pixels.
MEASURE = """() => {
  const svg = document.querySelector("main svg");
  const sides = (box) => [box.left, box.top, box.right, box.bottom];
  return [...document.querySelectorAll("li")].map((_, step) => {
    show(step);
    const matrix = svg.getScreenCTM();
    const texts = [...svg.querySelectorAll("text")].map((text) => ({
      words: text.textContent,
      size: parseFloat(getComputedStyle(text).fontSize) * matrix.a,
      box: sides(text.getBoundingClientRect()),
      isName: !text.hasAttribute("font-weight"),
    }));
    const paths = [...svg.querySelectorAll("path[stroke]")].map((path) => path.outerHTML);
    const frame = sides(svg.getBoundingClientRect());
    return { texts, paths, frame, scale: matrix.a, origin: [matrix.e, matrix.f] };
  });
}"""


@pytest.fixture(scope="module")
def page():
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page()
        browser.close()


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for name, (trace, labels) in TRACES.items():
        trace().save(folder / f"{name}.html", labels=labels)
    return {name: (folder / f"{name}.html").as_uri() for name in TRACES}


@pytest.fixture
def visit(page, addresses):
    def open_page(name, width=390, height=844):
        page.set_viewport_size({"width": width, "height": height})
        page.goto("about:blank")
        page.goto(addresses[name])
        return page

    return open_page


def expect_step(page, step):
    sync_api.expect(page.locator("#progress")).to_contain_text(f"Step {step} of")
    sync_api.expect(page.locator("#slider")).to_have_value(str(step))


def numbers_in(path):
    return np.array(re.findall(r"-?[\d.]+", re.search(r' d="(.*?)"', path)[1]), float)


@pytest.mark.parametrize("name", TRACES)
def test_text_is_large_enough_and_never_overprinted(visit, name):
    page = visit(name)
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for step, shown in enumerate(page.evaluate(MEASURE)):
            where = f"step {step} at {width} px"
            assert min(text["size"] for text in shown["texts"]) >= 11, where
            boxes = np.array([text["box"] for text in shown["texts"]])
            low, high = boxes[:, :2], boxes[:, 2:]
            assert (low >= shown["frame"][:2]).all() and (high <= shown["frame"][2:]).all(), where
            shared = np.minimum(high, high[:, np.newaxis]) - np.maximum(low, low[:, np.newaxis])
            assert not np.triu((shared > 0).all(axis=2), 1).any(), where


@pytest.mark.parametrize("width", [390, 1280])
def test_each_tested_point_has_its_name_nearest_or_a_line_to_it(visit, width):
    scan, steps = TRACES["scan"][0](), visit("scan", width).evaluate(MEASURE)
    for number, step in enumerate(scan.steps, 1):
        shown = steps[number]
        dots, leaders = (
            np.concatenate([[], *(numbers_in(path) for path in shown["paths"] if style in path)])
            for style in ('"#eaeffa" stroke-width="6"', '"#98a5c4" stroke-width="1"')
        )
        dots, leaders = dots.reshape(-1, 3)[:, :2], leaders.reshape(-1, 2, 2)
        names = {text["words"].split(":")[0]: text for text in shown["texts"] if text["isName"]}
        for point in step.tested or [step.point]:
            box = np.reshape(names[str(point)]["box"], (2, 2))
            low, high = (box - shown["origin"]) / shown["scale"]
            nearest = np.hypot(*(dots - dots.clip(low, high)).T).argmin()
            ends = leaders[(leaders[:, 0] == dots[point]).all(axis=1), 1]
            is_led = (np.hypot(*(ends - ends.clip(low, high)).T) < 5).any()
            assert nearest == point or is_led, f"point {point} at step {number}"
    assert np.ptp(dots, axis=0).max() * shown["scale"] > (0.75 * width if width < 600 else 450)


def test_back_returns_to_the_step_that_was_left(visit, addresses):
    page = visit("scan")
    page.locator("#slider").fill("28")
    page.goto(addresses["ray"])
    page.go_back()
    expect_step(page, 28)


def test_keys_step_the_picture_but_scroll_the_list(visit):
    page = visit("scan")
    page.keyboard.press("ArrowRight")
    expect_step(page, 1)
    page.evaluate("scrollTo(0, 900)")
    page.keyboard.press("Space")
    page.wait_for_function("() => scrollY > 1400")
    page.keyboard.press("Home")
    page.wait_for_function("() => scrollY === 0")
    expect_step(page, 1)
    page.keyboard.press("Home")
    expect_step(page, 0)


def test_tab_reaches_the_rows_and_enter_opens_one(visit):
    page = visit("scan")
    page.locator("#slider").focus()
    for key in "Tab", "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    expect_step(page, 2)
