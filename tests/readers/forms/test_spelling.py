"""One id or value has one spelling, wherever it comes from."""

import unicodedata
import uuid
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

import gpu_embed as ge
from gpu_embed.data.ids import Ids
from gpu_embed.data.spelling import folded, spelled
from gpu_embed.sklearn import TableEmbedder

KEY = uuid.UUID(int=7)


def apart(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *(("1.0", "1"), ("-0.0", "0"), (" 12.0 ", "12"), ("1e+05", "100000"), ("3.000000000000000000e+00", "3")),
        *((apart("Café"), "Café"), (apart("한국"), "한국"), ("a\xa0b\u202fc", "a b c"), ("\ufeffa\u200b", "a")),
        *(("2024-01-31 00:00:00", "2024-01-31"), ("2024-01-31T00:00:00.000", "2024-01-31")),
        *((each, each) for each in ("007", "007.0", "1.00", "1.10", "1e5", "v1.0", "1,0", "ﬁ", "True", "true", "²")),
    ],
)
def test_each_text_has_one_spelling(written, meant):
    assert spelled(pa.array([written, meant])).to_pylist() == [meant, meant]


@pytest.mark.parametrize(
    ("values", "meant"),
    [
        *((each, "7") for each in ([7.0], np.float32([7]), torch.tensor([7]), [torch.tensor(7.0)], [Decimal("7.00")])),
        *((each, "7") for each in (pd.Index([7.0]), pa.array([7.0]), [np.int8(7)], [b"7"], list(pa.array([7])))),
        *((each, "2024-01-31") for each in ([date(2024, 1, 31)], pa.array([datetime(2024, 1, 31)]))),
        *((each, str(KEY)) for each in ([KEY], pa.array([KEY.bytes], pa.uuid()))),
        *((each, "True") for each in ([True], np.array([True]), pa.array([True]))),
        ([Decimal("0.50")], "0.5"),
        ([Decimal("100")], "100"),
    ],
)
def test_a_value_of_any_type_is_spelt_as_in_a_table(values, meant):
    assert Ids(values).tolist() == [meant]
    table = (pa.table if isinstance(values, pa.Array) else pd.DataFrame)({"id": values, "c": ["x"]})
    assert ge.read_star(table, id="id", category="c").ids == [meant]


def test_a_log_joined_from_two_files_has_each_user_once(write):
    log = ge.read_interactions(write(f"user,item\n1,Café\n1.0,{apart('Café')}\n2.0,a\xa0b\n2,a b\n"))
    assert (log.users, log.items, log.edge_count) == (["1", "2"], ["a b", "Café"], 2)


def test_joins_labels_and_features_meet_in_any_spelling(listed):
    people = pd.DataFrame({"id": ["Zoë", "1"], "club": [True, False]})
    tables = {"people": (people, "id"), "clubs": (pd.DataFrame({"id": [1.0, 0.0]}), "id")}
    features = pd.DataFrame({"id": [apart("Zoë"), "1.0"], "x": [2.5, 3.5]})
    graph = ge.read_graph(tables, features, join={"people.club": "clubs"}, target="people", labels={apart("Zoë"): "a"})
    assert [edge[0:3:2] for edge in listed(graph)] == [("1", "0"), ("Zoë", "1")]
    assert (graph.labels.ids, graph.features["people"].dense().tolist()) == (["Zoë"], [[2.5], [3.5]])


def test_truth_values_are_one_pair_however_they_are_written(write):
    star = ge.read_star(write("id,c\na,TRUE\nb,true\nc,1\nd,False\ne,0.0\n"), id="id", category="c")
    assert (star.types["c"].ids, star.types["c"].matrix.indices.tolist()) == (["True", "False"], [0, 0, 0, 1, 1])


def test_a_missing_value_matches_in_any_spelling(write):
    star = ge.read_star(write("id,x\na,-999.0\nb,1.5\nc,2\n"), id="id", number="x", missing="-999")
    assert np.isnan(star.numbers.matrix[:, 0]).tolist() == [True, False, False]


