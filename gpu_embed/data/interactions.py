"""A log of who had what: users and items, each with ids of their own."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids, checksum
from gpu_embed.data.inputs import FromFiles
from gpu_embed.data.networks import EdgeType
from gpu_embed.data.records import Join, Records
from gpu_embed.data.relations import Relation

USER, ITEM, LOG = "user", "item", "log"  # in a log's graph: the two node types, and the name of its records
_LARGEST = 1e38  # of a pair's weight; float32 ends just above it
HIDDEN_PARTS = 5  # one in this many of a user's pairs is hidden


def as_events(users: np.ndarray, items: np.ndarray, weights: np.ndarray, times: np.ndarray | None) -> Records:
    """A log's rows. `users` and `items` are positions."""
    joins = {USER: Join(USER, users.astype(np.int32, copy=False)), ITEM: Join(ITEM, items.astype(np.int32, copy=False))}
    return Records(joins, numbers=Features(weights[:, None].astype(np.float64), Ids(["weight"])), times=times)


@dataclass(frozen=True, eq=False)
class Interactions(FromFiles):
    """Pairs of a user and an item. An item that only a table of items names has no pair."""

    users: Ids
    items: Ids
    matrix: sparse.csr_array  # (users, items), positive float32 weights, sorted, no repeats
    times: np.ndarray | None = None  # float64, of each entry of `matrix`; only their order within a user counts
    attributes: dict[str, EdgeType] = field(default_factory=dict)  # with a row for each item
    titles: Ids | None = None  # of the items
    recipe: dict[str, Any] | None = None  # how the table of items was read
    name: str = ""
    events: Records | None = None  # the rows that `matrix` sums, sorted by user and item; None is one for each pair

    @classmethod
    def from_graph(cls, graph: Graph) -> Self:
        """The log that `graph` gave. A pair gets the sum of its rows' weights, and the latest of their times."""
        users, items, events = graph.nodes[USER], graph.nodes[ITEM], graph.records[LOG]
        keys = events.joins[USER].nodes.astype(np.int64) * len(items) + events.joins[ITEM].nodes
        if (keys[1:] < keys[:-1]).any():
            order = keys.argsort(kind="stable")
            events, keys = events.take(order), keys[order]
        assert events.numbers
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        weights = np.add.reduceat(events.numbers.dense()[:, 0], firsts, dtype=np.float64).clip(1 / _LARGEST, _LARGEST)
        starts = keys[firsts].searchsorted(np.arange(len(users) + 1) * len(items)).astype(np.int32)
        entries = weights.astype(np.float32), events.joins[ITEM].nodes[firsts], starts
        matrix = sparse.csr_array(entries, (len(users), len(items)))
        times = None if events.times is None else np.maximum.reduceat(events.times, firsts)
        attributes = {each.name: EdgeType(graph.nodes[each.target], each.matrix) for each in graph.relations}
        about = graph.titles, graph.recipe, graph.name
        return cls(users, items, matrix, times, attributes, *about, events, inputs=graph.inputs)

    @cached_property
    def graph(self) -> Graph:
        """What a run stores: a record for each row of the log, and a relation for each type of attribute."""
        nodes, relations = {USER: self.users, ITEM: self.items}, []
        for kind, edges in self.attributes.items():
            relations.append(Relation(kind, ITEM, kind + "_" * (kind in (USER, ITEM)), edges.matrix))
            nodes[relations[-1].target] = edges.ids
        events = self.events or as_events(self.owners, self.matrix.indices, self.matrix.data, self.times)
        about: dict[str, Any] = {name: getattr(self, name) for name in ("titles", "recipe", "name", "inputs")}
        return Graph(nodes, tuple(relations), target=ITEM, records={LOG: events}, **about)

    def _as_graph(self) -> Graph:
        return self.graph

    @property
    def ids(self) -> Ids:
        """The nodes whose vectors are a run's `embedding`."""
        return self.items

    @property
    def edge_count(self) -> int:
        return self.matrix.nnz

    @property
    def lengths(self) -> np.ndarray:
        """(users,): how many items each had."""
        return np.diff(self.matrix.indptr)

    @property
    def owners(self) -> np.ndarray:
        """(pairs,): the user of each."""
        return np.repeat(np.arange(len(self.users), dtype=np.int32), self.lengths)

    @cached_property
    def popularity(self) -> np.ndarray:
        """(items,): how many users had each."""
        return np.bincount(self.matrix.indices, minlength=len(self.items))

    def __repr__(self) -> str:
        return f"Interactions({len(self.users):,} users, {len(self.items):,} items, {self.edge_count:,} pairs)"

    def pairs(self) -> Any:
        """Return a DataFrame with the columns user, item and weight, and time if there are times.

        >>> log.pairs().to_csv("pairs.csv", index=False)
        """
        ends = {"user": self.users[self.owners].array, "item": self.items[self.matrix.indices].array}
        times = {} if self.times is None else {"time": self.times}
        return pa.table(ends | {"weight": self.matrix.data} | times).to_pandas()

    def of_users(self, rows: np.ndarray) -> Self:
        """Some of the users, by position, with all the items."""
        matrix, times = self.matrix[rows], self.times
        if times is not None:
            shifts = np.repeat(self.matrix.indptr[rows] - matrix.indptr[:-1], np.diff(matrix.indptr))
            times = times[np.arange(matrix.nnz) + shifts]
        return replace(self, users=self.users[rows], matrix=matrix, times=times, events=None)

    def split(self, seed: Any, *, by_time: bool, users: np.ndarray | None = None) -> tuple[Self, Self]:
        """What remains, and what is hidden: a fifth of the pairs of each of `users`, the latest or any.

        The fifth is rounded, so a user with one or two pairs hides none.
        """
        owners = self.owners
        entries = np.arange(len(owners)) if users is None else np.flatnonzero(np.isin(owners, users))
        owners, keys = owners[entries], [np.random.default_rng(seed).random(len(entries))]
        if by_time and self.times is not None:
            keys.append(-self.times[entries])
        places = np.arange(len(entries)) - np.searchsorted(owners, owners)
        chosen = np.lexsort((*keys, owners))[places < np.round(self.lengths / HIDDEN_PARTS)[owners]]
        hidden = np.zeros(self.edge_count, bool)
        hidden[entries[chosen]] = True
        return self._only(~hidden), self._only(hidden)

    def _only(self, kept: np.ndarray) -> Self:
        whole = self.matrix
        starts = np.r_[0, kept.cumsum()][whole.indptr].astype(whole.indptr.dtype)
        matrix = sparse.csr_array((whole.data[kept], whole.indices[kept], starts), whole.shape)
        return replace(self, matrix=matrix, times=None if self.times is None else self.times[kept], events=None)

    def digest(self) -> str:
        times = [] if self.times is None else [self.times]
        attributes = [part for edges in self.attributes.values() for part in (edges.ids, edges.matrix)]
        return checksum(self.users, self.items, self.matrix, *times, Ids(self.attributes), *attributes)
