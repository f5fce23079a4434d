"""What the predictor takes from the data behind the vectors."""

import numpy as np
import pytest
import torch
from scipy import sparse

from gpu_embed import Embedding, Labels, generate_graph
from gpu_embed.algebra.meta_paths import PathOperator
from gpu_embed.answers import choice, examples, fitting, paths
from gpu_embed.answers.label_hops import LabelHops
from gpu_embed.answers.learners import mlp, trees
from gpu_embed.answers.nodes import Nodes
from gpu_embed.data.edits import NewData
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.relations import Relation, path_name
from tests.answers.asking import CPU, ask, calibration_error, outcome


def noise(graph):
    return Embedding(graph.ids, np.random.default_rng(0).normal(size=(len(graph.ids), 4)))


def plain(count, first, second, directed=False, **more):
    matrix = sparse.csr_array((np.ones(len(first), "f"), (first, second)), (count, count))
    links = Relation("links", "node", "node", matrix if directed else sparse.csr_array(matrix + matrix.T), directed)
    return Graph({"node": Ids.numbered(count)}, (links,), **more)


def grouped(groups):
    matrix = sparse.csr_array((np.ones(len(groups), "f"), (np.arange(len(groups)), groups)))
    nodes = {"node": Ids.numbered(len(groups)), "group": Ids.numbered(matrix.shape[1])}
    return Graph(nodes, (Relation("group", "node", "group", matrix),), target="node")


@pytest.fixture
def lines_only(monkeypatch):
    monkeypatch.setattr(choice, "_FOR_CURVES", 10**6)


@pytest.mark.parametrize("kind", ["typed", "directed"])
def test_a_nodes_own_label_leaves_no_trace_in_its_label_hops(kind):
    rng = np.random.default_rng(0)
    graph = generate_graph(300) if kind == "typed" else plain(60, *rng.integers(0, 60, (2, 400)), directed=True)
    rows, classes = rng.permutation(len(graph.ids))[:40], rng.integers(0, 3, 40)
    classes[:24] = np.repeat([1, 2, 0], [14, 8, 2])  # so that one change leaves the classes' order as it is

    def columns(classes):
        hops = LabelHops(PathOperator(graph, CPU), rows, sparse.csr_array(np.eye(3, dtype="f")[classes]))
        assert {len(path) for path in hops.paths} >= ({2, 4} if kind == "typed" else {1, 2, 3})
        return hops.without_echo(
            Nodes.of(noise(graph), graph).take(rows), np.arange(40), np.ones((1, 40), bool), np.arange(40)
        )[0]

    before, after = columns(classes), columns(np.r_[2, classes[1:]])
    assert torch.equal(before[0], after[0])
    assert not torch.equal(before[2:], after[2:])


def test_labels_are_carried_along_a_path_of_four_hops(lines_only, monkeypatch):
    monkeypatch.setattr(fitting, "_MOST_ROWS", 400)
    monkeypatch.setattr(examples, "_MOST_HELD_OUT", 300)
    graph, venues = grouped(np.arange(1200)), np.arange(1200) % 100  # only a group's venue is shared
    held = Relation("venue", "group", "venue", grouped(venues).relations[0].matrix)
    graph = Graph(graph.nodes | {"venue": Ids.numbered(100)}, (*graph.relations, held), target="node")
    request = ask(noise(graph), Labels.from_pairs(range(800), venues[:800] % 3), graph)
    assert outcome(request.table(), venues % 3).mean() > 0.99
    assert "node-group-venue-group-node" in request.summary["label_hops"]


def test_a_new_nodes_paths_lead_through_other_new_nodes(lines_only):
    def part(rows):
        own = Ids(rows)
        nodes = {"node": own, "group": own, "venue": Ids.numbered(30)}
        links = ("group", "node", "group", np.arange(len(rows))), ("venue", "group", "venue", rows % 30)
        relations = tuple(Relation(*names, grouped(ends).relations[0].matrix) for *names, ends in links)
        return Graph(nodes, relations, target="node")

    graph, new = part(np.arange(300)), part(np.arange(300, 360))
    request = ask(noise(graph), Labels.from_pairs(range(300), np.arange(300) % 3), graph)
    assert outcome(request.table(Nodes.within(noise(new), NewData(new).after(graph), graph)), np.arange(360) % 3).all()


def test_random_labels_in_small_groups_give_no_confidence(monkeypatch):
    """With a group's column beside the mean of its other labels, a model could work out a label that leaked."""
    monkeypatch.setitem(trees._SETTINGS, "max_iter", 20)
    monkeypatch.setattr(mlp, "_STEPS", (40,))
    graph, truth = grouped(np.arange(900) % 40), np.random.default_rng(0).integers(0, 2, 900)
    graph.numbers["node"] = Features(np.arange(900, dtype="f")[:, None] % 40, Ids(["group"]))
    request = ask(noise(graph), Labels.from_pairs(range(400), truth[:400]), graph)
    assert request.table()["confidence"].mean() < 0.56
    assert max(request.summary["tried"].values()) < 0.58


def test_the_neighbours_features_are_kept_apart_from_a_nodes_own(lines_only):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1500, 1)).astype("f")
    graph = plain(1500, *rng.integers(0, 1500, (2, 4000)), features={"node": Features(values, Ids(["x"]))})
    links = graph.relations[0].matrix
    truth = ((links @ values[:, 0]) / links.sum(axis=1).clip(1) > values[:, 0] / 2).astype(int)
    frame = ask(noise(graph), Labels.from_pairs(range(500), truth[:500]), graph).table()
    assert outcome(frame, truth).mean() > 0.92
    assert calibration_error(frame["confidence"], outcome(frame, truth)) < 0.04


def test_sparse_features_that_the_vectors_lack_are_read_raw(lines_only):
    words = np.random.default_rng(0).integers(0, 60, 900)
    features = Features(grouped(words).relations[0].matrix, Ids.numbered(60))
    graph = Graph({"node": Ids.numbered(900)}, (), {"node": features})
    request = ask(noise(graph), Labels.from_pairs(range(500), words[:500] % 4), graph)
    assert outcome(request.table(), words % 4).mean() > 0.99
    assert request.summary["tried"]["linear model on features"] > 0.99


def test_a_node_with_edges_is_answered_though_it_has_no_vector(lines_only):
    alone = np.arange(120) % 3 == 0
    graph = grouped(np.where(alone, 1 + np.arange(120), 0))
    vectors = Embedding(range(121), np.r_[~alone, 0][:, None], evidence=np.r_[~alone, False])
    frame = ask(vectors, Labels.from_pairs(range(90), alone[:90].astype(int)), graph).table()
    assert outcome(frame[:-1], alone).all()
    assert frame["label"].isna().tolist() == [False] * 30 + [True]


def test_the_paths_that_return_come_shortest_first():
    names = [path_name(path) for path in paths.loops(plain(3, [0, 1], [1, 2], directed=True))]
    forward, back = "-(links)-node", "-(links, reversed)-node"
    assert names[:2] == [f"node{forward}", f"node{back}"]
    assert {f"node{forward}{back}", f"node{back}{forward}", f"node{forward * 3}"} < set(names)