@pytest.mark.parametrize(
    "users",
    [
        np.array([76e15, 77e15]),
        np.float32([2**24 + 2, 2**25]),
        ["7.6e+16", "1"],
        ["1.23457E+11", "1"],
        ["1.23457e+06", "1"],
        ["9007199254740992.0", "1"],
    ],
)
def test_ids_that_lost_digits_are_refused(users):
    frame = pd.DataFrame({"user": users, "item": ["a", "b"]})
    tables = {"users": (pd.DataFrame({"id": ["1", "2"]}), "id"), "log": frame}
    for read in (
        lambda: ge.read_interactions(frame),
        lambda: ge.read_star(frame[["item", "user"]]),
        lambda: ge.read_star(frame, id="user", category="item"),
        lambda: ge.read_graph(tables, join={"log.user": "users"}, category="log.item"),
        lambda: ge.Embedding(users, np.eye(2)),
    ):
        with pytest.raises(ge.InputError, match="dropped its last digits"):
            read()


def test_a_large_quantity_is_no_id():
    assert ge.read_labels({"a": 7.6e16, "b": 1.0}).numbers().tolist() == [7.6e16, 1]


@pytest.mark.parametrize("role", [{"id": "id", "category": "c"}, {"id": "id", "list": "c"}, {}])
def test_values_that_differ_in_case_draw_a_warning(role):
    with pytest.warns(ge.QualityWarning, match="'Paris' and 'paris' look alike"):
        ge.read_star(pd.DataFrame({"id": range(4), "c": ["Paris", "paris"] * 2}), **role)


def test_words_are_composed_under_every_version_of_arrow():
    assert folded(pa.array([apart("Café 한국 ﬁn")])).to_pylist() == ["café 한국 fin"]


def test_stored_ids_in_another_spelling_are_still_found():
    """Earlier runs kept 2.0 as it was written, and under Arrow 18 their words were decomposed."""
    stored = Ids([apart("café"), "2.0", "3.0", "3"])
    assert stored.rows(["café", 2, "3", "3.0", "4"]).tolist() == [0, 1, 3, 2, -1]
    vectors = ge.Embedding(stored, np.eye(4))
    assert vectors.select(["café", torch.tensor(2)]).vectors.argmax(1).tolist() == [0, 1]
    assert vectors.search(np.ones(4), among=["café"])[1].tolist() == [[0]]


def test_a_run_with_decomposed_words_knows_them(monkeypatch):
    table = pd.DataFrame({"id": range(40), "t": [f"café{row % 4} 한국{row % 5}" for row in range(40)]})
    with monkeypatch.context() as old:
        old.setattr("gpu_embed.readers.sheets.cells.folded", lambda texts: pa.array(map(apart, texts.to_pylist())))
        old.setattr("gpu_embed.data.spelling._beyond_ascii", lambda texts, _: texts)
        network = ge.read_star(table, id="id", text="t")
    assert apart("café0") in network.types["t"].ids.tolist()
    model = ge.Curriculum(dim=8, steps=1).fit(network)
    assert np.array_equal(model.transform(table[:3].assign(id=[*"abc"])).vectors, model.embedding.vectors[:3])


def test_one_matches_a_fitted_true():
    draw = np.random.default_rng(0)
    rows = pd.DataFrame({"c": draw.integers(1, 6, 60), "b": draw.random(60) < 0.5})
    embedder = TableEmbedder(category=["c", "b"], dim=8, steps=1).fit(rows)
    assert np.array_equal(embedder.transform(rows), embedder.transform(rows.astype(float)))


def test_curly_quotes_join_to_plain_ones_and_draw_a_warning_beside_them():
    tables = {
        "inns": (pd.DataFrame({"id": ["O'Brien's"]}), "id"),
        "stays": pd.DataFrame({"inn": ["O’Brien’s"], "x": 1}),
    }
    assert ge.read_graph(tables, join={"stays.inn": "inns"}, category="stays.x").edge_count == 1
    with pytest.warns(ge.QualityWarning, match="read as two items"):
        ge.read_interactions([(1, "O'Brien's"), (2, "O’Brien’s")])
