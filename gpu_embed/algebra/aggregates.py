"""The count, sum, mean, least and largest of the rows at a meta-path's end, as of a time and within a window.

Each start node's rows lie together, oldest first, so a window is two positions and its sum two look-ups. Running sums
are whole numbers: with floats, the rounding of one node's later rows would show in the next node's earlier sums.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from gpu_embed.algebra.dense import upload

TICKS = 86_400_000  # in a day
_FAR = 2**60  # ticks: before and after every date
_STEPS, _MOST_STEPS = 2.0**22, 2.0**34  # in a column's usual size, and in one value; 2^29 of those fit in a sum
PIECE = 2**25  # numbers that are summed at a time


def ticks(days: np.ndarray) -> np.ndarray:
    """int64 milliseconds, so that a time less a window is exact. -inf is always known, and inf or NaN never."""
    return np.rint(np.where(np.isnan(days), np.inf, days * TICKS).clip(-_FAR, _FAR)).astype(np.int64)


@dataclass(frozen=True)
class Spans:
    """Positions in some `Timelines`, each (queries,): from `first` up to but not including `end`."""

    first: Tensor
    end: Tensor

    @property
    def count(self) -> Tensor:
        return self.end - self.first

    def last(self, count: int) -> "Spans":
        return Spans(torch.maximum(self.first, self.end - count), self.end)

    def earliest(self) -> "Spans":
        return Spans(self.first, torch.minimum(self.end, self.first + 1))


class Timelines:
    """For each start node, the rows that it reaches. Rows of one moment keep their order."""

    def __init__(self, owners: np.ndarray, rows: np.ndarray, times: np.ndarray, device: torch.device) -> None:
        """The start node `owners[i]` reaches `rows[i]`, and that is known from the day `times[i]`."""
        self._size, self._longest = max(len(rows), 1), int(np.bincount(owners).max(initial=0))
        if not len(rows):  # one row of no node, so that every look-up has somewhere to land
            owners, rows, times = np.array([-2]), np.array([0]), np.array([-np.inf])
        self._moments, by_time = upload(ticks(times), device).sort(stable=True)
        grouped, places = upload(owners, device)[by_time].sort(stable=True)
        self._keys = grouped.long().mul_(self._size).add_(places)  # ascending: by node, and then by time
        self.rows = upload(rows, device)[by_time[places]]

    def spans(self, nodes: Tensor, until: Tensor | None = None, after: Tensor | None = None) -> Spans:
        """The rows of `nodes` that are known by the ticks `until`, and later than `after`. The node -1 has none."""
        base = nodes.long() * self._size

        def position(moment: Tensor | None, otherwise: int) -> Tensor:
            earlier = otherwise if moment is None else torch.searchsorted(self._moments, moment, right=True)
            return torch.searchsorted(self._keys, base + earlier)

        return Spans(position(after, 0), position(until, self._size))

    def latest(self, spans: Spans) -> Tensor:
        """(queries,): the last row of each span, or -1."""
        return torch.where(spans.count > 0, self.rows[(spans.end - 1).clamp_min_(0)], -1)

    def moments(self, positions: Tensor) -> Tensor:
        """The ticks of the rows at these positions."""
        return self._moments[self._keys[positions.clamp(0, self._size - 1)] % self._size]

    def sums(self, values: Tensor, spans: Spans, sizes: Tensor | None = None) -> Tensor:
        """(end nodes, columns) -> (queries, columns). NaN is a blank, and truth values count as 0 and 1.

        `sizes` (columns,) is how large each column's values usually get. A value is rounded to seven digits of that,
        and cut off at 4,096 times it. By default none is cut off, and the largest keeps ten digits.
        """
        if values.dtype == torch.bool:
            return self._totals(values, spans, lambda piece, _: piece).float()
        sizes = pad(values.nan_to_num().abs(), (0, 0, 0, 1)).amax(0) / 1024 if sizes is None else sizes
        step = (sizes.clamp(1e-30, 1e38).log2().ceil() - np.log2(_STEPS)).exp2()  # a power of two keeps whole numbers

        def whole(piece: Tensor, columns: slice) -> Tensor:
            return piece.div_(step[columns, None]).nan_to_num_().clamp_(-_MOST_STEPS, _MOST_STEPS).round_()

        return self._totals(values, spans, whole).float().mul_(step).nan_to_num_()

    def means(self, values: Tensor, spans: Spans, sizes: Tensor | None = None) -> Tensor:
        """Like `sums`. NaN where a span has only blanks."""
        filled = spans.count[:, None] if values.dtype == torch.bool else self.sums(~values.isnan(), spans)
        return self.sums(values, spans, sizes).div_(filled)

    def least(self, values: Tensor, spans: Spans) -> Tensor:
        return self.largest(-values, spans).neg_()

    def largest(self, values: Tensor, spans: Spans) -> Tensor:
        """NaN where a span has only blanks. Any span is two overlapping runs whose length is a power of two."""
        count, found = spans.count, []
        for table, _ in self._pieces(values):
            best = table.new_full((len(table), len(count)), torch.nan)
            for length in (2**level for level in range(self._longest.bit_length())):
                ends = (table[:, each.clamp(0, table.shape[1] - 1)] for each in (spans.first, spans.end - length))
                best = torch.where(count >= length, torch.fmax(*ends), best)
                table = torch.fmax(table[:, :-length], table[:, length:])
            found.append(best)
        return torch.cat(found).T

    def _totals(self, values: Tensor, spans: Spans, whole: Callable[[Tensor, slice], Tensor]) -> Tensor:
        found = []
        for piece, columns in self._pieces(values):
            # One scan over all columns fills a GPU. What runs over from a column, or overflows, cancels.
            running = pad(whole(piece, columns), (1, 0)).long()
            running.view(-1).cumsum_(0)
            found.append(running[:, spans.end].sub_(running[:, spans.first]))
        return torch.cat(found).T

    def _pieces(self, values: Tensor) -> Iterator[tuple[Tensor, slice]]:
        """A copy (some columns, positions) of the rows' values."""
        values = values if len(values) else values.new_zeros(1, values.shape[1])
        width = max(1, PIECE // self._size)
        for columns in (slice(first, first + width) for first in range(0, max(values.shape[1], 1), width)):
            yield values[:, columns].index_select(0, self.rows).T.contiguous(), columns
