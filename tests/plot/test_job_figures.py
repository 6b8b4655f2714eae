from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from matplotlib import font_manager, image

import ringfence as rf
from ringfence.globe.enclose.groups import enclose
from ringfence.jobs.sample import PointSample
from ringfence.plot import job_figures
from ringfence.plot.job_figures import Figure
from ringfence.shapes.zone_map import zone_map

# matplotlib 3.10.0 calls pyparsing by its old names.
pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning:.*fontconfig_pattern")
ZONES = [shapely.box(175, -20, 179, -15), shapely.box(-179, -20, -177, -15), None]
MAP = zone_map(rf.Zones(ZONES)).assuming_degrees()


def sample_of(*rows):
    sample = PointSample()
    x, y, kinds = np.array(rows, float).reshape(-1, 3).T
    sample.add(x, y, kinds.astype(int))
    return sample


def texts(path):
    return [node.text for node in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def save_groups(path, labels, rows, crs=None):
    x, y, groups = np.array(rows, float).reshape(-1, 3).T
    enclosures = enclose(x, y, groups.astype(int), crs=crs)
    figure = Figure(path, path.suffix[1:], "$title$")
    figure.draw_outlines(enclosures, labels, sample_of(*rows), geographic=crs is not None)


def test_tag_shows_outcomes_and_stays_whole_across_the_seam(tmp_path):
    sample = sample_of((176, -17, 1), (182, -17, 1), (180, -17, 0), (0, 0, 0), (174.9, -17, 3))
    Figure(tmp_path / "a.svg", "svg", "Fiji").draw_matches(MAP, sample)
    shown = texts(tmp_path / "a.svg")
    assert {"Fiji", "in a zone: 2", "in no zone: 2", "near a zone: 1", "180°"} <= set(shown)
    assert "5 points, 3 zones; some points are out of view" in shown
    assert "0°" not in shown


@pytest.mark.parametrize("counts", [[0, 0, 0], [1, 3, 0], [1, 2, 10**7]])
def test_count_has_a_scale(tmp_path, counts):
    Figure(tmp_path / "a.svg", "svg", "").draw_counts(
        MAP,
        np.array(counts, float),
    )
    assert {"points in zone", "1"} <= set(texts(tmp_path / "a.svg"))


def test_labels_stay_literal(tmp_path):
    labels = ["$x^{2$", "_hidden", "<b>&amp;", "참새", "bell\x07\nline"]
    rows = [(n + dx, dy, n) for n in range(5) for dx, dy in [(0, 0), (1, 0), (0, 1)][: n + 1]]
    save_groups(tmp_path / "a.svg", labels, rows)
    assert {*labels[:4], "bell  line", "$title$"} <= set(texts(tmp_path / "a.svg"))
    save_groups(tmp_path / "a.png", labels, rows, "EPSG:4326")
    assert image.imread(tmp_path / "a.png").shape[1] > 1000


def test_a_long_legend_says_that_it_is_cut(tmp_path):
    save_groups(tmp_path / "a.svg", list(map(str, range(30))), [(n, n, n) for n in range(30)])
    assert "30 points, 30 groups, of which the first 10 are named" in texts(tmp_path / "a.svg")


def test_no_points_still_make_a_picture(tmp_path):
    save_groups(tmp_path / "a.svg", [], [], "EPSG:4326")
    Figure(tmp_path / "b.svg", "svg", "").draw_matches(MAP, sample_of())
    assert "0 points, 0 groups" in texts(tmp_path / "a.svg")
    assert "0 points, 3 zones" in texts(tmp_path / "b.svg")


def test_a_font_is_found_for_letters_that_the_usual_one_lacks(monkeypatch):
    fallback = font_manager.findfont("STIXGeneral")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [__file__, fallback])
    assert job_figures._fonts_for("plain") == ["DejaVu Sans"]
    assert job_figures._fonts_for("の") == ["DejaVu Sans", "STIXGeneral"]
