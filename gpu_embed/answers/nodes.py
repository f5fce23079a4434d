"""The nodes that a predictor is asked about, or learns from, with their own edges and features."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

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
        """A star's new rows in `data`, without weights. They do not join `graph`, so none alters another's answer."""
        target, given = graph.choose_target(), {each.name: each for each in data.relations}
        own = data.ids.rows(vectors.ids)

        def edges(hop: Hop) -> sparse.csr_array:
            known = graph.nodes[hop.target]
            if hop.backward or not (new := given.get(hop.relation.name)):
                return sparse.csr_array((len(own), len(known)), dtype=np.float32)
            places, cells = known.value_rows(data.nodes[new.target]), new.matrix[own]
            places[places < 0] = len(known) + np.arange(unseen := np.count_nonzero(places < 0))
            layout = np.ones(cells.nnz, np.float32), places[cells.indices], cells.indptr
            (matrix := sparse.csr_array(layout, (len(own), len(known) + unseen))).sum_duplicates()
            return matrix

        def columns(old: dict[str, Features], new: dict[str, Features], blank: float) -> Features | None:
            if target not in old:
                return None
            values = new[target].take(own) if target in new else None
            return old[target].take(own[:0]).updated(len(own), np.arange(len(own)), values, blank)

        features, numbers = columns(graph.features, data.features, 0.0), columns(graph.numbers, data.numbers, np.nan)
        return cls(vectors, np.arange(len(own)), {hop: edges(hop) for hop in graph.hops(target)}, features, numbers)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def evidence(self) -> np.ndarray:
        """Which nodes have a vector, or else an edge that the run knows, though it ties them to no other node."""
        found = self.vectors.evidence.copy()
        rows = np.flatnonzero(~found)
        for hop, matrix in self.take(rows).edges.items() if len(rows) else ():
            found[rows] |= np.diff(matrix[:, : hop.matrix.shape[1]].indptr) > 0
        return found

    @cached_property
    def edges(self) -> dict[Hop, sparse.csr_array]:
        """Their own rows of `links`."""
        return {hop: self.own(matrix) for hop, matrix in self.links.items()}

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
        if known.all():
            return found
        starts = found.indptr[np.r_[0, known.cumsum()]]
        return sparse.csr_array((found.data, found.indices, starts), (len(self), matrix.shape[1]))
