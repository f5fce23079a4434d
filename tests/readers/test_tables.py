import json

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from gpu_embed.errors import QualityWarning
from gpu_embed.readers.new_rows import read_like

FILMS = """id,title,cast,lead_1,lead_2,year,budget,rating,notes
#1,"War, and ""Peace"" war",Ann Lee| Bo Ra||Ann Lee,Ed,Jo,1990,1.5,1,a
b,"Sea\nWar",Bo Ra,Jo,,1990,2000.25,,b
a,Sea\u00a0,,Ed,Ed,,2000.25,2,c
"""
ROLES = {
    "id": "id",
    "label": "rating",
    "list": "cast",
    "text": "title",
    "category": ["lead_1+lead_2", "year"],
    "number": "budget",
}
EDGES = {
    **{("#1", word, "title"): count for word, count in (("war", 2), ("and", 1), ("peace", 1))},
    **dict.fromkeys([("b", "sea", "title"), ("b", "war", "title"), ("a", "sea", "title")], 1),
    **dict.fromkeys([("#1", "Ann Lee", "cast"), ("#1", "Bo Ra", "cast"), ("b", "Bo Ra", "cast")], 1),
    **dict.fromkeys([("#1", "Ed", "lead"), ("#1", "Jo", "lead"), ("b", "Jo", "lead"), ("a", "Ed", "lead")], 1),
    **dict.fromkeys([("#1", "1990", "year"), ("b", "1990", "year"), ("#1", "under 2000.25", "budget")], 1),
    **dict.fromkeys([("b", "from 2000.25", "budget"), ("a", "from 2000.25", "budget")], 1),
}


def typed(frame):
    return frame.assign(
        cast=[["Ann Lee", " Bo Ra", "", "Ann Lee"], ["Bo Ra"], None],
        lead_1=frame.lead_1.astype("category"),
        lead_2=frame.lead_2.astype("string"),
        year=frame.year.astype("Int64"),
    )


def csv_file(**style):
    return lambda frame, write: write(frame.to_csv(**style))


SOURCES = {
    "as typed": lambda frame, write: write(FILMS),
    "comments and a title": lambda frame, write: write("# id of each film\nFilms,2024\n\n" + FILMS),
    "commented header": lambda frame, write: write("#" + FILMS),
    "other letter case": lambda frame, write: write(FILMS.replace("id,title,cast", "ID, Title ,CAST")),
    "pandas": csv_file(),
    "tabs": csv_file(sep="\t", index=False),
    "Excel": lambda frame, write: write(
        "\ufeffsep=;\r\n" + frame.to_csv(sep=";", decimal=",", index=False, lineterminator=";;\r\n") + ";" * 10
    ),
    "thousands": lambda frame, write: write(FILMS.replace("2000.25", '"$2,000.25"')),
    "written lists": lambda frame, write: write(typed(frame).to_csv()),
    "Parquet": lambda frame, write: write(typed(frame).set_index("id").to_parquet(), "films.parquet"),
    "frame": lambda frame, write: frame,
    "typed frame": lambda frame, write: typed(frame),
    "indexed frame": lambda frame, write: frame.set_index("id"),
    "mixed objects": lambda frame, write: frame.assign(year=[1990, "1990", None]),
}


@pytest.mark.parametrize("way", SOURCES)
def test_a_table_gives_the_same_network_however_it_is_held(write, edges_of, pairs_of, way):
    network = ge.read_star(SOURCES[way](pd.read_csv(write(FILMS)), write), **ROLES)
    assert edges_of(network) == EDGES
    assert network.ids == ["#1", "b", "a"]
    assert pairs_of(network.labels) == [("#1", "1"), ("a", "2")]


def test_other_pandas_types_read_as_in_their_csv(write):
    days = pd.to_datetime(["2020-01-01", "2020-01-01", None])
    frame = pd.DataFrame({"day": days, "band": pd.cut([1, 1, 3], 2), "flag": [True, None, True], "share": [1, 1, 0.5]})
    roles = {"id": "index", "category": frame.columns}
    assert ge.read_star(frame, **roles).digest() == ge.read_star(write(frame.to_csv()), **roles).digest()


def test_the_frame_is_unchanged(write):
    frame = typed(pd.read_csv(write(FILMS)))
    before = frame.copy(deep=True)
    ge.read_star(frame, **ROLES)
    pd.testing.assert_frame_equal(frame, before)


