from pathlib import Path

import pytest

from ringfence.playground import app


@pytest.fixture
def played(monkeypatch):
    calls = []
    monkeypatch.setattr(app, "play", lambda scene, **options: calls.append((scene, options)))
    return calls


def test_a_polygon_file_gives_its_largest_ring(run, write, played):
    write("z.geojson", [write.box(0, 0, 1, 1), write.box(-100, 0, 100, 5)])
    run("play z.geojson")
    ((scene, options),) = played
    assert (scene, options["points"].tolist()) == (
        "ray",
        [[-100, 0], [100, 0], [100, 5], [-100, 5]],
    )


def test_unity_positions_give_their_ground(run, write, played):
    write("p.csv", "X;Y;Z\n1,5;9;2\n;1;\n3;9;4\n")
    assert "Skipped 1 row" in run("play ccw p.csv --plane xz").err
    ((scene, options),) = played
    assert (scene, options["plane"]) == ("ccw", "xz")
    assert options["points"][:, ::2].tolist() == [[1.5, 2], [3, 4]]


def test_a_point_layer_opens_in_the_hull_scene(run, played):
    run("tag points.csv zones.geojson -o p.gpkg")
    run("play p.gpkg")
    assert (played[0][0], len(played[0][1]["points"])) == ("hull", 3)


@pytest.mark.parametrize(
    ("name", "text", "scene"),
    [
        ("p.json", "[[0,0],[6,0],[0,5]]", "hull"),
        ("p.json", '{"path": [{"x":0,"y":0,"z":1},{"x":6,"y":0,"z":1},{"x":0,"y":5}]}', "hull"),
        ("p.jsonl", '{"x":0,"y":0,"radius":1}\n{"x":6,"y":0}\n{"x":0,"y":5}', "hull"),
        ("z.csv", 'name,wkt\na,"POLYGON ((0 0, 6 0, 0 5, 0 0))"\n', "ray"),
        ("z.json", '{"type": "LineString", "coordinates": [[0,0],[6,0],[0,5],[0,0]]}', "ray"),
    ],
)
def test_json_and_wkt(run, write, played, name, text, scene):
    run("play", write(name, text))
    assert (played[0][0], played[0][1]["points"].tolist()) == (scene, [[0, 0], [6, 0], [0, 5]])


def test_mistakes(run):
    assert run("play rays").refused("no scene 'rays'")
    assert run("play ray absent.csv").refused("absent.csv")


def test_screenshot(start):
    process = start("play hull points.csv --screenshot out.png", env={"SDL_VIDEODRIVER": "dummy"})
    assert process.wait() == 0, process.stderr.read()
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_a_ratio_opens_the_concave_scene(run, played):
    run("play points.csv --ratio 0.4 --save mine.csv")
    ((scene, options),) = played
    assert (scene, options["ratio"], options["save"]) == ("concave", 0.4, Path("mine.csv"))
