"""Whatever a source holds is used, or named as unused."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from torch import tensor
from torch_geometric.data import Data, HeteroData, TemporalData

import gpu_embed as ge

pytestmark = pytest.mark.filterwarnings("ignore::gpu_embed.QualityWarning")
INDEX = tensor([[3, 2, 1, 0], [0, 3, 2, 1]])


def ring(**more):
    return Data(edge_index=INDEX, num_nodes=4, **more)


@pytest.mark.parametrize("name", ["edge_weight", "weight", "edge_attr"])
@pytest.mark.parametrize("kind", [torch.float16, torch.float32, torch.int64])
def test_each_edge_keeps_its_weight_and_its_type(name, kind, listed, caplog):
    data = ring(edge_type=tensor([1, 0, 0, 1]), **{name: tensor([[1], [2], [3], [4]], dtype=kind)})
    edges = {edge[0]: edge[4:] for edge in listed(ge.read_graph(data))}
    assert edges == {"3": ("1", 1), "2": ("0", 2), "1": ("0", 3), "0": ("1", 4)}
    assert "unused" not in caplog.text


@pytest.mark.parametrize("values", [torch.ones(4, 3), tensor([0, 1, 2, 1]), tensor([-0.5, 1, 1, 1])])
def test_edge_attributes_that_are_no_weights_are_named(values, caplog):
    assert ge.read_graph(ring(edge_attr=values, pos=torch.ones(4, 2))).edges().weight.tolist() == [1] * 4
    assert "unused attributes: edge_attr, pos" in caplog.text


@pytest.mark.parametrize(
    "split",
    [
        {"y": tensor([5, 6, 7, 8]), "train_idx": tensor([3, 0]), "val_idx": tensor([1])},
        {"y": tensor([5, 6, 7, 8]), "valid_mask": tensor([0, 1, 0, 0]).bool(), "test_index": tensor([2])},
        {"y": tensor([8, 6, 5]), "y_index": tensor([3, 1, 0]), "val_mask": tensor([0, 1, 0, 0]).bool()},
        {"train_y": tensor([8, 5]), "train_idx": tensor([3, 0]), "val_y": tensor([6]), "val_idx": tensor([1])}
        | {"test_y": tensor([7]), "test_idx": tensor([2])},
    ],
    ids="+".join,
)
def test_labels_follow_each_of_pygs_conventions(split, pairs_of):
    graph = ge.read_graph(ring(**split))
    assert (pairs_of(graph.labels), pairs_of(graph.validation)) == ([("0", "5"), ("3", "8")], [("1", "6")])


@pytest.mark.parametrize(
    ("values", "classes", "numbers"),
    [([0, 1, -1, 2], 3, 4), ([0.0, -100, 1, 1], 3, 4), ([-1, 1, 1, -1], 4, 4), ([-2, -1, 0, 1], 4, 4)],
)
def test_minus_one_marks_no_class_and_is_a_quantity(values, classes, numbers, caplog):
    for labels in ge.read_graph(ring(y=tensor(values))).labels, ge.read_labels(np.array(values)):
        assert (len(labels), len(labels.under("regression"))) == (classes, numbers)
    assert ("as no label" in caplog.text) == (classes < 4)


def test_labels_may_be_a_sparse_matrix(pairs_of):
    assert pairs_of(ge.read_labels(sparse.csr_array(np.eye(2)))) == [("0", "0"), ("1", "1")]


def test_a_regression_learns_from_minus_one():
    rows = torch.arange(40)
    data = Data(edge_index=torch.stack([rows, (rows + 3) % 40]), y=rows % 4 - 1, x=torch.eye(40)[:, :5])
    model = ge.MetaPaths(dim=4, policy="start", task="regression").fit(data)
    assert model.labels.numbers().tolist() == data.y.tolist()


WRITES = ("author", "writes", "paper")


def test_ogbs_typed_graphs_are_heterodata_by_other_names(caplog):
    x, y, counts = torch.eye(4), tensor([[0], [1], [0], [1]]), {"author": 6, "paper": 4}
    hetero = HeteroData({"author": {"num_nodes": 6}, "paper": {"x": x, "y": y}, WRITES: {"edge_index": INDEX}})
    shared = {"edge_index_dict": {WRITES: INDEX}, "num_nodes_dict": counts, "node_year": {"paper": y}}
    ogb = Data(x_dict={"paper": x}, y_dict={"paper": y}, edge_reltype={WRITES: y * 0}, **shared)
    expected = ge.read_graph(hetero)
    assert (ge.read_graph(ogb).digest(), ge.read_graph(ogb).labels.digest()) == (
        expected.digest(),
        expected.labels.digest(),
    )
    assert "unused attributes: node_year of paper." in caplog.text
    plain = {"node_feat_dict": {"paper": x.numpy()}, "edge_feat_dict": None, **shared}
    assert ge.read_graph(plain, target="paper").digest() == expected.digest()
    assert ge.read_star(ogb).digest() == ge.read_star(hetero).digest()
    untyped = {"edge_index": INDEX.numpy(), "edge_feat": None, "node_feat": x.numpy(), "num_nodes": 4}
    assert ge.read_graph(untyped).digest() == ge.read_graph(ring(x=x)).digest()


def test_temporal_data_is_a_log(caplog):
    events = TemporalData(src=INDEX[0], dst=INDEX[1] + 10, t=tensor([5, 6, 7, 8]), msg=torch.ones(4, 2), y=INDEX[0])
    rows = pd.DataFrame({"user": INDEX[0], "item": INDEX[1] + 10, "t": [5, 6, 7, 8]})
    assert ge.read_interactions(events, time="t").digest() == ge.read_interactions(rows, time="t").digest()
    assert ge.read_graph(events).edge_count == 4
    assert all(each in caplog.text for each in ("unused attributes: msg", "unused columns: y", "in t are unused"))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph])
@pytest.mark.parametrize("form", ["graphml", "gexf", "gml"])
@pytest.mark.parametrize("read", [ge.read_graph, ge.read_attributed, ge.read_star])
def test_a_networkx_graph_and_its_file_are_one_graph(kind, form, read, tmp_path, caplog):
    graph = kind()
    graph.add_nodes_from((f"p{n}", {"node_type": "paper", "topic": "ab"[n % 2], "year": n}) for n in range(6))
    graph.add_nodes_from((f"a{n}", {"node_type": "author"}) for n in range(3))
    graph.add_edges_from(
        (f"p{n}", f"a{n % 3}", {"relation": "xy"[n % 2], "value": n + 1, "note": "z"}) for n in range(6)
    )
    getattr(nx, f"write_{form}")(graph, path := tmp_path / f"g.{form}")
    found = []
    for source in graph, path:
        caplog.clear()
        found.append(read(source, label="topic", **({"center": "paper"} if read is ge.read_star else {})))
        assert all(each in caplog.text for each in ("year.", "of edges: note."))
    assert (found[0].digest(), found[0].labels.digest()) == (found[1].digest(), found[1].labels.digest())


def test_unused_columns_of_child_tables_and_labels_are_named(caplog, write):
    tables = {"c": (pd.DataFrame({"id": [1, 2]}), "id"), "o": pd.DataFrame({"c": [1, 2], "kind": "a", "note": "z"})}
    ge.read_graph(tables, join={"o.c": "c"}, category="o.kind", labels=write("id,label,split\n1,a,test\n"))
    assert all(f"unused columns: {name}." in caplog.text for name in ("note", "split"))


@pytest.mark.parametrize(("rows", "message"), [("", "has a header and no rows"), ("1,\n", "blank in every row")])
def test_a_child_table_that_gives_nothing_draws_a_warning(write, rows, message):
    tables = {"c": (pd.DataFrame({"id": [1, 2], "city": "a"}), "id"), "o": write(f"c,kind\n{rows}")}
    with pytest.warns(ge.QualityWarning, match=message):
        ge.read_graph(tables, join={"o.c": "c"}, category=["city", "o.kind"])


def test_a_relation_that_reverses_another_can_still_be_asked_about(run):
    facts = [(f"p{n}", "child", f"p{n // 2}") for n in range(2, 40)] + [
        (f"p{n}", "knows", f"p{n + 3}") for n in range(37)
    ]
    facts += [(target, "parent", source) for source, relation, target in facts if relation == "child"]
    ge.LinkPredictor(paths=4, without="factors").fit(
        pd.DataFrame(facts, columns=["source", "relation", "target"]), run=run
    )
    model = ge.load(run)
    scores = model.predict(pairs=[("p2", "parent", "p4"), ("p4", "child", "p2"), ("p4", "parent", "p2")]).score
    assert (scores == 1).tolist() == [True, True, False]  # a known edge scores 1
    assert set(model.recommend("p3", k=2, relation="parent").relation) == {"parent"}
