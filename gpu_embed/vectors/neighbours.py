"""A run's nodes of every type, placed by their edges to the nodes that have vectors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from scipy import sparse

from gpu_embed.data.graphs import CENTER, Graph, Hop
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import EdgeType
from gpu_embed.errors import InputError, notice, suggestion
from gpu_embed.vectors import lookup
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.embedding import Embedding

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 5  # shared attributes of a pair
_SAME_NODES = 0.5  # the share of an edge type's ids that are centres' ids, if it is one of citations


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The targets of `graph` are the fitted nodes, and after them those that were added."""

    graph: Graph
    fitted: Vectors
    current: Vectors  # after edits
    added: Ids  # the added and replaced nodes whose own edges `graph` holds
    typed: bool  # whether the user gave each node a type, so that one id may well name several nodes
    _made: dict[str, Vectors] = field(default_factory=dict)

    @property
    def target(self) -> str:
        return self.graph.choose_target()

    def named(self, kind: str) -> str:
        """The graph's own name for a type. "center" is always accepted for the one that has the vectors."""
        if kind in self.graph.nodes:
            return kind
        if kind == CENTER:
            return self.target
        known = ", ".join(self.graph.nodes)
        raise InputError(f"There is no type {kind!r}.{suggestion(kind, self.graph.nodes)} The run's types are {known}.")

    def type_of(self, names: Ids) -> str:
        """The type that holds all the names."""
        if len(self.graph.nodes) == 1 or not len(names):
            return self.target
        searched = {kind: [ids] for kind, ids in self.graph.nodes.items() if kind != self.target}
        searched[self.target] = [self.current.ids, *filter(None, [self.current.titles])]
        holds = {
            kind: np.any([lookup.find_rows(ids, names) >= 0 for ids in each], axis=0) for kind, each in searched.items()
        }
        if (unknown := ~np.any(list(holds.values()), axis=0)).any():
            raise lookup.unknown_id(names[unknown][0], chain(*searched.values()))
        fitting = [kind for kind, held in holds.items() if held.all()]
        if not fitting:
            raise InputError("These ids are of different types. Look up one type at a time.")
        if self.target in fitting and not self.typed:
            fitting = [kind for kind in fitting if kind == self.target or not self._are_centers(kind)]
        if len(fitting) == 1:
            return fitting[0]
        several = f"{names[0]!r} is a node of several types: {', '.join(fitting)}."
        if not (self.typed and self.target in fitting):
            raise InputError(f"{several} Choose one with `type`.")
        notice(f"{several} It is taken as {self.target}; choose another with `type`.")
        return self.target

    def vectors(self, kind: str) -> Vectors:
        """A node of another type lies at the mean of the directions of its neighbours that are nearer the target."""
        if kind == self.target:
            return self.current
        if kind not in self._made:
            ids = self.graph.nodes[kind]
            sums = np.zeros((len(ids), self.current.dim), np.float32)
            for hop in towards(self.graph, kind, self.target):
                values = self._target_rows() if hop.target == self.target else self.vectors(hop.target).vectors
                sums += links(hop) @ torch.nn.functional.normalize(torch.from_numpy(values).float()).numpy()
            means, linked = sums / self.counts(kind).clip(1)[:, None], np.asarray(sums.any(axis=1))
            self._made[kind] = self.fitted._lend_origin(Embedding(ids, means, evidence=linked))
        return self._made[kind]

    def counts(self, kind: str) -> np.ndarray:
        """Each node's edges: all of a target node's, and those of another that its vector is the mean over."""
        hops = self.graph.hops(kind) if kind == self.target else towards(self.graph, kind, self.target)
        return sum((np.diff(hop.matrix.indptr) for hop in hops), np.zeros(len(self.graph.nodes[kind]), np.int64))

    def rows(self, names: Ids) -> np.ndarray:
        """The place of each current node among the graph's targets, or -1 where the run does not hold its edges."""
        rows = fitted_rows(names, self.current, self.fitted)
        if (own := lookup.find_rows(self.added, names) >= 0).any():
            rows[own] = lookup.find_rows(self.graph.ids, names[own])
        return rows

    def similar(self, names: Ids, k: int, source: str, to: str, **search: Any) -> "pd.DataFrame":
        found = self.vectors(to)._neighbours(self.vectors(source).select(names), k, source == to, **search)
        if source == to == self.target and (types := edge_types(self.graph)):
            found["shared"] = _shared(self.rows(Ids(found["query"])), self.rows(Ids(found["id"])), types)
        return found

    def _target_rows(self) -> np.ndarray:
        """(the graph's targets, dim). A removed node still counts as it was fitted."""
        if not len(self.added) and len(self.graph.ids) == len(self.fitted):
            return self.fitted.vectors
        values = np.pad(self.fitted.vectors, ((0, len(self.graph.ids) - len(self.fitted)), (0, 0)))
        values[self.graph.ids.rows(self.added)] = self.current.select(self.added).vectors
        return values

    def _are_centers(self, kind: str) -> bool:
        return bool(lookup.member_mask(self.graph.nodes[kind], self.graph.ids).mean() >= _SAME_NODES)


def towards(graph: Graph, kind: str, goal: str) -> list[Hop]:
    """The hops from a type that begin a shortest way to another."""
    reached, level = {goal}, {goal}
    while level and kind not in reached:
        arriving = [hop for hop in graph.hops() if hop.target in level and hop.source not in reached]
        if hops := [hop for hop in arriving if hop.source == kind]:
            return hops
        level = {hop.source for hop in arriving}
        reached |= level
    return []


def links(hop: Hop) -> sparse.csr_array:
    """Without the weights, which a saved star run does not have."""
    return hop.matrix.astype(bool).astype(np.float32)


def edge_types(graph: Graph) -> dict[str, EdgeType]:
    """The target's links: by the type at their other end or, where that would not tell them apart, by the hop."""
    return {
        hop.name if hop.spelled_out else hop.target: EdgeType(graph.nodes[hop.target], hop.matrix)
        for hop in graph.hops(graph.target)
        if hop.target != hop.source
    }


def _shared(first: np.ndarray, second: np.ndarray, types: Mapping[str, EdgeType]) -> list[str]:
    """For each pair of rows, the rarest attributes that both have, as "type: name; type: name"."""
    known = np.flatnonzero((first >= 0) & (second >= 0))
    found: list[list[tuple[int, str]]] = [[] for _ in range(len(first))]
    for kind, edges in types.items():
        both = edges.matrix[first[known]].astype(bool).multiply(edges.matrix[second[known]].astype(bool)).tocsr()
        degrees = np.bincount(edges.matrix.indices) if both.nnz else np.zeros(0, int)
        for pair in np.flatnonzero(np.diff(both.indptr)):
            columns = both.indices[both.indptr[pair] : both.indptr[pair + 1]]
            rarest = columns[np.argsort(degrees[columns], kind="stable")[:_SHOWN]]
            found[known[pair]] += [(degrees[column], f"{kind}: {edges.ids[column]}") for column in rarest]
    return ["; ".join(name for _, name in sorted(each)[:_SHOWN]) for each in found]


def fitted_rows(names: Ids, current: Vectors, fitted: Vectors) -> np.ndarray:
    """-1 for a node that was added or replaced since the fit: the fit did not see its edges."""
    rows = lookup.find_rows(fitted.ids, names)
    if current is not fitted:
        rows[(fitted._take(rows.clip(min=0)).vectors != current.select(names).vectors).any(axis=1)] = -1
    return rows
