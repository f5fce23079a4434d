"""Trying meta-paths on hidden edges: how often each finds one, for every hop at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.dense import upload
from gpu_embed.curriculum.links.frontier import Adjacency, Trie, closed, find, ranges
from gpu_embed.planning.tree import Path
from gpu_embed.tasks.links import Edges

LEAST = 1 / 500  # a path that spreads thinner than this says little of any one node
DOUBT = 10  # misses that every path starts with, so that a few lucky hits give no high confidence


class Counts(NamedTuple):
    hits: Tensor  # (paths, hops): hidden edges that the path found
    reached: Tensor  # (paths, hops): nodes that it reached from the sources of those edges, less their known ends
    spread: Tensor  # (paths,): nodes that it reached from all sources
    found: Tensor  # (paths, hidden edges), bool


class Trial:
    """A copy of a graph without each of some `parts` of its edges. A hidden edge is asked for from both ends."""

    def __init__(self, edges: Edges, parts: Sequence[np.ndarray], device: torch.device, most_entries: int) -> None:
        numbering = edges.numbering
        self.graph = graph = Adjacency([edges.without(rows) for rows in parts], device, most_entries)
        hidden = numbering.both_ways(numbering.side_by_side([edges.links.take(rows) for rows in parts]))
        sources, places = np.unique(hidden.sources, return_inverse=True)
        asks = np.zeros((len(sources), len(numbering.hops)), np.float32)
        asks[places, hidden.hops] = 1
        self.queries = asks.sum(0)  # of each hop
        self.sources, self.hops, self._asks = (upload(each, device) for each in (sources, hidden.hops, asks))
        # One table of all the pairs that matter: the hidden edges, and then the known edges of the same queries.
        askers, hops = upload(np.array(asks.nonzero()), device)
        firsts, counts = graph.spans(hops, self.sources[askers])
        queries, known = ranges(firsts, counts, int(counts.sum()))
        keys = upload(places * graph.nodes + hidden.targets, device)
        keys, self._pairs = torch.cat([keys, askers[queries] * graph.nodes + graph.targets[known]]).sort()
        self._keys, self._pair_hops = closed(keys), torch.cat([self.hops, hops[queries]])
        self._counts = torch.searchsorted(self._keys, self._keys, right=True) - torch.searchsorted(
            self._keys, self._keys
        )

    def count(self, paths: Sequence[Path]) -> Counts:
        width, hidden, graph = self._asks.shape[1], len(self.hops), self.graph
        hits, reached = self._asks.new_zeros(2, len(paths), width)
        spread = hits.new_zeros(len(paths))
        found = torch.zeros(len(paths), hidden + 1, dtype=torch.bool, device=hits.device)  # the last takes known edges
        trie, roots = Trie([paths], graph.device), torch.zeros_like(self.sources)
        for own, ends in graph.follow(trie, roots, self.sources, LEAST):
            each = hits.new_zeros(len(paths), own.stop - own.start)
            cells = ends.paths * each.shape[1] + ends.rows - own.start
            each.view(-1).index_add_(0, cells, torch.ones_like(ends.chances))
            reached.addmm_(each, self._asks[own])
            spread += each.sum(1)
            places, there = find(self._keys, ends.rows * graph.nodes + ends.nodes)
            counts = self._counts.take(places) * there
            owners, entries = ranges(places, counts, int(counts.sum()))
            numbers, pairs = ends.paths[owners], self._pairs[entries]
            cells, new = numbers * width + self._pair_hops[pairs], (pairs < hidden).float()
            hits.view(-1).index_add_(0, cells, new)
            reached.view(-1).index_add_(0, cells, new - 1)
            found[numbers, pairs.clamp_max(hidden)] = found.new_ones(())
        return Counts(hits, reached, spread, found[:, :-1])
