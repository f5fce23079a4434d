"""The nodes that a predictor is asked about, or learns from, with their own edges and features."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from gpu_embed.data.edits import NewData
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph
from gpu_embed.data.relations import Hop
from gpu_embed.tasks.splits import row_keys
from gpu_embed.vectors.base import Vectors


@dataclass(frozen=True, eq=False)
class Nodes:
    vectors: Vectors
    rows: np.ndarray  # of the nodes in `links`, `features` and `numbers`; -1 for one that has only its vector
    links: dict[Hop, sparse.csr_array]  # the run's neighbours, in its order, and after them any that it never saw
    features: Features | None = None  # in the run's columns
    numbers: Features | None = None
    grown: Graph | None = None  # the run's graph with these nodes in it, where they have joined it
    not_given: frozenset[str] = frozenset()  # the run's linked tables that did not come with these nodes

    @classmethod
    def of(cls, vectors: Vectors, graph: Graph | None = None) -> Self:
        """Nodes of the run's own graph."""
        if graph is None:
            return cls(vectors, np.full(len(vectors), -1), {})
        target = graph.choose_target()
        links = {hop: hop.matrix for hop in graph.hops(target)}
        rows = graph.ids.rows(vectors.ids)
        return cls(vectors, rows, links, graph.features.get(target), graph.numbers.get(target))

    @classmethod
    def within(cls, vectors: Vectors, grown: Graph, graph: Graph, not_given: frozenset[str] = frozenset()) -> Self:
        """Nodes of `grown`, which is the run's `graph` after more data has joined it."""
        nodes = cls.of(vectors, grown)
        hops = graph.hops(graph.choose_target())
        return replace(
            nodes, links=dict(zip(hops, nodes.links.values(), strict=True)), grown=grown, not_given=not_given
        )

    @classmethod
    def apart(cls, vectors: Vectors, data: Graph, graph: Graph) -> Self:
        """A table's new rows in `data`. They do not join `graph`, so none alters another's answer."""
        target = graph.choose_target()
        bare = tuple(replace(each, matrix=sparse.csr_array(each.matrix.shape, dtype="f")) for each in graph.relations)
        aligned = NewData(Graph(data.nodes, data.relations)).after(Graph(graph.nodes, bare, target=target))
        links = {old: hop.matrix for old, hop in zip(graph.hops(target), aligned.hops(target), strict=True)}
        rows, own = aligned.ids.rows(vectors.ids), data.nodes[target].rows(vectors.ids)

        def columns(old: dict[str, Features], given: dict[str, Features], blank: float) -> Features | None:
            if target not in old:
                return None
            values = given[target].take(own) if target in given else None
            return old[target].take(own[:0]).updated(len(own), np.arange(len(own)), values, blank)

        features, numbers = columns(graph.features, data.features, 0.0), columns(graph.numbers, data.numbers, np.nan)
        return cls(vectors, np.arange(len(own)), {hop: each[rows] for hop, each in links.items()}, features, numbers)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def evidence(self) -> np.ndarray:
        """Which nodes have a vector, or else an edge that the run knows, though it ties them to no other node."""
        found = self.vectors.evidence.copy()
        blank = self.take(rows := np.flatnonzero(~found))
        for hop, matrix in self.links.items():
            found[rows] |= np.diff(blank.own(matrix)[:, : hop.matrix.shape[1]].indptr) > 0
        return found

    def keys(self) -> np.ndarray:
        """Equal for nodes with equal edges and features."""
        columns = (each.matrix for each in (self.features, self.numbers) if each)
        return row_keys([*self.links.values(), *columns], self.rows)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, vectors=self.vectors._take(rows), rows=self.rows[rows])

    def own(self, matrix: sparse.csr_array) -> sparse.csr_array:
        """These nodes' rows of one of their matrices: empty ones for those that have only a vector."""
        known = self.rows >= 0
        found = matrix[self.rows[known]]
        starts = found.indptr[np.r_[0, known.cumsum()]]
        return sparse.csr_array((found.data, found.indices, starts), (len(self), matrix.shape[1]))
