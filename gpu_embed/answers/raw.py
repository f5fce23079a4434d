"""The data behind the vectors as a predictor's columns. Nothing here depends on a label."""

from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.meta_paths import MetaPath, PathOperator
from gpu_embed.answers import paths
from gpu_embed.answers.nodes import Nodes
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph
from gpu_embed.data.relations import Hop
from gpu_embed.data.tfidf import column_counts, idf, unit_rows

_NARROW = 32  # features with no more columns are numbers, however they are stored, and are carried along paths
_MOST_CARRIED = 128  # columns
_SAMPLE, _KNOTS = 20_000, 64  # rows that set a column's scale, and the points kept of its ranks


class Scale:
    """Puts each column of numbers on one scale, whatever its unit and its outliers. A blank becomes 0, the middle."""

    def __init__(self, values: np.ndarray) -> None:
        self._knots = []
        for column in values[:: 1 + len(values) // _SAMPLE].T:
            known = np.sort(column[~np.isnan(column)]).astype(float)
            knots = np.unique(known[np.linspace(0, len(known) - 1, _KNOTS).astype(int)] if len(known) else [0.0])
            ranks = (known.searchsorted(knots) + known.searchsorted(knots, "right")) / max(1, len(known)) - 1
            self._knots.append((knots, ranks * 3**0.5))
        self._gappy = np.isnan(values).any(axis=0)

    def ranks(self, values: np.ndarray) -> np.ndarray:
        ranks = np.empty(values.shape, np.float32)
        for column, (knots, heights) in enumerate(self._knots):
            ranks[:, column] = np.interp(values[:, column], knots, heights)
        return np.where(np.isnan(values), np.float32(0), ranks)

    def columns(self, values: np.ndarray) -> np.ndarray:
        """The ranks, and which cells are blank. Of few columns also the sizes, which keep a linear law linear."""
        parts = [self.ranks(values), np.isnan(values[:, self._gappy])]
        for column, (knots, _) in enumerate(self._knots if len(self._knots) <= _NARROW else []):
            if len(knots) > 2:
                low, middle, high = np.quantile(knots, [0.1, 0.5, 0.9])
                parts.append(np.nan_to_num(np.arcsinh((values[:, [column]] - middle) / (high - low) / 2) * 5))
        return np.hstack(parts, dtype=np.float32)


class Raw:
    def __init__(self, graph: Graph, operator: PathOperator) -> None:
        self._graph, self._operator, self._target = graph, operator, graph.choose_target()
        self._scales = [Scale(each.dense()) for each in _dense_of(graph, self._target)]

    @property
    def has_numbers(self) -> bool:
        """Whether `numbers` holds more than counts of edges."""
        return bool(self._scales) or any(path[-1].target != self._target for path in self._carried)

    def numbers(self, nodes: Nodes) -> Tensor:
        """(nodes, d): a node's own numbers and counts of edges, and apart from them the means of its neighbours'."""
        parts = [np.log1p(np.diff(each.indptr)[nodes.rows, None]) for each in nodes.links.values()]
        for scale, each in zip(self._scales, _dense(nodes.features, nodes.numbers), strict=True):
            parts.append(scale.columns(each.take(nodes.rows).dense()))
        own = np.hstack([np.empty((len(nodes), 0)), *parts], dtype=np.float32) * (nodes.rows >= 0)[:, None]
        near = paths.gather(self._operator, nodes, list(self._carried), self._carried.values())
        return torch.cat([torch.from_numpy(own).to(self._operator.backend.device), *near], dim=1)

    def columns(self, nodes: Nodes) -> sparse.csr_array:
        """(nodes, neighbours and sparse features): the TF-IDF of each hop's edges, and of the features."""
        blocks = [sparse.csr_array((len(nodes), 0), dtype=np.float32)]
        for matrix, counts in zip(_sparse(nodes.links, nodes.features), self._counts, strict=True):
            seen = np.pad(counts, (0, matrix.shape[1] - len(counts)), constant_values=1)
            blocks.append(unit_rows(nodes.own(matrix), idf(seen, len(self._graph.ids)))[:, : len(counts)])
        return sparse.hstack(blocks, format="csr") * max(1, len(self._counts)) ** -0.5

    @cached_property
    def _counts(self) -> list[np.ndarray]:
        links = {hop: hop.matrix for hop in self._graph.hops(self._target)}
        matrices = _sparse(links, self._graph.features.get(self._target))
        return [column_counts(each) for each in matrices]

    @cached_property
    def _carried(self) -> dict[MetaPath, Tensor]:
        """The table of each path that ends at some numbers."""
        tables, ends, room = {}, {}, _MOST_CARRIED
        for path in sorted([*paths.inner(self._graph), *paths.outward(self._graph)], key=len):
            if (end := path[-1].target) not in ends:
                ends[end] = self._to_carry(end)
            if 0 < (width := ends[end].shape[1]) <= room:
                tables[path], room = self._operator.apply(path[1:], ends[end]), room - width
        return tables

    def _to_carry(self, kind: str) -> Tensor:
        ranks = Scale(_narrow(self._graph, kind)).ranks(_narrow(self._operator.graph, kind))
        return torch.from_numpy(ranks).to(self._operator.backend.device)


def _narrow(graph: Graph, kind: str) -> np.ndarray:
    """(nodes of that type, d): their numbers, unless those are many, and their counts of edges within the type."""
    blocks = [each.dense() for each in _dense_of(graph, kind) if len(each.names) <= _NARROW]
    blocks += [np.diff(hop.matrix.indptr)[:, None] for hop in graph.hops(kind) if hop.target == kind]
    return np.hstack([np.empty((len(graph.nodes[kind]), 0)), *blocks], dtype=np.float32)


def _dense_of(graph: Graph, kind: str) -> list[Features]:
    return _dense(graph.features.get(kind), graph.numbers.get(kind))


def _is_dense(features: Features) -> bool:
    return not sparse.issparse(features.matrix) or len(features.names) <= _NARROW


def _dense(*blocks: Features | None) -> list[Features]:
    return [each for each in blocks if each is not None and _is_dense(each)]


def _sparse(links: dict[Hop, sparse.csr_array], features: Features | None) -> list[sparse.csr_array]:
    return [*links.values(), *([] if features is None or _is_dense(features) else [features.matrix])]
