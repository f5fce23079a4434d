"""The one rule for which labels may test a model of which others: for the reward, the predictor and every score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from gpu_embed.data.clock import Clock, target_times
from gpu_embed.data.contents import Cells
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork
from gpu_embed.data.tfidf import column_counts
from gpu_embed.errors import InputError

_UNLIKELY, _MOST_COPIES = 0.25, 30  # equal rows that chance would give, and the most that are copies
_MISLABELLED = 0.2  # of the copies may have another label
_LOOKED_AT = 64  # dense columns
_PERIODS = 0.6, 0.73, 0.86, 1.0  # of dated folds, as quantiles of time
Fold = tuple[np.ndarray, np.ndarray]  # masks of the nodes to learn from, and of those to test on


@dataclass(frozen=True, eq=False)
class Split:
    """Copies of a row stay on one side. With times, a test's nodes come after all the labels that it learns from."""

    ids: Ids
    cells: tuple[Cells, ...] = ()  # each (ids, columns): the nodes' own edges and features
    times: np.ndarray | None = None  # in days
    gap: float = 0.0  # days after a node's time, until its label is known

    @classmethod
    def of(cls, data: Graph | StarNetwork) -> Self:
        data = data if isinstance(data, Graph) else data._as_graph()
        target = data.choose_target()
        parts = *data.hops(target), data.features.get(target), data.numbers.get(target)
        times = target_times(data) if Clock.of(data) else data.times.get(target)
        return cls(data.ids, tuple(each.matrix for each in parts if each), times, data.horizon or 0.0)

    def is_dated(self, ids: Ids) -> bool:
        return self.times is not None and len(np.unique(self.moments(ids))) > 1

    def moments(self, ids: Ids) -> np.ndarray:
        """Their times. A node that has none was always known."""
        assert self.times is not None
        return np.nan_to_num(np.append(self.times, np.nan)[self._rows(ids)], nan=-1e18)

    def originals(self, labels: Labels) -> np.ndarray:
        """For each labelled node, the position of the first of its copies.

        Equal rows are no copies where chance explains them, as with a few categories, or where their labels differ.
        """
        rows, own = self._rows(labels.ids), np.arange(len(labels))
        keys = np.where(rows >= 0, row_keys(self.cells, rows), own.astype(np.uint64))
        _, first, kinds, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        if len(first) == len(labels):
            return own
        chance = len(first) * np.exp(sum(_log_chances(each) for each in _taken(self.cells, rows)))
        originals = np.where((chance < _UNLIKELY) & (sizes[kinds] <= _MOST_COPIES), first[kinds], own)
        said = row_keys([labels.matrix], own)
        return originals if np.sum(said != said[originals]) <= _MISLABELLED * np.sum(originals != own) else own

    def divide(self, labels: Labels, share: float, seed: int = 0, *, hold: bool = False) -> tuple[Labels, Labels]:
        """`share` of the labels to learn from, and the others to test on. With `hold`, the share is the test's."""
        if self.is_dated(labels.ids):
            train, test = self.later(labels.ids, 1 - share if hold else share)
        else:
            drawn, groups = labels.split(share, seed)[0], self.originals(labels)
            test = (drawn.ids.rows(labels.ids) >= 0)[groups] == hold
            train = ~test
        return labels.take(train), labels.take(test)

    def folds(
        self, labels: Labels, originals: np.ndarray, testable: np.ndarray, most: int, enough: int, seed: int
    ) -> list[Fold]:
        """Folds that each test at most `most` labels, until together they test `enough`.

        Each class is dealt out evenly, so that a class of two labels is still learnt while one of them is tested.
        """
        random = np.random.default_rng(seed)
        if self.is_dated(labels.ids):
            draws = random.random(len(labels))
            periods = [self.later(labels.ids, *ends) for ends in pairwise(_PERIODS)]
            return [(train, test & (draws * test.sum() < most)) for train, test in periods if test.any()]
        rows = random.permutation(np.flatnonzero(testable))
        rows = rows[np.sort(np.unique(originals[rows], return_index=True)[1])]
        if not originals.any():  # all are copies of one
            originals, rows = np.arange(len(labels)), np.flatnonzero(testable)
        rows = rows[np.argsort(labels.matrix.indices[labels.matrix.indptr[rows]], kind="stable")]
        count = math.ceil(len(rows) / most)
        piles = [rows[first::count] for first in range(min(count, math.ceil(enough * count / len(rows))))]
        return [(~np.isin(originals, originals[pile]), np.isin(np.arange(len(labels)), pile)) for pile in piles]

    def later(self, ids: Ids, start: float, end: float = 1.0) -> Fold:
        """The nodes between two quantiles of time, and those whose labels are known before. No moment is cut in two."""
        times = self.moments(ids)
        testable = times[(times > times.min()) & (times >= times.min() + self.gap)]
        if not len(testable):
            raise InputError(
                f"No label can be tested: each comes before another is known, with a `horizon` of {self.gap:g} days. "
                "The labelled rows must span more time than that."
            )
        first, last = np.quantile(times, [start, end], method="higher").clip(testable.min())
        return (times < first) & (times + self.gap <= first), (times >= first) & ((times < last) | (end == 1))

    def _rows(self, ids: Ids) -> np.ndarray:
        return np.arange(len(ids)) if ids == self.ids else self.ids.rows(ids)


def row_keys(cells: Sequence[Cells], rows: np.ndarray) -> np.ndarray:
    """(rows,) uint64, equal for equal rows, also after the matrices have gained columns."""
    draws = [(each, np.random.default_rng(0).random(each.shape[1])) for each in _taken(cells, rows)]
    # A dense product's rounding may depend on the row's place.
    sums = [each @ own if sparse.issparse(each) else (each * own).sum(axis=1) for each, own in draws]
    return pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate([0 * rows, *sums]))), index=False).to_numpy()


def _taken(cells: Sequence[Cells], rows: np.ndarray) -> list[Cells]:
    return [each[rows] if sparse.issparse(each) else np.nan_to_num(each[rows, :_LOOKED_AT]) for each in cells]


def _log_chances(cells: Cells) -> np.ndarray:
    """(rows,): of drawing each row's values, each from its own column."""
    if isinstance(cells, np.ndarray):
        codes = (pd.factorize(each)[0] for each in cells.T)
        return sum((np.log(np.bincount(each) / len(cells))[each] for each in codes), np.zeros(len(cells)))
    return cells.astype(bool) @ np.log(column_counts(cells).clip(1) / cells.shape[0])
