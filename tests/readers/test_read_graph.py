import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

import gpu_embed as ge
from gpu_embed.cli.inputs import load_graph
from gpu_embed.readers.new_rows import read_new

TYPED = """source,source_type,target,target_type,relation,weight
0,author,1,paper,writes,2
1,author,1,paper,writes,1
1,author,2,paper,writes,1
2,paper,0,paper,cites,1
"""
EDGES = [
    ("0", "author", "1", "paper", "writes", 2),
    ("1", "author", "1", "paper", "writes", 1),
    ("1", "author", "2", "paper", "writes", 1),
    ("2", "paper", "0", "paper", "cites", 1),
]
WRITES, WEIGHTS, CITES = np.array([[0, 1, 1], [1, 1, 2]]), [2.0, 1, 1], np.array([[2], [0]])


def hetero():
    data = pytest.importorskip("torch_geometric.data").HeteroData()
    data["author"].x, data["paper"].x = torch.eye(2), torch.tensor([[1.0, 2], [3, 4], [5, -6]])
    for key, index in (("paper", "rev_writes", "author"), WRITES[::-1]), (("author", "writes", "paper"), WRITES):
        data[key].edge_index, data[key].edge_weight = torch.tensor(index.copy()), torch.tensor(WEIGHTS)
    data["paper", "cites", "paper"].edge_index = torch.tensor(CITES)
    data["paper"].y = torch.tensor([0, 1, 2])
    data["paper"].train_mask, data["paper"].val_mask = torch.eye(3, dtype=torch.bool)[:2]
    return data


def networkx():
    graph = nx.MultiDiGraph()
    for source, source_type, target, target_type, relation, weight in EDGES:
        graph.add_nodes_from(
            [(source_type + source, {"type": source_type}), (target_type + target, {"type": target_type})]
        )
        graph.add_edge(source_type + source, target_type + target, relation=relation, weight=weight)
    return graph


def test_every_source_gives_the_same_typed_edges(write, listed):
    matrices = {
        ("author", "writes", "paper"): sparse.coo_array((WEIGHTS, WRITES)),
        ("paper", "cites", "paper"): [(2, 0)],
    }
    frame = pd.read_csv(write(TYPED))
    for source in write(TYPED), frame[frame.columns[::-1]], matrices, hetero(), ge.read_graph(frame).edges():
        assert listed(ge.read_graph(source)) == EDGES
    assert listed(ge.read_graph(networkx())) == [(b + a, b, d + c, d, *rest) for a, b, c, d, *rest in EDGES]


def test_a_generated_graph_is_read_back_in_any_order(listed):
    graph = ge.generate_graph(300)
    first, second = (ge.read_graph(graph.edges().sample(frac=1, random_state=seed)) for seed in (0, 1))
    assert listed(first) == listed(graph) and first.digest() == second.digest()


@pytest.mark.parametrize("kind", ["file", "frame", "pairs", "matrix", "networkx", "attributed"])
def test_a_plain_graph_is_undirected_and_has_one_type(write, listed, kind):
    pairs = [(1, 0), (0, 1), (2, 1), (2, 2)]
    source = {
        "file": write("1 0\n0 1\n2 1\n2 2\n"),
        "frame": pd.DataFrame(pairs, columns=["follower", "followed"]),
        "pairs": pairs,
        "matrix": sparse.coo_array((np.ones(4), np.array(pairs).T)),
        "networkx": nx.Graph(pairs),
        "attributed": ge.read_attributed(np.array(pairs)),
    }[kind]
    graph = ge.read_graph(source, np.array([[1.0], [2], [3]]), labels={2: "x"})
    assert [edge[::2] for edge in listed(graph)] == [("0", "1", "node-node"), ("1", "2", "node-node")]
    assert (graph.target, graph.features["node"].dense().tolist(), graph.labels.ids) == ("node", [[1], [2], [3]], ["2"])


def test_direction_can_be_chosen(write):
    assert ge.read_graph(write("a1 a0\n"), directed=True).edges().source.tolist() == ["a1"]
    assert [len(ge.read_graph(write(TYPED), directed=way).hops("paper")) for way in ("auto", False)] == [3, 2]


def test_two_columns_may_be_two_types(write):
    assert list(ge.read_graph(write("user_id,item_id\n1,1\n")).nodes) == ["item", "user"]
    assert ge.read_graph(write("member,club\n1,1\n2,1\n"), target="club").ids == ["1"]
    assert ge.read_graph(write("1 1\n2 1\n"), node_types="member,club").nodes == {"club": ["1"], "member": ["1", "2"]}
    star = write("center,attribute,type\n1,1,tag\n2,1,tag\n")
    assert ge.read_graph(star).nodes == ge.read_graph(ge.read_star(star)).nodes == {"center": ["1", "2"], "tag": ["1"]}


def test_edges_in_both_directions_count_once(write, listed):
    text = "source,source_type,target,target_type\n1,a,2,b\n2,b,1,a\n3,b,1,a\n"
    assert listed(ge.read_graph(write(text))) == [("1", "a", "2", "b", "a-b", 1), ("1", "a", "3", "b", "a-b", 1)]


