"""What the learners share: their input, their state, and the way that they are called."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.kernels.backend import Backend
from gpu_embed.tasks.task import Task

State = dict[str, Tensor]


@dataclass(frozen=True, eq=False)
class Batch:
    dense: Tensor  # (rows, d), centred, on the back end's device
    columns: sparse.csr_array | None  # (rows, m)
    backend: Backend


@dataclass(frozen=True, eq=False)
class TrainingSet:
    batch: Batch
    targets: sparse.csr_array  # (rows, outputs), float32
    task: Task
    seed: int


@dataclass(frozen=True)
class Learner:
    """`stages` yields ever closer fits, so that held-out labels can tell where to stop."""

    name: str
    stages: Callable[[TrainingSet], Iterator[State]]
    scores: Callable[[State, Batch], Tensor]


def dense_on(matrix: sparse.csr_array, device: torch.device) -> Tensor:
    return torch.from_numpy(matrix.toarray()).to(device)