def test_loading_reports_rows_blanks_vocabularies_and_unused_columns(write, caplog):
    ge.read_star(write(FILMS), **ROLES)
    for fact in "3 rows", "cast: 3 edges to 2 values; 1 nodes blank", "2 nodes in 2 classes", "unused columns: notes":
        assert fact in caplog.text


def test_an_id_on_several_rows_is_one_node(write, edges_of, caplog):
    network = ge.read_star(
        write("id,tag,about\na,x,hi\nb,x,hi\na,y,hi\na,y,hi\n"), id="id", category="tag", text="about"
    )
    assert {key[:2]: weight for key, weight in edges_of(network).items()} == dict.fromkeys(
        [("a", "x"), ("a", "y"), ("b", "x"), ("a", "hi"), ("b", "hi")], 1
    )
    assert "1 repeated ids, such as 'a', on 3 rows" in caplog.text


def test_a_namesake_does_not_turn_the_labels_into_lists(caplog):
    frame = pd.DataFrame({"id": [*range(40), 0], "tag": "x", "class": [*"ab" * 20, "b"]})
    labels = ge.read_star(frame, id="id", category="tag", label="class").labels
    assert (len(labels), labels.multi, "0" in labels.ids) == (39, False, False)
    assert "rows differ in their label" in caplog.text


def test_names_separators_and_signs_in_roles(write, edges_of):
    path = write("id,c++,a,b\n1,x,p;q,q\n2,x,q,\n")
    network = ge.read_star(path, id="id", list="tag=a:;", category=["c++", "tag=b"])
    assert set(edges_of(network)) == {
        ("1", "x", "c++"),
        ("2", "x", "c++"),
        *((node, tag, "tag") for node, tag in ("1p", "1q", "2q")),
    }


def test_bins_hold_equal_counts_and_a_common_value_gets_its_own():
    frame = pd.DataFrame({"even": range(100), "zeros": [0] * 90 + [*range(1, 11)]})
    types = ge.read_star(frame, id="index", number=["even", "zeros"], bins=4).types
    assert types["even"].matrix.sum(axis=0).tolist() == [25] * 4
    assert dict(zip(types["zeros"].ids, types["zeros"].matrix.sum(axis=0), strict=True)) == {
        "under 1": 90,
        "from 1": 10,
    }


def test_words_of_other_scripts():
    frame = pd.DataFrame({"id": [1, 2], "text": ["हिन्दी 電影 Cafe\u0301", "CAFÉ_noir"]})
    assert set(ge.read_star(frame, id="id", text="text").types["text"].ids) == {"हिन्दी", "電", "影", "café", "noir"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"list": "csat"}, "no column 'csat'. Did you mean 'cast'"),
        ({"id": "idd"}, "Did you mean 'id'"),
        ({"category": "lead_1+leed_2"}, "Did you mean 'lead_2'"),
        ({"category": "year+rating"}, "rating is the label"),
        ({"number": "notes"}, "line 2, notes: expected a number"),
        ({"id": "lead_2"}, "line 3: expected a value for lead_2"),
        ({"lsit": "cast"}, "Did you mean 'list'"),
        (dict.fromkeys(("list", "text", "category", "number"), ()), "Give a column a role"),
    ],
)
def test_mistakes_in_roles(write, change, message):
    with pytest.raises(ge.InputError, match=message):
        ge.read_star(write(FILMS), **ROLES | change)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["yes", "no"] * 4, "other copies the label"),
        ([*"abcdefgh"], "other differs in every row"),
        ([None] * 8, "other is blank in every row"),
        (["a, b"] * 8, "To split at ','"),
    ],
)
def test_useless_columns_draw_a_warning(values, message):
    frame = pd.DataFrame({"id": range(8), "class": [1, 2] * 4, "tag": [*"xxyyxxyy"], "other": values})
    with pytest.warns(QualityWarning, match=message) as caught:
        ge.read_star(frame, id="id", label="class", category="tag", list="other")
    assert len(caught) == 1


@pytest.fixture
def movies(write):
    tags = write("user,movieId,tag,stars\n1,2,fun,4\n2,2,fun,1\n1,1,fun,2\n1,99,sad,1\n", "tags.csv")
    table = write("movieId,title,genres\n1,Up ,Comedy|Drama\n2,It,(none)\n3,Us,Drama\n", "movies.csv")
    return table, {"id": "movieId", "title": "title", "label": "genres", "missing": "(none)"}, tags


