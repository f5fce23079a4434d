import json

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import gpu_embed as ge
from gpu_embed.data.generate import generate_attributed
from gpu_embed.evaluation.link_rivals import dot_products, heuristics
from gpu_embed.evaluation.links import read_linked
from gpu_embed.tasks.link_scores import LinkTest
from gpu_embed.tasks.links import Edges, Links

NETWORK = generate_attributed(300, edges=3000, features=100)
EDGES = Edges.of(ge.read_graph(NETWORK))


@pytest.mark.parametrize("split", ["uniform", "neighbours"])
def test_a_hidden_edge_is_gone_in_both_directions(split):
    rows = EDGES.tenth(split, np.random.default_rng(0))
    rest, (first, _, second) = EDGES.graph_without(rows).relations[0].matrix, EDGES.links.take(rows)
    hidden = sparse.csr_array((np.ones(len(first)), (first, second)), rest.shape)
    assert np.array_equal((rest + hidden + hidden.T).toarray(), NETWORK.adjacency.toarray())
    degrees = np.diff(NETWORK.adjacency.indptr)
    if split == "uniform":
        assert len(first) == NETWORK.edge_count // 10
    else:
        assert (degrees - np.diff(rest.indptr) >= (degrees + 5) // 10).all()
        assert len(first) < 0.2 * NETWORK.edge_count


@pytest.mark.parametrize(
    ("name", "index"),
    [
        ("adamic-adar", nx.adamic_adar_index),
        ("resource allocation", nx.resource_allocation_index),
        ("popularity", nx.preferential_attachment),
    ],
)
def test_a_heuristic_matches_networkx(name, index):
    pairs = Links(np.arange(50), np.zeros(50, int), np.arange(50, 100))
    expected = index(nx.from_scipy_sparse_array(NETWORK.adjacency), np.c_[pairs.sources, pairs.targets].tolist())
    assert heuristics(EDGES)[name].pairs(pairs) == pytest.approx([score for _, _, score in expected])


def test_ranks_are_filtered_and_taken_from_both_ends():
    """From 0 come 9, 8, 7 and 6; from 8 come 6 down to 0; from 6 come 9, 8, and 4 down to 0."""
    edges = Edges.of(ge.read_graph(nx.path_graph(10)))
    hidden = Links(np.array([0, 0]), np.array([0, 0]), np.array([8, 6]))
    scores = LinkTest(edges, hidden, None, np.random.default_rng(0)).scores(dot_products(edges, np.c_[1:11]), 2)
    assert scores["mrr"] == pytest.approx((1 / 2 + 1 / 3 + 1 / 7 + 1 / 7) / 4)
    assert (scores["hits@1"], scores["hits@10"], scores["recall@2"]) == (0, 1, 0.5 / 3)


def scores(graph):
    table = ge.evaluate_links(ge.SpectralCodes(for_="links", levels=2), nx.Graph(graph.edges), repeats=2)
    assert table["method"].tolist() == ["spectral", "adamic-adar"]
    return table["auc"].tolist()


def test_edges_that_follow_from_the_others_are_ranked_first():
    assert min(scores(nx.random_geometric_graph(300, 0.15, seed=0))) > 98.5


def test_random_edges_score_as_chance_since_the_fit_never_saw_them():
    assert scores(nx.gnm_random_graph(300, 3000, seed=0)) == pytest.approx([50, 50], abs=4)


@pytest.mark.parametrize(("nodes", "cause"), [(3, "too small"), (8, "Every pair")])
def test_networks_that_cannot_be_scored_are_refused(nodes, cause):
    with pytest.raises(ge.InputError, match=cause):
        ge.evaluate_links(ge.SpectralCodes(), nx.complete_graph(nodes))


def test_user_7_is_not_movie_7(cli, tmp_path):
    pairs = ge.generate_interactions(200).pairs()[["user", "item"]].map(lambda name: name[1:])
    pairs.set_axis(["userId", "movieId"], axis=1).to_csv(tmp_path / "log.csv", index=False)
    graph = read_linked(tmp_path / "log.csv")
    assert (len(graph.nodes["user"]), len(graph.nodes["movie"]), graph.edge_count) == (200, 100, len(pairs))
    ours, rival = json.loads(cli("evaluate", tmp_path / "log.csv", "--links", "--repeats", 1, "--json").out)
    assert rival["method"] == "popularity" and ours["auc"] > 70


def test_a_stars_edges_compete_with_pairs_of_their_own_types():
    def auc(signal):
        star = ge.generate_star(300, types={"word": (100, 3000, signal), "tag": (60, 900, signal)})
        return ge.evaluate_links(ge.SpectralCodes(for_="links"), star, repeats=1)["auc"][0]

    assert auc(0.0) < 60 < 70 < auc(0.9)


def test_a_model_that_makes_no_codes_is_refused():
    with pytest.raises(ge.InputError, match="not Recommender"):
        ge.evaluate_links(ge.Recommender(), nx.path_graph(30))
