"""The nodes on some meta-paths as one graph, for the network: whole, and in pieces of a bounded size."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.meta_paths import MetaPath, by_rows
from gpu_embed.answers import paths
from gpu_embed.answers.raw import NARROW, narrow_numbers, unit_ranks
from gpu_embed.data.graphs import Graph
from gpu_embed.data.relations import Hop, path_name
from gpu_embed.data.tfidf import unit_rows
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.sparse import SparseMatrix
from gpu_embed.kernels.transfer import upload

_MOST_CHANNELS = 3  # hops that leave one type
_MOST_SHARERS = 50  # a path that turns at a node of more, on average, brings only a group's mean
_PIECE_NODES, _PIECE_EDGES, _MOST_PIECES = 2000, 60_000, 64
_NEAR_GAIN = 2.0  # a mean is shorter than a node's own state


class Piece(NamedTuple):
    nodes: Tensor
    features: Tensor
    means: SparseMatrix
    weights: Tensor  # (nodes, 1): near 0 for those at the rim, which lack some of their neighbours


def followed(graph: Graph, planned: Collection[str]) -> list[MetaPath]:
    """Paths back to the target type whose hops fit into the channels. The `planned` ones, by name, come first."""
    recipe = graph.recipe or {}
    chosen: list[MetaPath] = []
    tables = recipe.get("keys", [graph.choose_target()] if "star" in recipe else graph.nodes)  # no values of roles
    for path in sorted(paths.loops(graph), key=lambda path: not {path_name(path), path_name(path[:2])} & {*planned}):
        turn, hops = path[(len(path) - 1) // 2], {hop for each in (*chosen, path) for hop in each}
        shared = turn.source == turn.target or 1 < turn.matrix.nnz / max(1, turn.matrix.shape[1]) <= _MOST_SHARERS
        fits = all(sum(each.source == hop.source for each in hops) <= _MOST_CHANNELS for hop in hops)
        further = len(hops) > len({hop for each in chosen for hop in each})
        if shared and fits and further and turn.matrix.nnz and all(hop.target in tables for hop in path):
            chosen.append(path)
    return chosen


class Surroundings:
    """The target nodes come first, then those of each other type. `graph` sets the scales, and `now` has the nodes."""

    def __init__(self, graph: Graph, now: Graph, along: list[MetaPath], backend: Backend) -> None:
        self._graph, self._now, self.backend = graph, now, backend
        hops = [*dict.fromkeys(hop for path in along for hop in path)]
        self._hops = {hop.source: [each for each in hops if each.source == hop.source] for hop in hops}
        self.size = sum(len(now.nodes[kind]) for kind in self._hops)
        self.channels = max(map(len, self._hops.values()))

    @cached_property
    def features(self) -> Tensor:
        """(nodes, d). Each type has its own columns."""
        return torch.block_diag(*map(self._features_of, self._hops))

    @cached_property
    def means(self) -> SparseMatrix:
        return SparseMatrix(by_rows(self._edges) * _NEAR_GAIN, self.backend)

    def pieces(self, labelled: np.ndarray, random: np.random.Generator) -> Iterator[Piece]:
        """Each grows from labelled nodes that no piece has yet, until nine in ten of them are in one."""
        left = np.isin(np.arange(self.size), labelled)
        for _ in range(_MOST_PIECES):
            nodes = self._around(random.permutation(np.flatnonzero(left)), min(_PIECE_NODES, 2 * len(labelled)))
            every = self._edges[self._rows(nodes)]
            inner, left[nodes] = every[:, nodes], False
            inside, total = (np.diff(each.indptr[:: self.channels]) for each in (inner, every))
            weights = ((inside + 0.1) / (total + 0.1))[:, None].astype(np.float32) ** 4
            placed, means = upload(nodes, self.backend.device), SparseMatrix(by_rows(inner) * _NEAR_GAIN, self.backend)
            yield Piece(placed, self.features[placed], means, upload(weights, placed.device))
            if left.sum() <= len(labelled) / 10:
                return

    def _around(self, seeds: np.ndarray, size: int) -> np.ndarray:
        """Breadth first from one seed, and from more and more of the others whenever the search runs dry."""
        size = min(size, max(_PIECE_NODES // 10, _PIECE_EDGES * self.size // max(1, self._edges.nnz)))
        nodes, front, taken, seen = seeds[:0], seeds[:0], 0, np.zeros(self.size, bool)
        while len(front) or taken < len(seeds):
            if not len(front):
                front, taken = np.setdiff1d(seeds[taken : 2 * taken + 1], nodes), 2 * taken + 1
            nodes = np.r_[nodes, front][:size]
            if len(nodes) == size:
                break
            seen[front], reached = True, self._edges[self._rows(front)].indices
            front = np.unique(reached[~seen[reached]])
        return np.sort(nodes)

    def _rows(self, nodes: np.ndarray) -> np.ndarray:
        return (nodes[:, None] * self.channels + np.arange(self.channels)).ravel()

    @cached_property
    def _edges(self) -> sparse.csr_array:
        """(nodes × channels, nodes): a row for each node and each hop that leaves its type."""
        sizes = [len(self._now.nodes[kind]) for kind in self._hops]
        first = dict(zip(self._hops, np.cumsum([0, *sizes]), strict=False))

        def entries(hop: Hop, channel: int) -> tuple[np.ndarray, ...]:
            edges = sparse.coo_array(self._now.hop(hop.name).matrix)
            return edges.data, (first[hop.source] + edges.row) * self.channels + channel, first[hop.target] + edges.col

        parts = (entries(hop, channel) for hops in self._hops.values() for channel, hop in enumerate(hops))
        weights, rows, columns = map(np.concatenate, zip(*parts, strict=True))
        return sparse.csr_array((weights, (rows, columns)), (self.size * self.channels, self.size))

    def _features_of(self, kind: str) -> Tensor:
        """Its few numbers and counts of edges as ranks, a 1, and a random projection of features that are many."""
        device, hops = self.backend.device, self._hops[kind]
        old, now = (narrow_numbers(each, kind, hops).matrix for each in (self._graph, self._now))
        parts = [unit_ranks(now, old, device), torch.ones(len(now), 1, dtype=torch.float32, device=device)]
        if (wide := self._now.features.get(kind)) and len(wide.names) > NARROW:
            signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (len(wide.names), NARROW))
            parts.append(SparseMatrix(unit_rows(sparse.csr_array(wide.matrix)), self.backend) @ upload(signs, device))
        return torch.cat(parts, dim=1)
