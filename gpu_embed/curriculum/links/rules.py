"""Rules: the meta-paths that speak for each hop, and how far each can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.dense import upload
from gpu_embed.curriculum.links.frontier import Adjacency, Frontier, Table, Trie, closed, find
from gpu_embed.curriculum.links.trial import DOUBT, LEAST
from gpu_embed.planning.tree import Path

MOST_RULES, MOST_REACHED = 200, 1500  # of a hop, and the nodes that they reach together from a source
_FINEST = 1e-4  # of the walks on a graph with one hop, whose paths are few


def choose(paths: Sequence[Path], hits: np.ndarray, reached: np.ndarray, queries: np.ndarray) -> list[list[Path]]:
    """Each hop's most useful paths, by a trial's counts (paths, hops) over its `queries` (hops,)."""
    lists = []
    for hop, worth in enumerate((hits**2 / (reached + DOUBT)).T):
        best = np.argsort(-worth, kind="stable")[: min(MOST_RULES, np.count_nonzero(worth))]
        costs = reached[best, hop] / max(1, queries[hop])
        lists.append([paths[place] for place in best[costs.cumsum() - costs < MOST_REACHED]])
    return lists


@dataclass(frozen=True, eq=False)
class Rules:
    lists: list[list[Path]]  # by hop. A rule's number runs through them all.
    # (4, rules), over the new nodes that each rule reached from the sources of hidden edges: the hits, all of them,
    # the hits' chances, and all the squared chances.
    counts: Tensor

    @cached_property
    def trie(self) -> Trie:
        return Trie(self.lists, self.counts.device)

    @cached_property
    def confidences(self) -> Tensor:
        """(rules,): about the share of the nodes that a rule reaches to which its hop leads too."""
        return self.counts[0] / (self.counts[1] + DOUBT)

    def counted(self, counts: Tensor) -> "Rules":
        other = replace(self, counts=counts)
        vars(other)["trie"] = self.trie
        return other

    def follow(self, graph: Adjacency, sources: Tensor, hops: Tensor, trace: bool = False) -> Iterator[Frontier]:
        least = LEAST if len(self.lists) > 1 else _FINEST
        return (ends for _, ends in graph.follow(self.trie, hops, sources, least, trace))

    def count(self, graph: Adjacency, sources: Tensor, hops: Tensor, hidden: Tensor) -> Tensor:
        """Like `counts`, for these queries. `hidden` has the `closed` keys of the edges that they should find."""
        counts = torch.zeros_like(self.counts)
        for ends in self.follow(graph, sources, hops):
            keys = graph.first_keys(hops, sources).take(ends.rows).add_(ends.nodes)
            hit, new = find(hidden, keys)[1], ~find(graph.keys, keys)[1]
            counts.index_add_(1, ends.paths, torch.stack([hit, new, hit * ends.chances, new * ends.chances.square()]))
        return counts

    def evidence(self, graph: Adjacency, sources: Tensor, hops: Tensor) -> Table:
        """Sums over the rules that join a pair. The first column is that of their squared confidences."""
        sure = self.confidences
        slopes = self.counts[2] / (self.counts[3] + 1)  # of the least-squares line from a walk's chance to a hit
        fixed = torch.stack([sure**2, sure**4, sure, sure.sign(), slopes, slopes**2, sure], 1)

        def columns(ends: Frontier) -> Tensor:
            values = fixed.index_select(0, ends.paths)
            values[:, 4:] *= ends.chances[:, None]
            values[:, 5] *= ends.chances
            return values

        return graph.tabulate(self.follow(graph, sources, hops), columns)

    def reasons(self, graph: Adjacency, sources: Tensor, hops: Tensor, rows: Tensor, nodes: Tensor) -> Tensor:
        """(pairs, 1 + longest): the surest rule from each pair's query to its node, and the nodes on the way, or -1."""
        keys = (wanted := rows * graph.nodes + nodes).sort().values
        lengths = upload(np.array([len(path) for paths in self.lists for path in paths]), rows.device)
        # With one hop, the shortest walk is the plainest reason.
        keys, ranks = (
            closed(keys),
            (self.confidences if len(self.lists) > 1 else -lengths).argsort(stable=True).argsort(),
        )
        found = rows.new_full((len(keys), 1 + self.trie.longest), -1)  # the last row takes all other walks
        for ends in self.follow(graph, sources, hops, trace=True):
            places, there = find(keys, ends.rows * graph.nodes + ends.nodes)
            straight = (ends.via != ends.nodes[:, None]).all(1)  # it does not pass its end on the way
            places, own = places.masked_fill_(~there, len(rows)), ranks[ends.paths] + len(ranks) * straight
            best = torch.zeros_like(keys).scatter_reduce_(0, places, own, "amax")
            found[places.masked_fill_(best[places] != own, len(rows))] = torch.cat([ends.paths[:, None], ends.via], 1)
        return found[find(keys, wanted)[0]]
