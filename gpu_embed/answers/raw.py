"""The data behind the vectors as a predictor's columns. Nothing here depends on a label."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.meta_paths import MetaPath, PathOperator
from gpu_embed.algebra.scaling import QUANTILES, quantiles, ranks
from gpu_embed.answers import paths
from gpu_embed.answers.nodes import Nodes
from gpu_embed.answers.sources import COLUMNS, FEATURES, NUMBERS, Source, column_need, hop_name, hop_need, path_needs
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.relations import Hop, path_name
from gpu_embed.data.tfidf import column_counts, idf, unit_rows
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.transfer import upload
from gpu_embed.summaries.totals import Totals, linked_totals

NARROW = 32  # features with no more columns are numbers, however they are stored, and are carried along paths
_MOST_SIZED, _MOST_CARRIED = 64, 128  # columns
_SAMPLE = 20_000  # rows that set a column's scale


class _Scale:
    """Puts each column of numbers on one scale, whatever its unit and its outliers. A blank becomes 0, the middle."""

    def __init__(self, values: np.ndarray, device: torch.device) -> None:
        self._grid = quantiles(upload(values[:: 1 + len(values) // _SAMPLE].astype(np.float32), device))
        self._gappy, self._sized = np.flatnonzero(np.isnan(values).any(axis=0)), values.shape[1] <= _MOST_SIZED
        every = np.arange(values.shape[1])
        self.origins = np.r_[every, self._gappy, every[: len(every) * self._sized]]  # of each of `columns`

    def ranks(self, values: Tensor) -> Tensor:
        return (ranks(values, self._grid).float() - 0.5) * 12**0.5

    def columns(self, numbers: np.ndarray) -> Tensor:
        """The ranks, and which cells are blank. Of few columns also the sizes, which keep a linear law linear."""
        values = upload(numbers.astype(np.float32, copy=False), self._grid.device)
        parts = [self.ranks(values), values[:, upload(self._gappy, values.device)].isnan()]
        if self._sized:
            middle, factor = self._sizes
            parts.append(((values - middle) * factor).asinh().nan_to_num(0, 0, 0) * 10)
        return torch.cat(parts, dim=1)

    @cached_property
    def _sizes(self) -> tuple[Tensor, Tensor]:
        """Each column's median, and a factor that is 0 where it has just two values."""
        grid, tail = self._grid, QUANTILES // 10
        usual, whole = grid[:, -tail] - grid[:, tail], grid[:, -1] - grid[:, 0]
        several = (grid.diff(dim=1) > 0).sum(1) > 1
        return grid[:, QUANTILES // 2], torch.where(several, 0.25 / torch.where(usual > 0, usual, whole), 0)


def unit_ranks(values: np.ndarray, known: np.ndarray, device: torch.device) -> Tensor:
    """Each value's rank among its column's `known` ones, with mean 0 and variance 1."""
    return _Scale(known, device).ranks(upload(values, device))


def narrow_numbers(graph: Graph, kind: str, hops: Sequence[Hop]) -> Features:
    """The numbers of the nodes of a type, unless those are many, and their counts of edges along the `hops`."""
    blocks = [
        each for each in (graph.features.get(kind), graph.numbers.get(kind)) if each and len(each.names) <= NARROW
    ]
    counts = [np.diff(graph.hop(hop.name).matrix.indptr)[:, None] for hop in hops]
    matrix = np.hstack([np.empty((len(graph.nodes[kind]), 0)), *(each.dense() for each in blocks), *counts], dtype="f")
    return Features(matrix, Ids.chain(*(each.names for each in blocks), Ids(["links"] * len(hops))))


class Linked(NamedTuple):
    tables: list[Tensor]  # what each path that ends at some numbers has brought, before its first hop
    totals: Totals | None


class _Sparse(NamedTuple):
    source: Source
    hop: Hop | None  # or else the features
    width: int
    weights: np.ndarray | None  # the columns' inverse document frequencies


class Raw:
    """The columns and their scales are those of `graph`, also for nodes that have joined it since."""

    def __init__(self, graph: Graph, backend: Backend) -> None:
        self._graph, self._backend, self._target = graph, backend, graph.choose_target()
        self._hops = graph.hops(self._target)
        self._own = _dense(graph.features.get(self._target), graph.numbers.get(self._target))
        self._scales = [_Scale(each.dense(), backend.device) for each in self._own]
        self._totals = linked_totals(graph, backend)
        self._totals_scale = self._totals and _Scale(self._totals.numbers.dense(), backend.device)

    @property
    def has_numbers(self) -> bool:
        """Whether `numbers` holds more than counts of edges."""
        return bool(self._scales or self._totals) or any(path[-1].target != self._target for path in self._carried)

    def numbers(self, nodes: Nodes, operator: PathOperator, linked: Linked) -> Tensor:
        """(nodes, d): counts of edges, own numbers, linked tables' totals, and the neighbours' means."""
        counts = [np.log1p(np.diff(each.indptr)[:, None]) for each in nodes.edges.values()]
        own = [upload(np.hstack([np.empty((len(nodes), 0)), *counts], dtype="f"), self._backend.device)]
        for scale, each in zip(self._scales, _dense(nodes.features, nodes.numbers), strict=True):
            own.append(scale.columns(each.take(nodes.rows).dense()))
        if self._totals_scale and linked.totals:
            own.append(self._totals_scale.columns(linked.totals.numbers.dense()[nodes.rows]))
        known = upload(nodes.rows[:, None] >= 0, self._backend.device)
        return torch.cat(
            [torch.cat(own, dim=1) * known, *paths.gather(operator, nodes, [*self._carried], linked.tables)], 1
        )

    def linked(self, operator: PathOperator) -> Linked:
        """For `numbers`, from the operator's graph."""
        ends = {}
        for kind in {path[-1].target for path in self._carried}:
            now, known = (self._to_carry(each, kind).matrix for each in (operator.graph, self._graph))
            ends[kind] = unit_ranks(now, known, self._backend.device)
        totals = self._totals if operator.graph is self._graph else linked_totals(operator.graph, self._backend)
        return Linked([operator.apply(path[1:], ends[path[-1].target]) for path in self._carried], totals)

    def number_sources(self) -> Iterator[Source]:
        graph = self._graph
        yield from (Source(NUMBERS, hop_name(hop), path_needs(graph, [hop])) for hop in self._hops)
        for scale, each in zip(self._scales, self._own, strict=True):
            many = each is graph.features.get(self._target) and len(each.names) > _MOST_SIZED and graph.relations
            names = [FEATURES] * len(each.names) if many else each.names.tolist()
            yield from (Source(NUMBERS, names[at], frozenset([column_need(graph, names[at])])) for at in scale.origins)
        if self._totals and self._totals_scale:
            _, tables, columns = self._totals
            for at in self._totals_scale.origins:
                yield Source(NUMBERS, columns[at], frozenset(tables[at] - {self._target}))
        for path, carried in self._carried.items():
            along = f" along {path_name(path)}" * (
                path[-1].target == self._target or "keys" not in (graph.recipe or {})
            )
            yield from (Source(NUMBERS, name + along, path_needs(graph, path)) for name in carried)

    def columns(self, nodes: Nodes) -> sparse.csr_array:
        """(nodes, m): the TF-IDF of each hop's edges and of sparse features, and those features again as they are."""
        blocks = [sparse.csr_array((len(nodes), 0), dtype=np.float32)]
        factor = max(1, sum(each.weights is not None for each in self._sparse)) ** -0.5
        for _, hop, width, weights in self._sparse:
            own = nodes.edges[hop] if hop else nodes.own(nodes.features.matrix)  # type: ignore[union-attr]
            if (
                weights is not None and own.shape[1] > width
            ):  # a value that the run never saw is as rare as one that it saw once
                weights = np.pad(
                    weights, (0, own.shape[1] - width), constant_values=idf(np.ones(1), len(self._graph.ids))[0]
                )
            own = unit_rows(own, weights)
            own.data *= 1 if weights is None else factor
            blocks.append(own[:, :width] if own.shape[1] > width else own)
        return sparse.hstack(blocks, format="csr")

    def column_sources(self) -> tuple[list[Source], list[int]]:
        """With the number of columns that each gives."""
        return [each.source for each in self._sparse], [each.width for each in self._sparse]

    def present(self, nodes: Nodes, need: str) -> np.ndarray | None:
        """Which nodes have something in a cell or a linked table. None for a table that is further away."""
        edges = [self._telling(hop, each) for hop, each in nodes.links.items() if hop_need(self._graph, hop) == need]
        found = [np.diff(each.indptr)[nodes.rows] > 0 for each in edges]
        if need == FEATURES and nodes.features:
            found.append((nodes.features.matrix[nodes.rows] != 0).sum(axis=1) > 0)
        if nodes.numbers and (own := [column_need(self._graph, each) == need for each in nodes.numbers.names]).count(
            True
        ):
            found.append(~np.isnan(nodes.numbers.matrix[nodes.rows][:, own]).all(axis=1))
        return np.any(found, axis=0) if found else None

    def _telling(self, hop: Hop, edges: sparse.csr_array) -> sparse.csr_array:
        """Less the values that the run never saw. With no cells or links of their own, they are like a blank."""
        graph, width = self._graph, hop.matrix.shape[1]
        described = hop.target in (self._target, *graph.features, *graph.numbers) or len(graph.hops(hop.target)) > 1
        return edges if hop.backward or described or edges.shape[1] == width else edges[:, :width]

    @cached_property
    def _sparse(self) -> list[_Sparse]:
        def weighted(source: Source, hop: Hop | None, matrix: sparse.csr_array) -> _Sparse:
            return _Sparse(source, hop, matrix.shape[1], idf(column_counts(matrix), len(self._graph.ids)))

        graph = self._graph
        found = [
            weighted(Source(COLUMNS, hop_name(hop), path_needs(graph, [hop])), hop, hop.matrix) for hop in self._hops
        ]
        if (features := graph.features.get(self._target)) and not _dense(features):
            found.append(weighted(source := Source(COLUMNS, FEATURES, frozenset([FEATURES])), None, features.matrix))
            found.append(_Sparse(source._replace(block=FEATURES), None, len(features.names), None))
        return found

    @cached_property
    def _carried(self) -> dict[MetaPath, Ids]:
        """The names of the numbers at the end of each path, for as many paths as there is room."""
        found, names, room = {}, {}, _MOST_CARRIED
        for path in sorted([*paths.inner(self._graph), *paths.outward(self._graph)], key=len):
            if (end := path[-1].target) not in names:
                names[end] = self._to_carry(self._graph, end).names
            if 0 < len(names[end]) <= room:
                found[path], room = names[end], room - len(names[end])
        return found

    @staticmethod
    def _to_carry(graph: Graph, kind: str) -> Features:
        return narrow_numbers(graph, kind, [hop for hop in graph.hops(kind) if hop.target == kind])


def _dense(*blocks: Features | None) -> list[Features]:
    return [each for each in blocks if each and (not sparse.issparse(each.matrix) or len(each.names) <= NARROW)]
