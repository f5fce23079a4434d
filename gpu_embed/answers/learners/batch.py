"""What the learners share. Each trains all its folds and candidates as one batch, on a plain matrix."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.transfer import upload
from gpu_embed.tasks.task import Task

State = dict[str, Tensor]


class Targets(NamedTuple):
    """A (rows, outputs) matrix on the device, which with many classes would not fit there as a dense one."""

    places: Tensor  # (rows, the most entries of a row)
    values: Tensor  # the same shape, padded with zeros
    outputs: int

    @classmethod
    def of(cls, matrix: sparse.csr_array, device: torch.device) -> Self:
        counts = np.diff(matrix.indptr)
        filled = np.arange(counts.max(initial=1)) < counts[:, None]
        places, values = np.zeros(filled.shape, np.int64), np.zeros(filled.shape, np.float32)
        places[filled], values[filled] = matrix.indices, matrix.data
        return cls(upload(places, device), upload(values, device), matrix.shape[1])

    def dense(self, rows: Tensor | slice = slice(None)) -> Tensor:
        """Positions (..., rows) -> (..., outputs, rows)."""
        places, values = self.places[rows].mT, self.values[rows].mT
        return values.new_zeros(*values.shape[:-2], self.outputs, values.shape[-1]).scatter_add_(-2, places, values)


class Reads(NamedTuple):
    """The positions of the columns that a candidate may read. No two candidates of a batch share a sparse one."""

    dense: np.ndarray
    sparse: np.ndarray = np.empty(0, int)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Every fold but the last holds some rows out. The last learns from all, and gives the models that answer."""

    dense: Tensor  # (folds, rows, d), centred. A column that is made from labels differs between the folds
    columns: sparse.csr_array  # (rows, m)
    targets: sparse.csr_array  # (rows, outputs), float32
    learns: np.ndarray  # (folds, rows) bool
    tests: np.ndarray  # the same shape
    task: Task
    seed: int
    backend: Backend

    @cached_property
    def held(self) -> tuple[Tensor, Tensor]:
        """The fold and the row of each held-out label, fold by fold."""
        folds, rows = self.tests.nonzero()
        return upload(folds, self.dense.device), upload(rows, self.dense.device)

    @cached_property
    def on_device(self) -> Targets:
        return Targets.of(self.targets, self.dense.device)

    @cached_property
    def truth(self) -> Tensor:
        """(outputs, held)."""
        return self.on_device.dense(self.held[1])

    def narrowed(self, candidates: Sequence[Reads]) -> tuple[Tensor, Tensor]:
        """The dense columns that any of them reads, and a mask (candidates, those columns) of each one's."""
        used = np.unique(np.concatenate([each.dense for each in candidates]))
        masks = np.array([np.isin(used, each.dense) for each in candidates], np.float32)
        return upload(used, self.dense.device), upload(masks, self.dense.device)


class Stage(NamedTuple):
    scores: Tensor  # (candidates, outputs, held)
    model: Callable[[int], State]  # a candidate's, of the last fold


@dataclass(frozen=True)
class Learner:
    """`stages` yields ever closer fits, so that held-out labels can tell where to stop."""

    key: str  # by which a run stores it
    name: str
    stages: Callable[[TrainingSet, Sequence[Reads]], Iterator[Stage]]
    scores: Callable[[State, Tensor], Tensor]  # dense rows (rows, d) -> (outputs, rows)
