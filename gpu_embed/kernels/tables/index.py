"""What every back end's search of compressed rows takes and gives."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from gpu_embed.kernels.nearest import ENTRIES

TABLE_CELLS = 2**22  # in the tables of a batch of queries


def cell_bytes(cells: int) -> int:
    """That a cell's number takes, with the low byte first."""
    return 1 if cells <= ENTRIES else 2


class Index(NamedTuple):
    """On the host, in float32 where no other type is named."""

    codes: np.ndarray  # (rows, bytes) uint8; those after the books' are not read
    scales: np.ndarray  # (rows,)
    basis: Tensor  # (dim, width)
    wide: Tensor  # (cells + coarse books × 256, width); the cells are a multiple of 16
    fine: Tensor  # (books, 256, width / books)
    spreads: np.ndarray  # (cells,)
    reaches: np.ndarray  # (cells,)
    order: np.ndarray  # int32: the rows, cell by cell
    starts: np.ndarray  # (cells + 1,), of each cell in `order`

    @property
    def books(self) -> int:
        return (len(self.wide) - len(self.spreads)) // ENTRIES + len(self.fine)

    @property
    def batch(self) -> int:
        return max(8, TABLE_CELLS // (len(self.spreads) + self.books * ENTRIES))

    def most_rows(self, cells: int) -> int:
        """That so many cells hold."""
        return int(np.sort(np.diff(self.starts))[-cells:].sum())

    def bonuses(self, margin: float) -> np.ndarray:
        """The part of each cell's promise that no query changes. An empty cell promises nothing."""
        return np.where(self.starts[1:] > self.starts[:-1], self.reaches * self.spreads * margin, -np.inf)


class Probed(NamedTuple):
    keys: np.ndarray  # (queries, k); -inf where the cells held too few rows
    rows: np.ndarray  # (queries, k); -1 there
    promising: np.ndarray  # (queries,): the cells whose promise reaches the `needed`-th key, or all if there is none
