"""A run's nodes of every type, placed by their edges to the nodes that have vectors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.compute as pc
import torch
from scipy import sparse

from gpu_embed.data.graphs import CENTER, Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import EdgeType
from gpu_embed.data.relations import Hop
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
    """Most often the targets of `graph` are the nodes of `current`, but either may have some that the other lacks."""

    graph: Graph
    current: Vectors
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

    def type_of(self, names: Ids, among: list[str] | None = None) -> str:
        """The type that holds all the names: by default any with vectors, where the target wins in a typed graph."""
        kinds = among or [kind for kind in self.graph.nodes if kind == self.target or self.graph.hops(kind)]
        if len(kinds) == 1 or not len(names):
            return self.target
        searched = {kind: [self.graph.nodes[kind]] for kind in kinds}
        searched[self.target] += filter(None, [self.current.ids, self.current.titles])
        holds = {
            kind: np.any([lookup.find_rows(ids, names) >= 0 for ids in each], axis=0) for kind, each in searched.items()
        }
        if (unknown := ~np.any(list(holds.values()), axis=0)).any():
            raise lookup.unknown_id(names[unknown][0], chain(*searched.values()))
        fitting = [kind for kind, held in holds.items() if held.all()]
        if not fitting:
            raise InputError("These ids are of different types. Give one type at a time.")
        if self.target in fitting:
            fitting = [kind for kind in fitting if kind not in self.same_nodes(self.target, numbers=True)]
        if len(fitting) == 1:
            return fitting[0]
        several = f"{names[0]!r} is a node of several types: {', '.join(fitting)}."
        if among or not (self.typed and self.target in fitting):
            raise InputError(f"{several} Choose one with `type`.")
        notice(f"{several} It is taken as {self.target}; choose another with `type`.")
        return self.target

    def own_ids(self, kind: str, names: Ids) -> Ids:
        """The ids of the nodes of a type that have these ids or titles."""
        if kind != self.target:
            return self.graph.nodes[kind][lookup.require_rows(self.graph.nodes[kind], None, names)]
        plain = lookup.find_rows(self.graph.ids, names) >= 0
        others = lookup.require_rows(self.current.ids, self.current.titles, names[~plain])
        return Ids.chain(names[plain], self.current.ids[others])

    def same_nodes(self, kind: str, numbers: bool = False) -> list[str]:
        """For a star's centres, the types of attribute that are centres too, as cited papers are.

        Ids that are all digits match by chance, and count only with `numbers`.
        """
        if self.typed or kind != self.target:
            return []
        kinds = dict.fromkeys(each.target for each in self.graph.relations)
        return [name for name in kinds if self._are_targets(self.graph.nodes[name], numbers)]

    def citing(self, ids: Ids) -> Ids:
        """In the codes of a table, the features COLUMN=ID by which its rows cite these."""
        features, found = self.graph.features.get(self.target), [Ids([])]
        names = features.names if features else Ids([])
        columns, values = pc.extract_regex(names.array, "(?s)(?P<column>.*?)=(?P<value>.*)").flatten()
        for column in pc.unique(columns.filter(pc.is_in(values, ids.array))).drop_null():
            own = np.flatnonzero(pc.equal(columns, column).fill_null(False))
            if self._are_targets(cited := Ids(values.take(own))):
                found.append(names[own][ids.rows(cited) >= 0])
        return Ids.chain(*found)

    def _are_targets(self, ids: Ids, numbers: bool = False) -> bool:
        alike = len(ids) > 0 and lookup.member_mask(ids, self.graph.ids).mean() >= _SAME_NODES
        return bool(alike and (numbers or not pc.all(pc.utf8_is_digit(ids.array)).as_py()))

    @cached_property
    def placed(self) -> Vectors:
        """A row for each target of the graph, without evidence for one that has no vector."""
        if self.graph.ids == self.current.ids:
            return self.current
        rows = self.current.ids.rows(self.graph.ids)
        placed = self.current._take(rows.clip(0))
        np.moveaxis(placed._data, placed._row_axis, 0)[rows < 0] = 0
        placed.ids, placed.evidence = self.graph.ids, placed.evidence & (rows >= 0)
        return placed

    def vectors(self, kind: str) -> Vectors:
        """A node of another type lies at the mean of the directions of its neighbours that are nearer the target."""
        if kind == self.target:
            return self.current
        if kind not in self._made:
            ids = self.graph.nodes[kind]
            sums = np.zeros((len(ids), self.current.dim), np.float32)
            for hop in towards(self.graph, kind, self.target):
                values = (self.placed if hop.target == self.target else self.vectors(hop.target)).vectors
                sums += links(hop) @ torch.nn.functional.normalize(torch.from_numpy(values).float()).numpy()
            means, linked = sums / self.counts(kind).clip(1)[:, None], np.asarray(sums.any(axis=1))
            self._made[kind] = self.current._lend_origin(Embedding(ids, means, evidence=linked))
        return self._made[kind]

    def counts(self, kind: str) -> np.ndarray:
        """Each node's edges: all of a target node's, and those of another that its vector is the mean over."""
        hops = self.graph.hops(kind) if kind == self.target else towards(self.graph, kind, self.target)
        return sum((np.diff(hop.matrix.indptr) for hop in hops), np.zeros(len(self.graph.nodes[kind]), np.int64))

    def similar(self, names: Ids, k: int, source: str, to: str, **search: Any) -> "pd.DataFrame":
        found = self.vectors(to)._neighbours(self.vectors(source).select(names), k, source == to, **search)
        if source == to == self.target and (types := edge_types(self.graph)):
            rows = (lookup.find_rows(self.graph.ids, Ids(found[column])) for column in ("query", "id"))
            found["shared"] = _shared(next(rows), next(rows), types)
        return found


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
    """Without the weights."""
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