def test_further_files_add_types(movies, edges_of, pairs_of, caplog):
    table, roles, tags = movies
    network = ge.read_star(table, **roles, edges=[f"{tags}:tag", f"fan={tags}:user:stars"])
    assert edges_of(network) == {
        ("1", "fun", "tag"): 1,
        ("2", "fun", "tag"): 2,
        ("1", "1", "fan"): 2,
        ("2", "1", "fan"): 4,
        ("2", "2", "fan"): 1,
    }
    assert pairs_of(network.labels) == [("1", "Comedy"), ("1", "Drama"), ("3", "Drama")]
    assert network.titles == ["Up", "It", "Us"]
    assert "ignored 1 ids that are not in the table, such as '99'" in caplog.text
    assert ge.read_star(table, **roles, edges=f"{tags}:tag", no_labels=True).labels is None


def test_the_same_table_gives_features(write, edges_of):
    links = write("source,target\na,b\nb,outside\n", "links.csv")
    network = ge.read_attributed(write(FILMS), **ROLES, title="notes", edges=[links])
    assert (network.ids, network.titles) == (["#1", "b", "a", "outside"], ["a", "b", "c", "outside"])
    assert (network.edge_count, len(network.labels)) == (2, 2)
    for (node, value, kind), weight in EDGES.items():
        assert network.features[network.ids.rows([node])[0], network.feature_ids.rows([f"{kind}={value}"])[0]] == weight
    assert network.features.sum() == sum(EDGES.values())


def test_new_rows_use_the_saved_roles_and_bins(write, edges_of):
    recipe = json.loads(json.dumps(ge.read_star(write(FILMS), **ROLES).recipe))
    new = write("budget;ID;cast;title;lead_1;lead_2;year\n9999,5;n;Bo Ra|Né;;;;\n".encode("cp1252"), "new.csv")
    expected = {("n", "from 2000.25", "budget"): 1, ("n", "Bo Ra", "cast"): 1, ("n", "Né", "cast"): 1}
    assert edges_of(read_like(new, recipe, encoding="cp1252")) == expected
    attributed = read_like(new, recipe, kind="attributed", encoding="cp1252")
    assert set(attributed.feature_ids) == {"budget=from 2000.25", "cast=Bo Ra", "cast=Né"}
    with pytest.raises(ge.InputError, match="no column 'cast'"):
        read_like(write("id,title\nn,Up\n"), recipe)


def test_a_new_row_of_blanks_is_a_node_without_edges(write):
    recipe = ge.read_star(write(FILMS), **ROLES).recipe
    blank = write("id,title,cast,lead_1,lead_2,year,budget\nn,,,,,,\n")
    for kind in "star", "attributed":
        network = read_like(blank, recipe, kind=kind)
        assert (network.ids, network.edge_count) == (["n"], 0)


def test_new_rows_with_further_files(movies, edges_of):
    table, roles, tags = movies
    recipe = ge.read_star(table, **roles, edges=f"{tags}:tag").recipe
    new = read_like(pd.DataFrame({"movieId": [99]}), recipe, edges=f"{tags}:tag")
    assert edges_of(new) == {("99", "sad", "tag"): 1}


def test_new_nodes_of_edge_lists(write, edges_of):
    recipe = ge.read_star(write("x1 m1\n"), columns="attribute,center").recipe
    assert edges_of(read_like(write("x1 m2\n"), recipe)) == {("m2", "x1", "attribute"): 1}
    new = read_like(write("n1 old1\n"), None, features=write("n1 war\n", "words.txt"), kind="attributed")
    assert (new.ids, new.edge_count, new.feature_ids) == (["n1", "old1"], 1, ["war"])


@pytest.mark.parametrize("kind", [list, tuple, set, np.array])
@pytest.mark.parametrize("entries", [["Ann", "Bo Ra", "O'Neil", 'a "b" c', "d, e\\", "f" * 90], [1, 22, -3]])
def test_lists_as_pandas_writes_them(kind, entries, tmp_path):
    pd.DataFrame({"id": [*"abc"], "cast": [kind(entries), kind(entries[:1]), kind([])]}).to_csv(tmp_path / "t.csv")
    cast = ge.read_star(tmp_path / "t.csv", id="id", list="cast").types["cast"]
    assert set(cast.ids) == set(map(str, entries))
    assert cast.matrix.sum(axis=1).tolist() == [len(entries), 1, 0]


@pytest.mark.parametrize("cell", ["(no genres listed)", "(1995)", "('ab')", "[Live at Wembley]", "{'a': 1}"])
def test_brackets_alone_make_no_list(cell):
    table = pd.DataFrame({"id": ["a", "b"], "cast": cell})
    assert ge.read_star(table, id="id", list="cast").types["cast"].ids == [cell]
