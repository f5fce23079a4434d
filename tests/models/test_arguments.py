"""Filters, edits and pairs, as people write them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import gpu_embed as ge

pytestmark = pytest.mark.filterwarnings("ignore::gpu_embed.QualityWarning")
ROWS = np.arange(20)
TABLE = pd.DataFrame(
    {"id": ROWS, "far": [f"{row}00 km" for row in ROWS], "day": pd.date_range("2019-12-20", periods=20)}
)


@pytest.fixture(scope="module", params=["one table", "related"])
def model(request):
    source, key = (TABLE, {"id": "id"}) if request.param == "one table" else ({"rows": (TABLE, "id")}, {})
    return ge.MetaPaths(dim=8, policy="start").fit(ge.read_graph(source, number="far", date="day", **key))


@pytest.mark.parametrize(
    ("where", "first"), [("day>=2020", 12), ("day>2020-01-03", 15), ("far>1500 km", 16), ("far>=1700", 17)]
)
def test_a_filter_reads_its_value_as_the_column_was_read(model, where, first):
    assert sorted(map(int, model.similar(0, k=20, where=where)["id"])) == [*range(first, 20)]


@pytest.mark.parametrize(("where", "message"), [("far>3 miles", "in its unit"), ("day>1/2/2020", "a date such as")])
def test_a_filter_on_another_scale_is_refused(model, where, message):
    with pytest.raises(ge.InputError, match=message):
        model.similar(0, where=where)


def test_a_mask_does_not_erase_the_nodes_0_and_1(model):
    with pytest.raises(ge.InputError, match="mask"):
        model.remove(TABLE["id"] > 10)


def test_a_known_edge_takes_a_stated_weight():
    model = ge.MetaPaths(dim=8, policy="start").fit(ge.read_graph(nx.karate_club_graph()))
    for cells, weight in ({}, 4), ({"weight": 2}, 2), ({"weight": 1}, 1), ({"weight": 9}, 9):
        model.add(pd.DataFrame([{"source": 1, "target": 0, **cells}]), replace=True)
        (matrix,) = (each.matrix for each in model._result.graph.relations)
        assert (matrix[0, 1], matrix[1, 0], matrix.nnz) == (weight, weight, 156)


def test_pairs_may_come_from_any_collection():
    graph = nx.karate_club_graph()
    links = ge.LinkPredictor(dim=8, paths=5).fit(graph)
    for pairs in graph.edges, iter(graph.edges), set(graph.edges):
        assert links.predict(pairs=pairs)["score"].tolist() == [1] * 78
    with pytest.raises(ge.InputError, match="edge index"):
        links.predict(pairs=torch.tensor([[0, 0], [1, 2]]))


def test_new_edges_of_no_known_relation_add_no_nodes(tmp_path):
    facts = pd.DataFrame({"source": ROWS, "relation": ["a", "b"] * 10, "target": (ROWS + 3) % 20})
    model = ge.MetaPaths(dim=8, policy="start").fit(ge.read_graph(facts))
    (tmp_path / "new.csv").write_text("97,a,1\n")  # alone, it reads as a source, a target and a weight
    with pytest.raises(ge.InputError, match="has only a, b"):
        model.add(tmp_path / "new.csv")
