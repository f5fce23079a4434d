from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from benchmarks.gpu.pretend_cuda import pretend_cuda
from gpu_embed import Labels
from gpu_embed.answers.learners import mlp, network, surroundings, trees
from gpu_embed.answers.nodes import Nodes
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.relations import Relation
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.tasks.numbers import NUMBERS
from tests.answers.asking import CPU, ask, outcome
from tests.answers.test_graphs import noise, plain

pytestmark = pytest.mark.filterwarnings("ignore:.*gives the label away")


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(network, "_STEPS", (100, 140))
    monkeypatch.setattr(network, "_LAYERS", 3)
    monkeypatch.setattr(surroundings, "_PIECE_NODES", 600)
    monkeypatch.setattr(mlp, "_STEPS", (20,))
    monkeypatch.setitem(trees._SETTINGS, "max_iter", 10)


def teams(count):
    """Each member is in four teams, and its number counts those whose two numbers agree in sign. No mean shows that."""
    rng = np.random.default_rng(0)
    signs, joined = rng.choice([-1, 1], (1200, 2)).astype("f"), rng.integers(0, 8, (1200, 4)) + np.arange(1200)[:, None]
    joined %= 1200
    edges = sparse.csr_array((np.ones(4800, "f"), (np.arange(4800) // 4, joined.ravel())), (1200, 1200))[:count]
    nodes = {"member": Ids.numbered(count), "team": Ids.numbered(1200)}
    graph = Graph(
        nodes, (Relation("in", "member", "team", edges),), {"team": Features(signs, Ids("ab"))}, target="member"
    )
    return graph, signs.prod(axis=1)[joined].sum(axis=1)


def test_it_reasons_over_typed_neighbours_for_a_number_and_for_new_nodes():
    (graph, truth), grown = teams(1000), teams(1200)[0]
    request = ask(noise(graph), Labels.from_pairs(range(900), truth[:900]), graph, task=NUMBERS, planned=())
    own = request.table(explain=True)
    assert request.summary["chosen"]["graph network"] > 0.7
    assert np.mean((own["value"] - truth[900:1000]) ** 2) < 0.2 * truth.var()
    assert own["because"].str.startswith("nodes along member-team-member").mean() > 0.9
    new = request.table(Nodes.within(noise(grown).select([*map(str, range(1000, 1200))]), grown, graph))
    assert np.mean((new["value"] - truth[1000:]) ** 2) < 0.2 * truth.var()


def test_one_that_does_not_lead_stops_at_its_trial_and_a_gpu_rarely_waits(monkeypatch):
    monkeypatch.setattr(network, "_STEPS", (3, 6, 10**6, 10**7))
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 1)).astype("f")
    graph = plain(500, *rng.integers(0, 500, (2, 1000)), features={"node": Features(values, Ids(["x"]))})
    truth = (values[:, 0] + rng.normal(size=500) / 3 > 0).astype(int)
    request = ask(noise(graph), Labels.from_pairs(range(400), truth[:400]), graph, planned=())
    with pretend_cuda() as card:
        request = replace(request, backend=choose_backend("cuda", "torch"))
        assert outcome(request.table(explain=True), truth).mean() > 0.8
    assert "graph network" not in request.summary["tried"]
    assert card.count("operation", inside="learners/network") > 100
    assert card.count("wait") <= 100


def test_pieces_are_bounded_and_hold_most_labelled_nodes():
    graph = teams(1200)[0]
    around = surroundings.Surroundings(graph, graph, surroundings.followed(graph, ()), CPU)
    pieces = [*around.pieces(np.arange(1200), np.random.default_rng(0))]
    assert max(len(each.nodes) for each in pieces) == 600
    assert np.isin(np.arange(1200), np.concatenate([each.nodes for each in pieces])).mean() >= 0.9
