import json

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import gpu_embed as ge
from gpu_embed.data.generate import generate_attributed
from gpu_embed.evaluation.links import adamic_adar, hide_edges, read_linked

NETWORK = generate_attributed(300, edges=3000, features=100)


@pytest.mark.parametrize("split", ["uniform", "neighbours"])
def test_a_hidden_edge_is_gone_in_both_directions(split):
    rest, (first, second) = hide_edges(NETWORK, split, np.random.default_rng(0))
    hidden = sparse.csr_array((np.ones(len(first)), (first, second)), rest.adjacency.shape)
    assert np.array_equal((rest.adjacency + hidden + hidden.T).toarray(), NETWORK.adjacency.toarray())
    assert rest.edge_count == NETWORK.edge_count - len(first)
    degrees = np.diff(NETWORK.adjacency.indptr)
    if split == "uniform":
        assert len(first) == NETWORK.edge_count // 10
    else:
        assert (degrees - np.diff(rest.adjacency.indptr) >= (degrees + 5) // 10).all()
        assert len(first) < 0.2 * NETWORK.edge_count


def test_adamic_adar_matches_networkx():
    pairs = np.array([np.arange(50), np.arange(50, 100)])
    expected = nx.adamic_adar_index(nx.from_scipy_sparse_array(NETWORK.adjacency), pairs.T.tolist())
    assert adamic_adar(NETWORK.adjacency, pairs) == pytest.approx([score for _, _, score in expected])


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
