from xml.etree.ElementTree import ElementTree, fromstring

import pytest

import ringfence as rf
from tests.formats.layer_samples import DATA, read_points

PIN = "<Placemark><name>pin</name><Point><coordinates>1,2</coordinates></Point></Placemark>"


def area(name, data=""):
    ring = "<LinearRing><coordinates>0,0 9,0 9,9 0,0</coordinates></LinearRing>"
    return (
        f"<Placemark><name>{name}</name><ExtendedData>{data}</ExtendedData>"
        f"<Polygon><outerBoundaryIs>{ring}</outerBoundaryIs></Polygon></Placemark>"
    )


def folder(name, *members):
    return f"<Folder><name>{name}</name>{''.join(members)}</Folder>"


@pytest.fixture
def kml(tmp_path):
    def kml(*members, encoding="UTF-8"):
        start = f'<?xml version="1.0" encoding="{encoding}"?><kml><Document><name>map</name>'
        (tmp_path / "a.kml").write_text(f"{start}{''.join(members)}</Document></kml>", encoding)
        return tmp_path / "a.kml"

    return kml


def test_field_names_keep_their_letters():
    fields = rf.read_zones(DATA / "mymaps.kml").attributes.to_pylist()
    assert fields == [{"Name": "a", "이름": "강남", "구역": "7", "Población": "9"}]


def test_every_folder_of_polygons_is_read_in_order(kml):
    inner = folder("Tue &amp; Wed", area("b"), f"<!-- {area('gone')} -->")
    path = kml(folder("Mon", area("a"), inner, area("c")), folder("Pins", PIN), folder("None"))
    assert rf.read_zones(path).attributes.to_pydict() == {
        "Name": ["a", "b", "c"],
        "folder": ["Mon", "Tue & Wed", "Mon"],
    }
    assert rf.read_zones(path, layer="Mon").attributes.to_pydict() == {"Name": ["a", "c"]}
    assert read_points(path)[1] == [[1, 2]]


def test_folders_keep_the_fields_of_their_own_schemas(kml):
    def typed(name, kind):
        schema = f'<Schema id="{name}"><SimpleField name="{name}" type="{kind}"/></Schema>'
        value = f'<SimpleData name="{name}">007</SimpleData>'
        return schema, folder(
            name, area(name, f'<SchemaData schemaUrl="#{name}">{value}</SchemaData>')
        )

    plain = folder("c", area("c", '<Data name="folder"><value>own</value></Data>'))
    path = kml(*typed("a", "int"), *typed("b", "string"), plain)
    assert rf.read_zones(path).attributes.drop_columns("Name").to_pydict() == {
        "a": [7, None, None],
        "b": [None, "007", None],
        "folder": [None, None, "own"],
        "kml:folder": ["a", "b", "c"],
    }
    assert rf.read_zones(path, layer="b").attributes.to_pydict() == {"Name": ["b"], "b": ["007"]}


def test_a_placemark_may_have_both_kinds_of_data(kml):
    data = '<Data name="a"><value>1</value></Data>'
    data += '<SchemaData schemaUrl="#absent"><SimpleData name="b">2</SimpleData></SchemaData>'
    fields = rf.read_zones(kml(area("c", data))).attributes.to_pylist()
    assert fields == [{"Name": "c", "a": "1", "b": "2"}]


@pytest.mark.parametrize("encoding", ["UTF-16", "EUC-KR"])
def test_a_declared_encoding_is_honoured(kml, encoding):
    zones = rf.read_zones(kml(area("강남"), encoding=encoding))
    assert zones.attributes["Name"].to_pylist() == ["강남"]


def test_times_keep_their_offsets(kml):
    times = ["2024-11-03T01:50:00-04:00", "2024-11-03T01:10:00-05:00"]
    pins = [PIN.replace("<Point", f"<TimeStamp><when>{t}</when></TimeStamp><Point") for t in times]
    assert read_points(kml(*pins))[0]["timestamp"].to_pylist() == times


def test_a_value_that_does_not_fit_its_declared_type_is_not_read_as_zero(kml):
    schema = '<Schema id="s"><SimpleField name="n" type="int"/>'
    schema += '<SimpleField name="x" type="double"/></Schema>'
    data = '<SchemaData schemaUrl="#s"><SimpleData name="n">{}</SimpleData>'
    data += '<SimpleData name="x">{}</SimpleData></SchemaData>'
    path = kml(schema, area("a", data.format(7, 0.5)), area("b", data.format("NA", "")))
    fields = rf.read_zones(path).attributes.drop_columns("Name").to_pydict()
    assert fields == {"n": ["7", "NA"], "x": [0.5, None]}


def test_a_time_that_is_only_a_year_is_kept(kml):
    pin = PIN.replace("<Point", "<TimeSpan><begin>1850</begin></TimeSpan><Point")
    assert read_points(kml(pin))[0]["begin"].to_pylist() == ["1850"]


@pytest.mark.parametrize("ring", ["0, 0 9 ,0\n9,9", "0,0,0,9,0,0,9,9,0", "0,0,5, 9,0,5, 9,9,5,"])
def test_extra_spaces_and_commas_change_no_position(kml, ring):
    zones = rf.read_zones(kml(area("a").replace("0,0 9,0 9,9 0,0", ring)))
    assert zones.outlines.vertices.tolist() == [[0, 0], [9, 0], [9, 9], [0, 0]]


def test_pairs_with_commas_between_them_are_not_read_as_triples(kml):
    with pytest.raises(rf.InputError, match="has the position '0,0,8,1,9,9'"):
        rf.read_zones(kml(area("a").replace("0,0 9,0 9,9 0,0", "0,0, 8,1, 9,9")))


def test_files_with_different_standard_fields_are_one_table(kml, tmp_path):
    kml(PIN).rename(tmp_path / "b.kml")
    kml(PIN.replace("<Point", "<description>here</description><Point"))
    assert read_points(tmp_path / "*.kml")[0]["description"].to_pylist() == ["here", None]


def test_tags_may_have_the_prefix_that_elementtree_gives_them(kml, tmp_path):
    plain = kml(folder("Mon", area("a", '<Data name="rank"><value>7</value></Data>')))
    text = plain.read_text().replace("<kml>", '<kml xmlns="http://www.opengis.net/kml/2.2">')
    ElementTree(fromstring(text)).write(prefixed := tmp_path / "b.kml", "UTF-8", True)
    assert "<ns0:Placemark>" in prefixed.read_text()
    zones = rf.read_zones(prefixed)
    assert zones.attributes.to_pylist() == [{"Name": "a", "rank": "7"}]
    assert zones.lookup(8, 1) == 0
