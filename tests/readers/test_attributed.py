import io
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import io as scipy_io
from scipy import sparse

import gpu_embed as ge
from gpu_embed.errors import QualityWarning

ADJACENCY = np.array([[0, 2, 0, 0], [2, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]], np.float32)
FEATURES = np.array([[1, 0, 0], [0, -0.5, 0], [0, 0, 3], [1, 0, 0]], np.float32)
UPPER = sparse.coo_array(np.triu(ADJACENCY))
INDEX, WEIGHTS = torch.tensor([[0, 1], [1, 2]]), torch.tensor([2.0, 1.0])
PAIRS = [("0", "0"), ("1", "1"), ("2", "1"), ("3", "0")]


def check(network):
    assert (network.ids, network.feature_ids) == ([*"0123"], [*"012"])
    for found, expected in (network.adjacency, ADJACENCY), (network.features, FEATURES):
        assert found.dtype == np.float32
        np.testing.assert_array_equal(found.toarray(), expected)
    assert network.digest() == ge.read_attributed(ADJACENCY, FEATURES).digest()


def saved(save, name, value):
    def source(write):
        buffer = io.BytesIO()
        save(buffer, value)
        return write(buffer.getvalue(), name)

    return source


EDGE_SOURCES = {
    "once": lambda write: write("0 1 2\n1 2 1\n"),
    "both ways, with a loop": lambda write: write("source,target,weight\n2,1,1\n1,0,2\n1,1,5\n0,1,2\n1,2,1\n"),
    "SNAP, repeated": lambda write: write("# Nodes: 4\r\n# FromNodeId\tToNodeId\r\n0\t1\r\n0\t1\r\n2\t1\r\n"),
    "frame": lambda write: pd.DataFrame({"source": [0, 1], "target": ["1", "2"], "weight": [2, 1]}),
    "Matrix Market": saved(scipy_io.mmwrite, "graph.mtx", sparse.coo_array(ADJACENCY)),
    "npz": saved(sparse.save_npz, "graph.npz", UPPER.tocsr()),
    "SciPy": lambda write: sparse.csc_matrix(UPPER),
    "torch": lambda write: torch.tensor(ADJACENCY, requires_grad=True),
    "torch, sparse": lambda write: torch.tensor(ADJACENCY).to_sparse(),
    "edge index": lambda write: torch.tensor([[0, 0, 1], [1, 1, 2]]),
    "SparseTensor": lambda write: SimpleNamespace(coo=lambda: (*INDEX, WEIGHTS), sparse_sizes=lambda: (4, 4)),
}
FEATURE_SOURCES = {
    "a row for each value": lambda write: write("node,feature,value\n3,0,1\n2,2,3\n1,1,-0.5\n0,0,1\n", "x.csv"),
    "with an unused column": lambda write: write("value;x;feature;node\n1;;0;3\n3;;2;2\n-0,5;;1;1\n1;a;0;0\n", "x.csv"),
    "no header": lambda write: write("0 0 1\n0 1 0\n1 1 -.5\n2 2 3\n3 0 1\n", "x.txt"),
    "a column for each feature": lambda write: write("3 1 0 0\n2 0 0 3\n1 0 -.5 0\n0 1 0 0\n", "x.txt"),
    "pandas' file": lambda write: write(pd.DataFrame(FEATURES).iloc[::-1].to_csv(), "x.csv"),
    "frame": lambda write: pd.DataFrame(FEATURES),
    "frame with ids": lambda write: pd.DataFrame(FEATURES).assign(node=range(4)).iloc[::-1, ::-1],
    "npy": saved(np.save, "x.npy", FEATURES),
    "SciPy": lambda write: sparse.lil_array(FEATURES),
    "torch": lambda write: torch.tensor(FEATURES).bfloat16(),
}


@pytest.mark.parametrize("way", EDGE_SOURCES)
def test_edges(write, way):
    check(ge.read_attributed(EDGE_SOURCES[way](write), FEATURES))


@pytest.mark.parametrize("way", FEATURE_SOURCES)
def test_features(write, way):
    check(ge.read_attributed(write("0 1 2\n1 2 1\n"), FEATURE_SOURCES[way](write)))


