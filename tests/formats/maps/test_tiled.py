import json
import math

import pytest

import ringfence as rf
from ringfence.cli import main

TRIANGLE = [{"x": 0, "y": 0}, {"x": 8, "y": 0}, {"x": 0, "y": 4}]
WALLS = [
    {
        "id": 1,
        "name": "door",
        "type": "exit",
        "x": 10,
        "y": 10,
        "width": 20,
        "height": 4,
        "rotation": 90,
    },
    {"id": 2, "name": "ramp", "class": "floor", "x": 40, "y": 0, "polygon": TRIANGLE},
]
PONDS = [
    {"id": 3, "name": "pond", "x": 0, "y": 0, "width": 8, "height": 4, "ellipse": True},
    {"id": 4, "name": "pill", "x": 20, "y": 0, "width": 8, "height": 4, "capsule": True},
]
OTHERS = [
    {"id": 5, "x": 1, "y": 1, "point": True},
    {"id": 6, "x": 1, "y": 1, "width": 9, "height": 9, "gid": 3},
    {"id": 7, "x": 1, "y": 1, "width": 9, "height": 9, "text": {"text": "Hello"}},
    {"id": 8, "x": 1, "y": 1, "polyline": TRIANGLE},
]


def layer(name, objects, **more):
    return {"type": "objectgroup", "name": name, "objects": objects, **more}


@pytest.fixture
def level(tmp_path):
    def write(*layers, suffix=".tmj", **more):
        ground = {"type": "tilelayer", "name": "ground", "data": [1, 1]}
        path = (tmp_path / "level").with_suffix(suffix)
        path.write_text(json.dumps({"layers": [ground, *layers], "type": "map", **more}))
        return path

    return write


@pytest.mark.parametrize("suffix", [".tmj", ".json"])
def test_shapes_lie_where_the_editor_shows_them(level, suffix):
    water = {
        "type": "group",
        "name": "outside",
        "offsetx": 50,
        "layers": [layer("ponds", PONDS, offsety=7)],
    }
    path = level(layer("walls", WALLS + OTHERS), water, suffix=suffix)
    with pytest.warns(rf.Note, match="Left out 4 objects with no area"):
        zones = rf.read_zones(path)
    assert (zones.crs, zones.geographic) == (None, False)
    assert [zone.bounds for zone in zones] == [
        (6, 10, 10, 30),
        (40, 0, 48, 4),
        (50, 7, 58, 11),
        (70, 7, 78, 11),
    ]
    assert zones.areas == pytest.approx([80, 16, 8 * math.pi, 16 + 4 * math.pi], 0.002)
    assert zones.attributes.slice(1, 1).to_pylist() == [
        {"name": "ramp", "id": 2, "type": "floor", "layer": "walls"}
    ]
    assert rf.read_zones(path, layer="outside") == rf.read_zones(path, layer="ponds")
    assert len(rf.read_zones(path, layer="ponds")) == 2


def test_custom_properties_are_fields(level):
    listed = [{"name": "damage", "type": "int", "value": 5}, {"name": "name", "value": "Gate"}]
    objects = [WALLS[0] | {"properties": listed}, WALLS[1] | {"properties": {"damage": 1}}]
    fields = rf.read_zones(level(layer("walls", objects))).attributes.to_pydict()
    assert (fields["damage"], fields["property_name"]) == ([5, 1], ["Gate", None])


def test_the_command_takes_it_as_pixels(level, tmp_path, capsys):
    (tmp_path / "deaths.csv").write_text("x,y\n8,20\n8,33\n")
    path = level(layer("walls", WALLS))
    arguments = [
        "tag",
        str(tmp_path / "deaths.csv"),
        str(path),
        "--fields",
        "name",
        "--max-distance",
        "5",
    ]
    assert main([*arguments, "--points-crs", "none"]) == 0
    assert [line.split(",")[3:] for line in capsys.readouterr().out.splitlines()[1:]] == [
        ["door", "0"],
        ["door", "3"],
    ]


def test_an_isometric_map_says_which_axes(level):
    with pytest.warns(rf.Note, match="not its isometric view"):
        rf.read_zones(level(layer("walls", WALLS), orientation="isometric"))


@pytest.mark.parametrize(
    ("objects", "name", "message"),
    [
        (
            [{"id": 9, "x": 0, "y": 0, "template": "rock.tj"}],
            None,
            "object 9 .* template 'rock.tj'",
        ),
        (WALLS, "roof", "no layer 'roof' .* 'walls'"),
        ([{"polygon": [{"x": 1}], "x": 0, "y": 0}], None, "damaged"),
        ([WALLS[0] | {"rotation": math.nan}], None, "not finite"),
        (OTHERS[1:3], None, "no (polygons|shapes)"),
    ],
)
def test_what_is_refused(level, objects, name, message):
    with pytest.raises(rf.InputError, match=message):
        rf.read_zones(level(layer("walls", objects)), layer=name)


def test_with_no_areas_the_polylines_or_else_the_points_are_zones(level):
    closed = OTHERS[3] | {"polyline": [*TRIANGLE, TRIANGLE[0]]}
    with pytest.warns(rf.Note, match="1 closed line"):
        assert rf.read_zones(level(layer("walls", [closed]))).areas.tolist() == [16]
    for objects, distance in (OTHERS, 3), (OTHERS[:3], 5):
        with pytest.warns(rf.Note, match="Left out"):
            zones = rf.read_zones(level(layer("walls", objects)))
        assert zones.nearest((5, -2))[1] == distance


TMX = """<?xml version="1.0" encoding="UTF-8"?>
<map version="1.10" orientation="orthogonal" width="8" height="8" tilewidth="16" tileheight="16">
 <tileset firstgid="1"><tile id="0"><objectgroup><object id="1" x="0" y="0" width="1" height="1"/>
 </objectgroup></tile></tileset>
 <objectgroup name="walls">
  <object id="1" name="door" type="exit" x="10" y="10" width="20" height="4" rotation="90">
   <properties><property name="damage" type="int" value="5"/><property name="key">007</property>
   <property name="open" type="bool" value="false"/></properties>
  </object>
  <object id="2" name="ramp" class="floor" x="40" y="0"><polygon points="0,0 8,0 0,4"/></object>
 </objectgroup>
 <group name="outside" offsetx="50"><objectgroup name="ponds" offsety="7">
  <object id="3" name="pond" x="0" y="0" width="8" height="4"><ellipse/></object>
 </objectgroup></group>
</map>"""


@pytest.mark.parametrize("name", [None, "outside"])
def test_a_map_in_xml_is_the_same_as_in_json(level, tmp_path, name):
    door = WALLS[0] | {"properties": {"damage": 5, "key": "007", "open": False}}
    ponds = layer("ponds", PONDS[:1], offsety=7)
    path = level(
        layer("walls", [door, WALLS[1]]), {"name": "outside", "offsetx": 50, "layers": [ponds]}
    )
    (tmp_path / "level.tmx").write_text(TMX)
    ours, wanted = (rf.read_zones(each, layer=name) for each in (tmp_path / "level.tmx", path))
    assert ours == wanted
    assert ours.attributes == wanted.attributes


@pytest.mark.parametrize(
    "text", [TMX[:-9], TMX.replace("8,0", "8"), TMX.replace('"40"', '"a"')], ids=range(3)
)
def test_damaged_xml_is_refused(tmp_path, text):
    (tmp_path / "level.tmx").write_text(text)
    with pytest.raises(rf.InputError, match="damaged"):
        rf.read_zones(tmp_path / "level.tmx")
