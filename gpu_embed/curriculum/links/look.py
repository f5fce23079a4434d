"""Queries put to a scene: a shortlist of answers to each, and the ranker's columns for any pair.

A query is a source and a hop. Its answers are the nodes to which that hop could newly lead.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from gpu_embed.algebra.dense import unit_rows, upload
from gpu_embed.curriculum.links.factors import Factors
from gpu_embed.curriculum.links.frontier import Table, find, ranges
from gpu_embed.curriculum.links.rules import Rules
from gpu_embed.curriculum.links.scene import Scene
from gpu_embed.curriculum.links.walks import Walked

_FLOORS = (1e-6, 1e-12, 1e-3, 0.3, 1e-4, 1e-8, 1e-6)  # of the rules' columns, under the logarithm


def looks(
    scene: Scene, sources: np.ndarray, hops: np.ndarray, rules: Rules, factors: Factors | None
) -> Iterator[tuple[slice, "Look"]]:
    """The queries in blocks. Within one, those of a source share their walks."""
    for first in range(0, len(sources), scene.blocks.queries):
        own = slice(first, min(first + scene.blocks.queries, len(sources)))
        yield own, Look(scene, sources[own], hops[own], rules, factors)


class Look:
    """A block of queries. A pair is a row, which is the query's place in the block, and a node."""

    def __init__(
        self, scene: Scene, sources: np.ndarray, hops: np.ndarray, rules: Rules, factors: Factors | None
    ) -> None:
        self.scene, self.rules, self.factors = scene, rules, factors
        distinct, places = np.unique(sources, return_inverse=True)
        self.sources, self.hops, self._places = upload(np.array([sources, hops, places]), scene.device)
        self._distinct, self.rows = upload(distinct, scene.device), torch.arange(len(sources), device=scene.device)

    def keys(self, rows: Tensor, nodes: Tensor) -> Tensor:
        return self.scene.graph.first_keys(self.hops, self.sources)[rows] + nodes

    def is_open(self, rows: Tensor, nodes: Tensor) -> Tensor:
        """Whether each node could be a new answer to its query."""
        low, high = self.scene.bounds[self.hops[rows]].unbind(-1)
        known = find(self.scene.graph.keys, self.keys(rows, nodes))[1]
        return (nodes >= low) & (nodes < high) & (nodes != self.sources[rows]) & ~known

    def shortlist(self, count: int) -> Tensor:
        """(queries, count): the first of every way to rank the open answers, then the second, and so on; then -1."""
        scene, dense, lists = self.scene, [], []
        if self.factors:
            dense.append(self._factor_scores)
        if scene.design.rules:
            table = self._evidence[0]
            lists += [table.best(table.values[:-1, each] * self._evidence[1], len(self.rows), count) for each in (0, 4)]
        if walked := self._walked:
            dense += [each[self._places].masked_fill_(self._closed, -torch.inf) for each in walked.scores()]
            if near := walked.table:
                lists.append(near.best(near.values[:-1].sum(1), len(self._distinct), count)[self._places])
        for each in scene.closeness.smoothed[::2] if scene.closeness else ():
            dense.append((each[self.sources] @ each[scene.pool].T).masked_fill_(self._closed, -torch.inf))
        for scores in dense:
            values, places = scores.topk(min(count, scores.shape[1]))
            lists.append(scene.pool[places].masked_fill_(values.isinf(), -1))
        popular = scene.popular(count)[self.hops]
        padded = [pad(each, (0, count - each.shape[1]), value=-1) for each in (*lists, popular)]
        nodes = torch.stack(padded, 2).flatten(1)
        ordered, order = nodes.sort(stable=True)
        spare = (ordered == pad(ordered, (1, 0), value=-1)[:, :-1]) | ~self.is_open(self.rows[:, None], ordered)
        spare, order = torch.empty_like(spare).scatter_(1, order, spare).sort(stable=True)
        return nodes.gather(1, order[:, :count]).masked_fill_(spare[:, :count], -1)

    def columns(self, rows: Tensor, nodes: Tensor) -> Tensor:
        """(pairs, columns): the factors' come last. With one hop and exact walks, they are the same from either end."""
        scene, sources, hops = self.scene, self.sources[rows], self.hops[rows]
        degrees = scene.graph.spans(hops, sources)[1], scene.graph.spans(scene.reverse[hops], nodes)[1]
        first, second = (
            torch.cat([scene.nodes[end], degree.float().log1p_()[:, None]], 1)
            for end, degree in zip((sources, nodes), degrees, strict=True)
        )
        columns = [first, second, scene.hops[hops]]
        if len(scene.hops) == 1:
            columns = [first.minimum(second), first.maximum(second)]
        if scene.closeness and self._walked:
            columns += [self._walked.at(self._places[rows], nodes), scene.closeness.pairs(sources, nodes)]
        if scene.design.rules:
            table, _, floors, tops = self._evidence
            values = table.at(rows, nodes)
            logs = values.add(floors).log_()
            columns += [logs, logs[:, ::4] - tops[rows], values[:, ::4].sqrt()]
        return torch.cat([*columns, self._factor_columns(rows, nodes)] if self.factors else columns, 1)

    def _factor_columns(self, rows: Tensor, nodes: Tensor) -> Tensor:
        """(pairs, 3): the factors' score, the vectors' cosine, and the log of the pair's share of its query."""
        assert self.factors
        (queries, units), others = self._factor_queries, self.factors.nodes.index_select(0, nodes)
        scores, cosines = (torch.linalg.vecdot(each.index_select(0, rows), others) for each in (queries, units))
        cosines /= torch.linalg.vector_norm(others, dim=1).add_(1e-9)
        shares = scores - self._factor_totals[rows] if len(self.scene.hops) > 1 else 0 * scores
        return torch.stack([scores, cosines, shares.clamp_(-20, 0)], 1)

    @cached_property
    def _closed(self) -> Tensor:
        """(queries, pool): the nodes that `is_open` refuses."""
        pool, graph, (low, high) = self.scene.pool, self.scene.graph, self.scene.bounds[self.hops].unbind(1)
        firsts, counts = graph.spans(self.hops, self.sources)
        rows, edges = ranges(firsts, counts, int(counts.sum()))
        rows, nodes = torch.cat([rows, self.rows]), torch.cat([graph.targets[edges], self.sources])
        pool = pad(pool, (0, 1), value=graph.nodes)  # the last takes the nodes outside it
        places = torch.searchsorted(pool, nodes)
        mask = (pool < low[:, None]) | (pool >= high[:, None])
        mask[rows, places.masked_fill_(pool[places] != nodes, -1)] = mask.new_ones(())
        return mask[:, :-1]

    @cached_property
    def _walked(self) -> Walked | None:
        return self.scene.closeness.walks(self._distinct) if self.scene.closeness else None

    @cached_property
    def _evidence(self) -> tuple[Table, Tensor, Tensor, Tensor]:
        """The rules' table; which of its pairs are open; the floors; and two columns' log sums over those, by query."""
        table = self.rules.evidence(self.scene.graph, self.sources, self.hops)
        rows, nodes = table.pairs()
        new, floors = self.is_open(rows, nodes), upload(np.array(_FLOORS, np.float32), rows.device)
        sums = floors[::4].repeat(len(self.rows), 1).index_add_(0, rows, table.values[:-1, ::4] * new[:, None])
        return table, new, floors, sums.log_()

    @cached_property
    def _factor_queries(self) -> tuple[Tensor, Tensor]:
        assert self.factors
        return self.factors.queries(self.sources, self.hops), unit_rows(self.factors.nodes[self.sources])

    @cached_property
    def _factor_scores(self) -> Tensor:
        assert self.factors
        nodes, pool = self.factors.nodes, self.scene.pool
        others = nodes if len(pool) == len(nodes) else nodes[pool]
        return (self._factor_queries[0] @ others.T).masked_fill_(self._closed, -torch.inf)

    @cached_property
    def _factor_totals(self) -> Tensor:
        return self._factor_scores.logsumexp(1).clamp_min_(-1e4)