def test_linqs_and_mat_files_carry_labels(write, pairs_of):
    content = write("0\t1\t0\t0\t0\n1\t0\t-0.5\t0\t1\n2\t0\t0\t3\t1\n3\t1\t0\t0\t0\n", "x.content")
    parts = {"Network": UPPER.tocsc(), "Attributes": FEATURES, "Label": [[0], [1], [1], [0]]}
    mat = saved(scipy_io.savemat, "x.mat", parts)(write)
    for network in ge.read_attributed(write("0\t1\n0\t1\n1\t2\n", "x.cites"), content), ge.read_attributed(mat):
        check(network)
        assert pairs_of(network.labels) == PAIRS
    assert pairs_of(ge.read_labels(content)) == pairs_of(ge.read_labels(mat)) == PAIRS


@pytest.mark.parametrize("name", ["label", "target"])
def test_a_label_column_is_never_a_feature(pairs_of, name):
    frame = pd.DataFrame(FEATURES).assign(**{name: [0, 1, 1, 0]})
    network = ge.read_attributed(ADJACENCY, frame)
    check(network)
    assert pairs_of(network.labels) == PAIRS


def test_features_are_joined_by_id_and_stay_dense(write, caplog):
    network = ge.read_attributed(write("b1 a1\nb1 c1\n"), write("node,x,y\nd1,5,6\nb1,3,4\na1,1,-2\n", "x.csv"))
    assert network.ids == ["a1", "b1", "c1", "d1"]
    assert network.features.tolist() == [[1, -2], [3, 4], [0, 0], [5, 6]]
    assert "1 nodes have edges and no features" in caplog.text
    assert "1 nodes have features and are unknown to the edges" in caplog.text


def test_indicator_columns_are_numbers_and_text_is_left_out(write):
    frame = pd.DataFrame({"node": [0, 1], "a": [True, False], "b": [2, 3], "remark": ["ok", None]})
    for features in frame, write(frame.to_csv()):
        with pytest.warns(QualityWarning, match="left out remark"):
            assert ge.read_attributed(None, features).features.tolist() == [[1, 2], [0, 3]]


def test_extreme_weights_stay_finite_and_positive(write):
    weights = ge.read_attributed(write("1 2 1e-60\n" + "2 3 1e38\n" * 9)).adjacency.data
    assert len(weights) == 4
    assert np.isfinite(weights).all()
    assert weights.min() > 0


def test_networkx(pairs_of):
    graph = nx.Graph()
    graph.add_nodes_from((node, {"words": FEATURES[node], "club": int(PAIRS[node][1])}) for node in (3, 1, 0, 2))
    graph.add_edges_from([(1, 0, {"weight": 2}), (1, 2)])
    network = ge.read_attributed(graph, "words", label="club")
    check(network)
    assert pairs_of(network.labels) == PAIRS
    with pytest.raises(ge.InputError, match="Did you mean 'words'"):
        ge.read_attributed(graph, "word")


def test_networkx_as_a_star(edges_of):
    graph = nx.Graph([("Ed", "Up"), ("Up", "sky", {"weight": 3}), ("Us", "Ed")])
    nx.set_node_attributes(graph, {"Up": "film", "Us": "film", "Ed": "actor", "sky": "word"}, "type")
    expected = {("Up", "Ed", "actor"): 1, ("Us", "Ed", "actor"): 1, ("Up", "sky", "word"): 3}
    assert edges_of(ge.read_star(graph)) == expected
    assert ge.read_star(graph, center="actor").ids == ["Ed"]


def test_pyg_data(pairs_of):
    pyg = pytest.importorskip("torch_geometric.data")
    data = pyg.Data(torch.tensor(FEATURES), INDEX, edge_weight=WEIGHTS, y=torch.tensor([0, 1, 1, 0]))
    network = ge.read_attributed(data)
    check(network)
    assert pairs_of(network.labels) == PAIRS


def test_pyg_hetero_data_keeps_test_labels_out(edges_of, pairs_of):
    data = pytest.importorskip("torch_geometric.data").HeteroData()
    data["paper"].num_nodes, data["author"].num_nodes = 3, 2
    data["paper"].y, data["paper"].train_mask = torch.tensor([0, 1, 1]), torch.tensor([True, False, True])
    data["author", "writes", "paper"].edge_index = INDEX
    data["paper", "rev_writes", "author"].edge_index = INDEX.flip(0)
    data["paper", "cites", "paper"].edge_index = torch.tensor([[0], [2]])
    network = ge.read_star(data)
    assert edges_of(network) == {("1", "0", "author"): 1, ("2", "1", "author"): 1, ("0", "2", "paper"): 1}
    assert pairs_of(network.labels) == [("0", "0"), ("2", "1")]