def test_pyg_comes_whole_without_its_test_labels(pairs_of):
    data = hetero()
    graph = ge.read_graph(data)
    assert (graph.target, pairs_of(graph.labels), pairs_of(graph.validation)) == ("paper", [("0", "0")], [("1", "1")])
    assert graph.labels.classes == ["0"]
    for kind in "author", "paper":
        assert graph.features[kind].dense().tolist() == data[kind].x.tolist()
    assert ge.read_star(data).features.dense().tolist() == data["paper"].x.tolist()
    plain = data.node_type_subgraph(["paper"]).to_homogeneous(add_node_type=False, add_edge_type=False)
    splits = torch.tensor([[False, True], [False, True], [True, False]])
    for mask, known in (plain.train_mask, "0"), (splits, "2"), (torch.tensor([2]), "2"):
        plain.train_mask = mask
        assert ge.read_attributed(plain).labels.ids == ge.read_graph(plain).labels.ids == [known]
    del plain.train_mask
    plain.test_mask = torch.tensor([True, False, False])
    assert ge.read_graph(plain).labels.ids == ["2"]


def test_features_and_labels_are_joined_by_type_and_id(write, cli):
    edges, labels, held = write(TYPED), write("node,label\n0,x\n", "labels.csv"), write("node,label\n1,y\n", "v.csv")
    wide, long = write("id,b,a\n9,1,2\n0,3,4\n", "wide.csv"), write("node,feature\n2,w\n", "long.csv")
    graph = load_graph(edges, {}, [str(wide), f"paper={long}"], labels, held, "author")
    assert (graph.ids, graph.labels.ids, graph.validation.ids) == (["0", "1", "9"], ["0"], ["1"])
    assert graph.features["author"].dense().tolist() == [[4, 3], [0, 0], [2, 1]]
    assert graph.features["paper"].dense().tolist() == [[0], [0], [1]]
    assert ge.read_graph(edges, labels={2: "x"}).target == "paper"
    assert ge.read_graph(ge.read_graph(edges, labels=labels), {"paper": long}).with_target("author").labels.ids == ["0"]
    facts = json.loads(cli("info", edges, "--features", f"paper={long}", "--json").out)
    assert facts["types"][1] == {"type": "paper", "nodes": 3, "features": 1}
    assert [(each["relation"], each["edges"]) for each in facts["relations"]] == [("cites", 1), ("writes", 3)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "autor"}, "Did you mean 'author'. Its types are: author, paper"),
        ({"features": {"venue": np.eye(2)}}, "`features` names the node type 'venue'.*author, paper"),
        ({"features": np.eye(2)}, "TYPE=FILE"),
        ({"features": {"paper": np.eye(2)}}, "has the node '2'"),
        ({"labels": {0: "x"}, "validation": {0: "x"}}, "'0', are in both"),
        ({"columns": "source,source_type,target,-,-,-"}, "needs both source_type and target_type"),
    ],
)
def test_a_mistake_names_its_cause(write, arguments, message):
    with pytest.raises(ge.InputError, match=message):
        ge.read_graph(write(TYPED), **arguments)


def test_new_nodes_are_read_like_the_old(write, listed):
    old = ge.read_graph(write("a1 a0\na1 a2\n"), write("id,f,g\na0,1,2\n", "x.csv"), directed=True)
    both = read_new(write("n1 a0\n"), old, "graph", features=write("id,g\nn1,7\n", "x.csv")).after(old)
    assert (both.ids, listed(both)[-1][:3]) == (["a0", "a1", "a2", "n1"], ("n1", "node", "a0"))
    assert both.features["node"].dense()[[0, 3]].tolist() == [[1, 2], [0, 7]]
    with pytest.raises(ge.InputError, match="source_type"):
        read_new(write("n1 a0\n"), ge.generate_graph(100), "graph")
    films = ge.read_graph(pd.DataFrame({"id": ["up", "us"], "cast": ["Ed|Jo", "Jo"]}), id="id", list="cast")
    both = read_new(pd.DataFrame({"id": ["it"], "cast": ["Jo"]}), films, "graph").after(films)
    assert (both.ids, both.hop("center-cast").matrix.toarray()[2].tolist()) == (["up", "us", "it"], [0, 1])


def test_published_graphs(real_data):
    folder = real_data / "graphs/dblp"
    if not folder.exists():
        pytest.skip("GPU_EMBED_DATA has no graphs folder")
    graph = ge.read_graph(folder / "edges.tsv.gz", {"author": folder / "author.features.tsv.gz"})
    assert {kind: len(ids) for kind, ids in graph.nodes.items()} == {
        "author": 4057,
        "paper": 14328,
        "term": 7723,
        "venue": 20,
    }
    assert (graph.edge_count, graph.features["author"].matrix.nnz) == (119_783, 48_810)
    assert list(ge.read_graph("imdb").nodes) == ["film", "actor", "director", "keyword", "title_word"]


def test_the_labels_settle_whose_features_they_are(write):
    edges, features = write("user,item\nal,tea\nbo,jam\n"), write("id,size\ntea,1\njam,2\n", "features.csv")
    graph = ge.read_graph(edges, features, labels={"tea": "drink", "jam": "food"})
    assert (graph.target, list(graph.features)) == ("item", ["item"])
    with pytest.raises(ge.InputError, match="Say which node type"):
        ge.read_graph(edges, features, labels={"tea": "drink", "al": "man"})


def test_dropped_self_loops_name_their_relation(write, caplog):
    ge.read_graph(write("source,target,relation\na,a,cites\na,b,cites\n"))
    assert "relation cites: dropped 1 self-loops" in caplog.text


def test_hops_scale_up_weights_that_are_all_tiny(write):
    graph = ge.read_graph(write("user,item,weight\nal,tea,1e-20\nbo,tea,4e-20\n"))
    assert [hop.matrix.data.tolist() for hop in graph.hops()] == [[0.25, 1]] * 2
    assert graph.edges().weight.max() == pytest.approx(4e-20, rel=1e-6, abs=0)
