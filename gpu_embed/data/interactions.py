"""A log of who had what: users and items, each with ids of their own."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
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
HIDDEN_PARTS = 5  # one in this many events is hidden
_LATELY = 20  # a pair counts half once a twentieth of the log's pairs have come after it


def as_events(users: np.ndarray, items: np.ndarray, weights: np.ndarray, times: np.ndarray | None) -> Records:
    """A log's rows. `users` and `items` are positions. A weight is NaN where blank, and below 0 for a dislike."""
    joins = {USER: Join(USER, users.astype(np.int32, copy=False)), ITEM: Join(ITEM, items.astype(np.int32, copy=False))}
    return Records(joins, numbers=Features(weights[:, None].astype(np.float64), Ids(["weight"])), times=times)


def weights_of(events: Records) -> np.ndarray:
    assert events.numbers
    return events.numbers.dense()[:, 0]


def spans(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The positions from each start up to its end, one span after another."""
    lengths = ends - starts
    return np.arange(lengths.sum()) + (ends - lengths.cumsum()).repeat(lengths)


def _from_keys(keys: np.ndarray, values: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """The keys are row × columns + column, in rising order."""
    starts = keys.searchsorted(np.arange(shape[0] + 1) * shape[1]).astype(np.int32)
    return sparse.csr_array((values.astype(np.float32), (keys % max(shape[1], 1)).astype(np.int32), starts), shape)


@dataclass(frozen=True, eq=False)
class Interactions(FromFiles):
    """A log's events, and the pairs of a user and an item of interest to them that the events add up to.

    An item that only a table of items names has no pair.
    """

    users: Ids
    items: Ids
    matrix: sparse.csr_array  # (users, items), positive float32 weights, sorted, no repeats
    times: np.ndarray | None = None  # float64, of each entry of `matrix`; only their order counts
    attributes: dict[str, EdgeType] = field(default_factory=dict)  # with a row for each item
    titles: Ids | None = None  # of the items
    recipe: dict[str, Any] | None = None  # how the table of items was read, and under LOG how the log was
    name: str = ""
    events: Records | None = None  # the rows that `matrix` sums, sorted by user and item; None is one for each pair
    passed: sparse.csr_array | None = None  # (users, items): the pairs that were had, and are no interest

    @classmethod
    def from_graph(cls, graph: Graph) -> Self:
        """The log that `graph` gave."""
        users, items = graph.nodes[USER], graph.nodes[ITEM]
        attributes = {each.name: EdgeType(graph.nodes[each.target], each.matrix) for each in graph.relations}
        about = attributes, graph.titles, graph.recipe, graph.name
        empty = cls(users, items, sparse.csr_array((len(users), len(items))), None, *about, inputs=graph.inputs)
        return empty.with_events(graph.records[LOG])

    def with_events(self, events: Records) -> Self:
        """With these events in place of its own. A pair gets the sum of their weights, and the latest of their times.

        A pair whose sum is 0 or less is `passed`. One whose weights are all blank gets the median of the others.
        """
        shape = len(self.users), len(self.items)
        keys = events.joins[USER].nodes.astype(np.int64) * shape[1] + events.joins[ITEM].nodes
        if (keys[1:] < keys[:-1]).any():
            order = keys.argsort(kind="stable")
            events, keys = events.take(order), keys[order]
        firsts, given = np.flatnonzero(np.diff(keys, prepend=-1)), weights_of(events)
        keys, blank = keys[firsts], np.isnan(given)
        sums = np.add.reduceat(np.where(blank, 0, given), firsts)
        if blank.any():
            sums[np.logical_and.reduceat(blank, firsts)] = np.median(sums[sums > 0]) if (sums > 0).any() else 1
        liked, times = sums > 0, events.times
        if times is not None:
            times = np.maximum.reduceat(np.where(given <= 0, -np.inf, times), firsts)[liked]
        matrix = _from_keys(keys[liked], sums[liked].clip(1 / _LARGEST, _LARGEST), shape)
        passed = None if liked.all() else _from_keys(keys[~liked], np.ones((~liked).sum()), shape)
        plain = matrix.nnz == len(events) and np.array_equal(matrix.data, given)
        return replace(self, matrix=matrix, times=times, events=None if plain else events, passed=passed)

    @property
    def rows(self) -> Records:
        """The events, sorted by user and item."""
        return self.events or as_events(self.owners, self.matrix.indices, self.matrix.data, self.times)

    @property
    def reading(self) -> dict[str, Any]:
        """The `names` of its columns by role, the `usual` ones in order, and the form of its `dates`, if it had any."""
        return (self.recipe or {}).get(LOG, {})

    @property
    def event_times(self) -> np.ndarray | None:
        return self.events.times if self.events else self.times

    @cached_property
    def graph(self) -> Graph:
        """What a run stores: a record for each row of the log, and a relation for each type of attribute."""
        nodes, relations = {USER: self.users, ITEM: self.items}, []
        for kind, edges in self.attributes.items():
            relations.append(Relation(kind, ITEM, kind + "_" * (kind in (USER, ITEM)), edges.matrix))
            nodes[relations[-1].target] = edges.ids
        about: dict[str, Any] = {name: getattr(self, name) for name in ("titles", "recipe", "name", "inputs")}
        return Graph(nodes, tuple(relations), target=ITEM, records={LOG: self.rows}, **about)

    def _as_graph(self) -> Graph:
        return self.graph

    @property
    def ids(self) -> Ids:
        """The nodes whose vectors are a run's `embedding`."""
        return self.items

    @property
    def edge_count(self) -> int:
        return self.matrix.nnz

    @cached_property
    def lengths(self) -> np.ndarray:
        """(users,): how many items each had."""
        return self.matrix.indptr[1:] - self.matrix.indptr[:-1]

    @cached_property
    def owners(self) -> np.ndarray:
        """(pairs,): the user of each."""
        return np.arange(len(self.lengths), dtype=np.int32).repeat(self.lengths)

    @cached_property
    def popularity(self) -> np.ndarray:
        """(items,): how many users had each."""
        return np.bincount(self.matrix.indices, minlength=len(self.items))

    @cached_property
    def lately(self) -> np.ndarray:
        """(items,): like `popularity`, but where there are times, a pair counts less the more pairs came after it."""
        if self.times is None:
            return self.popularity.astype(np.float64)
        order = self.times.argsort()
        ends = np.flatnonzero(np.diff(self.times[order], append=np.inf)) + 1  # of each moment
        faded = np.exp2(_LATELY * (ends / max(self.edge_count, 1) - 1)).repeat(np.diff(ends, prepend=0))
        return np.bincount(self.matrix.indices[order], faded, len(self.items))

    @cached_property
    def later(self) -> np.ndarray:
        """(pairs,): how many items the user of each had after it. It needs times."""
        assert self.times is not None
        order, owners, later = (
            np.lexsort((-self.times, self.owners)),
            self.owners,
            np.empty(self.edge_count, np.float32),
        )
        times, firsts = self.times[order], np.arange(self.edge_count)
        firsts[1:] *= (times[1:] != times[:-1]) | (owners[1:] != owners[:-1])
        later[order] = np.maximum.accumulate(firsts) - self.matrix.indptr[owners]
        return later

    @cached_property
    def visits(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Each time that a user had an item of interest: its entry of `matrix`, and its time. A moment counts once."""
        if not self.events:
            return np.arange(self.edge_count), self.times
        users, items = (self.events.joins[side].nodes for side in (USER, ITEM))
        keys = self.owners.astype(np.int64) * len(self.items) + self.matrix.indices
        wanted = users.astype(np.int64) * len(self.items) + items
        entries = keys.searchsorted(wanted)
        counted = (np.append(keys, -1)[entries] == wanted) & ~(weights_of(self.events) <= 0)
        if self.events.times is None:
            return entries[counted], None
        distinct = pd.DataFrame({"entry": entries[counted], "time": self.events.times[counted]}).drop_duplicates()
        return distinct["entry"].to_numpy(), distinct["time"].to_numpy()

    @property
    def counts(self) -> sparse.csr_array:
        """Like `matrix`, with each pair's number of `visits`."""
        counts = np.bincount(self.visits[0], minlength=self.edge_count).astype(np.float32)
        return sparse.csr_array((counts, self.matrix.indices, self.matrix.indptr), self.matrix.shape)

    @property
    def repeated(self) -> float:
        """The share of the `visits` that repeat a pair."""
        return 1 - self.edge_count / len(self.visits[0]) if self.events and self.edge_count else 0.0

    def barred(self, again: bool) -> sparse.csr_array:
        """(users, items): an entry for each item that a user is not to be given."""
        if again:
            return sparse.csr_array(self.matrix.shape, dtype=np.float32) if self.passed is None else self.passed
        return self.matrix if self.passed is None else self.matrix + self.passed

    def __repr__(self) -> str:
        return f"Interactions({len(self.users):,} users, {len(self.items):,} items, {self.edge_count:,} pairs)"

    def pairs(self) -> Any:
        """Return a DataFrame with the columns user, item and weight, and time if there are times.

        >>> log.pairs().to_csv("pairs.csv", index=False)
        """
        ends = {"user": self.users[self.owners].array, "item": self.items[self.matrix.indices].array}
        times = {} if self.times is None else {"time": self.times}
        return pa.table(ends | {"weight": self.matrix.data} | times).to_pandas()

    def of_users(self, rows: np.ndarray, names: Ids | None = None) -> Self:
        """Some of the users, by position, with all the items. At -1 stands one without events, whom `names` names."""
        known, events = rows >= 0, self.events

        def taken(starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            firsts, ends, own = starts[rows] * known, starts[rows + 1] * known, np.zeros(len(rows) + 1, np.int32)
            own[1:] = (ends - firsts).cumsum()
            return spans(firsts, ends), own

        def own(whole: sparse.csr_array, entries: np.ndarray, starts: np.ndarray) -> sparse.csr_array:
            return sparse.csr_array((whole.data[entries], whole.indices[entries], starts), (len(rows), whole.shape[1]))

        if events:
            entries, starts = taken(self.event_starts)
            events, owners = events.take(entries), np.repeat(np.arange(len(rows), dtype=np.int32), np.diff(starts))
            events = replace(events, joins=events.joins | {USER: Join(USER, owners)})
        pairs = taken(self.matrix.indptr)
        return replace(
            self,
            users=self.users[rows] if names is None else names,
            matrix=own(self.matrix, *pairs),
            times=None if self.times is None else self.times[pairs[0]],
            events=events,
            passed=None if self.passed is None else own(self.passed, *taken(self.passed.indptr)),
        )

    @cached_property
    def event_starts(self) -> np.ndarray:
        """(users + 1,): where the `rows` of each begin."""
        if not self.events:
            return self.matrix.indptr
        return self.events.joins[USER].nodes.searchsorted(np.arange(len(self.users) + 1, dtype=np.int32))

    def only(self, kept: np.ndarray) -> Self:
        """With the `rows` that a mask keeps."""
        if self.events:
            return self.with_events(self.events.take(kept))
        whole = self.matrix
        starts = np.r_[0, kept.cumsum()][whole.indptr].astype(whole.indptr.dtype)
        matrix = sparse.csr_array((whole.data[kept], whole.indices[kept], starts), whole.shape)
        return replace(self, matrix=matrix, times=None if self.times is None else self.times[kept])

    def split(
        self, seed: Any, *, by_time: bool, users: np.ndarray | None = None, again: bool = False
    ) -> tuple[Self, Self]:
        """What remains, and what is hidden: about a fifth of the events of each of `users`, the latest or any.

        The events of one moment stay together. Without times those of one pair do, unless items may come `again`.
        A user with a single moment, or with fewer than three events, hides none.
        """
        rows = self.rows
        owners = rows.joins[USER].nodes
        entries = np.arange(len(owners)) if users is None else np.flatnonzero(np.isin(owners, users))
        owners, keys = owners[entries], np.random.default_rng(seed).random(len(entries))
        if by_time and rows.times is not None:
            keys = -rows.times[entries]
        elif rows.times is not None or (self.events and not again):
            shared = rows.joins[ITEM].nodes if rows.times is None else rows.times
            keys = pd.Series(keys).groupby([owners, shared[entries]], sort=False).transform("first").to_numpy()
        order = np.lexsort((keys, owners))
        firsts = np.flatnonzero((np.diff(owners, prepend=-1) != 0) | (np.diff(keys[order], prepend=np.nan) != 0))
        sizes, own = np.diff(firsts, append=len(order)), owners[firsts]
        before, counts = firsts - owners.searchsorted(own), np.bincount(owners)[own]
        due = np.round(counts / HIDDEN_PARTS)
        chosen = (due > 0) & (before + sizes < counts) & ((before == 0) | (before + sizes / 2 <= due))
        hidden = np.zeros(len(rows), bool)
        hidden[entries[order]] = chosen.repeat(sizes)
        return self.only(~hidden), self.only(hidden)

    def cut(self, time: float) -> tuple[Self, Self]:
        """The events before a time, and the others."""
        times = self.event_times
        assert times is not None
        return self.only(times < time), self.only(times >= time)

    def digest(self) -> str:
        times = [] if self.times is None else [self.times]
        attributes = [part for edges in self.attributes.values() for part in (edges.ids, edges.matrix)]
        passed = [] if self.passed is None else [self.passed]
        return checksum(self.users, self.items, self.matrix, *passed, *times, Ids(self.attributes), *attributes)
