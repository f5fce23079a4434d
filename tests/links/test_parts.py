"""The sparse walks, the counts and the factors, each against a dense or automatic computation."""

from itertools import product

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

import gpu_embed as ge
from gpu_embed.curriculum.links import factors
from gpu_embed.curriculum.links.frontier import Adjacency, Trie
from gpu_embed.curriculum.links.moves import MarginalReward
from gpu_embed.curriculum.links.trial import Trial
from gpu_embed.tasks.links import Edges
from tests.links.conftest import facts

CPU = torch.device("cpu")
EDGES = Edges.of(ge.read_graph(facts(40)))
PATHS = [path for length in (1, 2, 3) for path in product(range(8), repeat=length)][::5]


def dense(edges, links=None):
    """(hops, nodes, nodes)."""
    numbering = edges.numbering
    sources, hops, targets = numbering.both_ways(edges.links if links is None else links)
    matrices = np.zeros((len(numbering.hops), numbering.nodes, numbering.nodes))
    matrices[hops, sources, targets] = 1
    return matrices


def chances(matrices, path):
    walk = np.eye(matrices.shape[1])
    for hop in path:
        walk = walk @ (matrices[hop] / matrices[hop].sum(1, keepdims=True).clip(1))
        np.fill_diagonal(walk, 0)
    return walk


@pytest.mark.parametrize("most_entries", [2000, 10**6])
def test_walks_match_matrix_products_in_any_memory(most_entries):
    graph, sources, matrices = Adjacency([EDGES], CPU, most_entries), torch.arange(EDGES.numbering.nodes), dense(EDGES)
    found, pieces = np.zeros((len(PATHS), len(sources), len(sources))), 0
    for _, ends in graph.follow(Trie([PATHS], CPU), 0 * sources, sources, 0, trace=True):
        found[ends.paths, ends.rows, ends.nodes], pieces = ends.chances, pieces + 1
        for row, path, node, via in zip(*(each[::50].tolist() for each in (*ends[:3], ends.via)), strict=True):
            nodes = [row, *via[: len(PATHS[path]) - 1], node]
            assert matrices[PATHS[path], nodes[:-1], nodes[1:]].all()
    assert (pieces > 1) == (most_entries == 2000)
    assert np.allclose(found, [chances(matrices, path) for path in PATHS], atol=1e-6)


def test_a_trial_counts_hits_among_the_new_nodes_reached():
    parts, hits, reached = EDGES.parts(0)[:3], 0, 0
    for rows in parts:
        known, wanted = dense(EDGES.without(rows)), dense(EDGES, EDGES.links.take(rows))
        reach = np.array([chances(known, path) > 0 for path in PATHS], float)
        hits += np.einsum("pst,hst->ph", reach, wanted)
        reached += np.einsum("pst,hst->ph", reach, wanted.any(2, keepdims=True) * (1 - known))
    counts = Trial(EDGES, parts, CPU, 5000).count(PATHS)
    assert hits.sum() > 10 and np.array_equal(counts.hits, hits) and np.array_equal(counts.reached, reached)
    assert torch.equal(counts.found.sum(1).float(), counts.hits.sum(1))


def test_a_path_is_rewarded_only_for_what_it_adds():
    reward = MarginalReward(3, CPU)
    assert reward(torch.tensor([[0.5, 0.5, 0], [0.5, 0.5, 0], [0.25, 0.75, 0]])).tolist() == [1, 0, 0.25]
    assert reward(torch.tensor([[0.5, 0.5, 0.5]])).tolist() == [0.5]


def test_the_factors_follow_the_gradient_of_their_loss(monkeypatch):
    descent, steps = factors.Descent(EDGES, 8, CPU, 0), []
    monkeypatch.setattr(factors, "_adagrad", lambda table, _, rows, gradient: steps.append((rows, gradient)))
    nodes, turns = (each.mul_(50).clone().requires_grad_() for each in (descent.factors.nodes, descent.factors.hops))
    (sources, hops, targets), noise = map(torch.from_numpy, EDGES.links.take(slice(0, None, 3))), torch.arange(82)
    descent._update(sources, hops, targets, noise)
    points, ways = (torch.complex(*each.chunk(2, 1)) for each in (nodes, turns))
    by_node, by_hop = (
        (points[sources] * ways[hops]) @ points[noise].conj().T,
        (points[sources] * points[targets].conj()) @ ways.T,
    )
    loss = cross_entropy(by_node.real, targets, reduction="sum")
    loss += factors.HOP_SHARE * cross_entropy(by_hop.real, hops, reduction="sum")
    loss += factors.PENALTY * torch.cat([points[sources], points[targets], ways[hops]]).abs().pow(3).sum()
    for wanted, (rows, gradient) in zip(torch.autograd.grad(loss, [nodes, turns]), steps, strict=True):
        assert torch.allclose(torch.zeros_like(wanted).index_add_(0, rows, gradient), wanted, atol=1e-4)
