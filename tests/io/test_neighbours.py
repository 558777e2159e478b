"""Neighbours from edge lists, GAL files, boundaries and Python objects."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_epi.errors import InputError
from bayes_epi.io.neighbours import boundaries, read_neighbours

NAMES = ["Ayr", "Banff", "Moray", "Nairn"]
NUMBERS = ["1", "2", "3", "4"]
CHAIN = [[0, 1], [1, 2], [2, 3]]
PAIRS = "Ayr,Banff\nBanff,Moray\nMoray,Nairn\n"
BACK = "Banff,Ayr\nMoray,Banff\n"
GAL = "1 1\n2\n2 2\n1 3\n3 2\n2 4\n4 1\n3\n"


def read(source, areas=NAMES):
    return read_neighbours(source, areas, "area", "cases.csv")


@pytest.fixture
def file(tmp_path):
    def write(text, name="edges.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("text", "areas", "note"),
    [
        (PAIRS, NAMES, ""),
        ("Neighbours\n\nfrom;to\n" + PAIRS.replace(",", ";") + "\nSource: a map\n", NAMES, ""),
        (PAIRS + BACK + "Nairn,Moray\n", NAMES, ""),
        (PAIRS + "Banff,Ayr\n", NAMES, "1 of its 3 pairs in both directions"),
        (PAIRS + "Ayr,Ayr\n", NAMES, "not its own neighbour"),
        ("01,02\n2.0,3\n3,4\n", NUMBERS, ""),
        ("1 2\n2 3\n3 4\n", NUMBERS, ""),
        ("0,1\n1,2\n2,3\n3,4\n", NUMBERS, ""),
        ("1,2\n2,3\n3,4\n", ["001", "002", "003", "004"], ""),
        ('"","i","j"\n"1",3,4\n"2",1,2\n"3",2,3\n', NUMBERS, ""),
        ("1,2,1\n2,3,1\n3,4,1\n", NUMBERS, "column 3 was not used"),
        ("i,j,weight\n1,2,1\n2,3,0.5\n3,4,1\n1,4,0\n", NUMBERS, "all neighbours count equally"),
        (",1,2,3,4\n1,0,1,0,0\n2,1,0,1,0\n3,0,1,0,1\n4,0,0,1,0\n", NUMBERS, "adjacency matrix"),
        ("1,2,3,4\n0,1,0,0\n1,0,1,0\n0,1,0,1\n0,0,1,0\n", NUMBERS, "adjacency matrix"),
    ],
)
def test_edge_lists_as_people_save_them(file, text, areas, note):
    found = read(file(text, "edges.txt"), areas)
    assert found.edges.tolist() == CHAIN
    assert note in " ".join(found.notes) if note else not found.notes
    assert found.outlines == []


def test_an_area_that_an_edge_list_never_names_is_an_island_with_a_note(file):
    assert "never names 'Skye'" in read(file(PAIRS), [*NAMES, "Skye"]).notes[0]
    assert "no neighbour to 'Skye'" in read(file(PAIRS + "Skye,\n"), [*NAMES, "Skye"]).notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAIRS + BACK, r"row 3: 'Moray' has the neighbour 'Nairn', but 'Nairn' does not"),
        (PAIRS.replace("Nairn", "Nairne"), r"row 3: .* no 'Nairne' \(the nearest is 'Nairn'\)"),
        ("Skye,Lewis\n" + PAIRS + "Skye,Ayr\n", "row 1: .* has no 'Skye' and 'Lewis'"),
        ("from,to\n1,2\n2,3\n", "has no '1', '2' and '3'. The table has 'Ayr'"),
        ("Ayre,Banf\nMoray,Nairn\n", "row 1: .* has no 'Ayre'"),
        ("Ayr,Ayr\nBanff,\n", "gives no area a neighbour"),
        ("Ayr,Ayr\n", "never names 3 of the 4 areas"),
        (PAIRS + ",Ayr\n", "row 4: the area is blank"),
        ("Ayr,Banff\nBanff,Ayr,Moray\nMoray,Banff,Nairn\n", "one pair of neighbours in each row"),
        ("a,b,weight\nAyr,Banff,-1\n", "row 2, column 'weight': '-1' is not a weight"),
        ("a,b,km\nAyr,Banff,0\nBanff,Moray,9\n", "column 'km' may say that some pairs are not"),
        ("0,1,0,0\n1,0,1,0\n0,1,0,1\n0,0,1,0\n", "does not say which area each row is"),
        ("Ayr,Banff,Moray\n0,5,9\n5,0,4\n9,4,0\n", "may be distances"),
        ("\n", "is empty"),
    ],
)
def test_a_bad_edge_list_is_refused(file, text, message):
    with pytest.raises(InputError, match=message):
        read(file(text))


def test_a_list_that_counts_from_zero_is_not_taken_to_have_a_header(file):
    with pytest.raises(InputError, match=r"has no '0'\. The table has '4'"):
        read(file("0,1\n1,2\n2,3\n"), NUMBERS)


def test_a_workbook_is_read_if_one_sheet_lists_neighbours(tmp_path):
    def workbook(second):
        with pd.ExcelWriter(tmp_path / "n.xlsx") as book:
            pd.DataFrame(np.add(CHAIN, 1), columns=["i", "j"]).to_excel(book, sheet_name="one")
            pd.DataFrame(second, columns=["i", "j"]).to_excel(book, sheet_name="two", index=False)
        return tmp_path / "n.xlsx"

    assert read(workbook([["a", "note"]]), NUMBERS).edges.tolist() == CHAIN
    with pytest.raises(InputError, match="sheets 'one' and 'two'"):
        read(workbook([[1, 2], [3, 4]]), NUMBERS)


@pytest.mark.parametrize(
    "text", ["5\n5 0\n\n" + GAL, "0 5 my map ID\n5 0\n" + GAL, "0 5 NA NA\n" + GAL + "5 0\n"]
)
def test_gal_files_with_an_island_need_no_extra(file, monkeypatch, text):
    monkeypatch.setattr(boundaries, "find_spec", lambda name: None)
    found = read(file(text, "n.GAL"), [*NUMBERS, "5"])
    assert found.edges.tolist() == CHAIN
    assert "no neighbour to '5'" in found.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAIRS, "does not start as a GAL file"),
        ("4\nEast Lothian 1\n2\n", "row 2: expected an area"),
        ("4\n" + GAL + "4 0\n", "row 10: '4' has a second entry"),
        ("4\n" + GAL.replace("2 2", "2 3"), "row 5: '2' should have 3"),
        ("4\n" + GAL.removesuffix("4 1\n3\n"), "announces 4 areas but lists 3, without '4'"),
        ("2\n1 1\n2\n2 1\n1\n", "lacks '3' and '4', from column 'area' of cases.csv"),
        ("4\n1 1\n2\n2 0\n3 0\n4 0\n", "row 3: '1' has the neighbour '2', but"),
    ],
)
def test_a_bad_gal_file_is_refused(file, text, message):
    with pytest.raises(InputError, match=message):
        read(file(text, "n.gal"), NUMBERS)


@pytest.mark.parametrize(
    "source",
    [
        [(1, 2), (3, 2), (3, 4)],
        np.add(CHAIN, 1.0),
        pd.DataFrame(np.add(CHAIN, 1)),
        {"from": [1, 2, 3], "to": [2, 3, 4]},
        {1: [2], 2: {1, 3}, 3: (2, 4), 4: [3]},
        pd.DataFrame(np.eye(4, k=1) + np.eye(4, k=-1), index=NUMBERS, columns=NUMBERS),
    ],
)
def test_python_objects(source):
    assert read(source, NUMBERS).edges.tolist() == CHAIN


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (7, "must be a path"),
        (np.eye(4), "must be a path"),
        ({"Ayr": "Banff"}, "give 'Ayr' a list"),
        ("https://example.invalid/map.geojson", "not a local file"),
        ("absent.shp", "Cannot read absent.shp"),
        ("map.kml", "a .kml file is not read"),
        (".", "is a folder"),
    ],
)
def test_other_sources_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        read(source)


@settings(max_examples=40, deadline=None)
@given(
    names=st.lists(st.text('abé温 ,"', min_size=1, max_size=4), min_size=5, max_size=5),
    pairs=st.sets(st.sampled_from([(i, j) for j in range(5) for i in range(j)]), min_size=4),
    both_ways=st.booleans(),
    header=st.booleans(),
)
def test_any_graph_comes_back_from_csv(tmp_path_factory, names, pairs, both_ways, header):
    names = [f"{at}{name}x" for at, name in enumerate(names)]
    rows = [(names[j], names[i]) for i, j in pairs]
    rows += [row[::-1] for row in rows if both_ways]
    path = tmp_path_factory.getbasetemp() / "graph.csv"
    pd.DataFrame(rows, columns=["from", "to"]).to_csv(path, index=False, header=header)
    assert list(map(tuple, read(path, names).edges.tolist())) == sorted(pairs)


def test_boundaries_without_the_extra_say_how_to_install_it(file, monkeypatch):
    monkeypatch.setattr(boundaries, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install geopandas libpysal"):
        read(file("{}", "map.geojson"))


@pytest.fixture
def shapely():
    pytest.importorskip("libpysal")
    return pytest.importorskip("shapely")


@pytest.fixture
def frame(shapely):
    """Ayr fills a hole in Banff, Moray meets Banff's side, and Nairn only Moray's corner."""
    ayr = shapely.box(1, 1, 2, 2)
    nairn = shapely.box(4, 2, 5, 3) | shapely.box(6, 0, 7, 1)
    shapes = [ayr, shapely.box(0, 0, 3, 3) - ayr, shapely.box(3, 1, 4, 2), nairn]
    columns = {"NAME": NAMES, "FIPS": ["01001", "01003", "01005", "01007"], "ROW": [1, 2, 3, 4]}
    return pytest.importorskip("geopandas").GeoDataFrame(columns, geometry=shapes, crs=27700)


@pytest.mark.parametrize("name", ["map.geojson", "map.shp", "map.gpkg", "map.zip"])
def test_boundaries_give_queen_neighbours_and_outlines(frame, tmp_path, name):
    frame.to_file(tmp_path / name.replace(".zip", ".shp"))
    parts = list(tmp_path.iterdir())
    with zipfile.ZipFile(tmp_path / "map.zip", "w") as archive:
        for part in parts:
            archive.write(part, f"folder/{part.name}")
    found = read(tmp_path / name, ["1007", "1005", "1003", "1001"])
    assert found.edges.tolist() == CHAIN
    assert "attribute 'FIPS'" in found.notes[0]
    assert [len(rings) for rings in found.outlines] == [2, 1, 2, 1]


def test_labels_in_an_index_a_feature_id_or_a_libpysal_w(frame, file):
    from libpysal.weights import W

    indexed = frame.set_index("NAME")
    assert read(indexed).edges.tolist() == CHAIN
    assert read(file(indexed.to_json(), "map.json")).edges.tolist() == CHAIN
    assert read(W({1: [2], 2: [1, 3], 3: [2, 4], 4: [3]}), NUMBERS).edges.tolist() == CHAIN


def test_attributes_that_fit_differently_are_asked_about(frame):
    with pytest.raises(InputError, match="Attributes 'ROW' and 'CODE'"):
        read(frame.assign(CODE=[2, 1, 3, 4]), NUMBERS)
    assert "'AREA'" in read(frame.assign(AREA=[2, 1, 3, 4]), NUMBERS).notes[0]


def test_invalid_and_repeated_shapes_are_mended_with_a_note(frame, shapely):
    frame.loc[2, "geometry"] = shapely.Polygon([(3, 1), (4, 2), (4, 1), (3, 2)])
    found = read(pd.concat([frame, frame[3:].set_geometry([shapely.box(8, 0, 9, 1)], crs=27700)]))
    assert found.edges.tolist() == CHAIN
    assert "'Moray' were not valid" in found.notes[1]
    assert "Several shapes are labelled 'Nairn'" in found.notes[2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f[:3], "attribute 'NAME' lacks 'Nairn'"),
        (lambda f: f[:0], "holds no shapes"),
        (lambda f: f.replace({"NAME": {"Ayr": "Ayre"}}), "the nearest is 'Ayr'"),
        (lambda f: f.assign(NAME=[*NAMES[:3], None]), "shape 4 has no label"),
        (lambda f: f.drop(columns="NAME"), r"No attribute .* It has FIPS \('01001'\)"),
        (lambda f: f.set_geometry(f.centroid), "no polygon for 'Ayr'"),
        (lambda f: f.set_geometry([None, *f.geometry[1:]]), "no polygon for 'Ayr'\\."),
        (lambda f: f.set_geometry(f.buffer(-0.01)), "gives no area a neighbour"),
    ],
)
def test_boundaries_that_do_not_fit_are_refused(frame, change, message):
    with pytest.raises(InputError, match=message):
        read(change(frame))


def test_shapes_that_mostly_do_not_meet_are_refused(frame, shapely):
    shapes = [shapely.box(x, 0, x + 1, 1) for x in (0, 1, 3, 5, 7)]
    with pytest.raises(InputError, match="touch no other"):
        read(type(frame)({"id": list("abcde")}, geometry=shapes), list("abcde"))


def test_files_that_are_not_one_map_are_refused(frame, file, tmp_path):
    for name in ("bad.geojson", "bad.shp", "bad.gpkg", "bad.zip"):
        with pytest.raises(InputError, match="cannot be read as boundaries"):
            read(file(json.dumps({"type": "Topology"}), name))
    for layer in ("old", "new"):
        frame.to_file(tmp_path / "two.gpkg", layer=layer)
    with pytest.raises(InputError, match="several maps"):
        read(tmp_path / "two.gpkg")


def test_degrees_are_flattened_even_across_the_date_line(frame, shapely):
    shapes = [shapely.box(x, 59.5, x + 1, 60.5) for x in (178, 179, -180, -179)]
    found = read(frame.set_geometry(shapes, crs=4326))
    points = np.concatenate([rings[0] for rings in found.outlines])
    assert points.max(axis=0).tolist() == [4_000, 2_000]
