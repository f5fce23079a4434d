"""Which cells of compressed rows a query scans, and the measurement that sets the default."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.tables import Scanner, scanner
from gpu_embed.kernels.tables.index import Index

_WIDER = 3  # times as many cells in each further try
_WORTH_PROBING = 5  # cells for each that is probed, at least: a full scan takes that much less time for a row
_MISSED = 0.007  # of a full scan's answers, by the default number of cells alone
_DOUBTED = 0.005  # of those answers, that lie in a cell which promised less than the last of them


class Probing(NamedTuple):
    """A default search scans `probes` cells, and more for a query to which more promise a place among its answers."""

    probes: int
    margin: float = 0.5  # at which a cell's promise is seldom broken
    usual_margin: float = 0.5  # at which the promises rank the cells best, for a search that is given its `probes`


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows of an index under one metric, on one back end. `queries` are at unit length, or zero."""

    index: Index
    backend: Backend

    def __len__(self) -> int:
        return len(self.index.spreads)

    @cached_property
    def _scanner(self) -> Scanner:
        return scanner(self.index, self.backend)

    def best(
        self, queries: np.ndarray, k: int, needed: int, allowed: np.ndarray | None, probing: Probing, measured: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Keys and rows, (queries, k). If fewer are `needed`, the keys are rough and later rows may be -1 for none."""
        if not k or probing.probes * (_WORTH_PROBING if measured else 1) >= len(self):
            return self._scanner.scan(queries, k, allowed)
        margin = probing.margin if measured else probing.usual_margin
        keys, rows, promising = self._scanner.probe(queries, k, allowed, probing.probes, margin, needed, k > needed)
        if (again := promising > probing.probes if measured else rows[:, needed - 1] < 0).any():
            wider = probing._replace(probes=_WIDER * probing.probes)
            keys[again], rows[again] = self.best(queries[again], k, needed, allowed, wider, measured)
        return keys, rows

    def measure(self, queries: np.ndarray, keys: np.ndarray, cells: np.ndarray, kinds: list[int]) -> Probing:
        """From the `keys` and the `cells` (queries, k) of a full scan's answers.

        `kinds` are the places where another kind of query begins. The margin suits all, and the number the first.
        """
        index, asked = self.index, np.arange(len(queries))[:, None]
        nearness = queries @ (index.basis.numpy() @ index.wide[: len(self)].numpy().T)
        lacking = (keys[:, -1:] / index.reaches[cells] - nearness[asked, cells]) / index.spreads[cells]
        margin = max(0.0, *(float(np.quantile(part, 1 - _DOUBTED)) for part in np.split(lacking, kinds)))

        def turns(margin: float) -> np.ndarray:
            """At which the answers of the first kind of query are reached."""
            promises = index.reaches * nearness[: kinds[0]] + index.bonuses(margin)
            own = np.take_along_axis(promises, cells[: kinds[0]], axis=1)
            return (promises[:, None] >= own[:, :, None]).sum(axis=2)

        probes = int(np.quantile(turns(margin), 1 - _MISSED, method="higher"))
        usual = min((share * margin for share in (0.25, 0.5, 0.75, 1)), key=lambda each: np.log(turns(each)).mean())
        return Probing(probes if probes * _WORTH_PROBING < len(self) else len(self), margin, usual)
