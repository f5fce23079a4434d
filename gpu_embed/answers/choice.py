"""The candidates, and how held-out labels choose among them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.answers.blend import calibrate
from gpu_embed.answers.inputs import COLUMNS, COMMON, HOPS, NUMBERS, VECTORS, Blocks
from gpu_embed.answers.learners import Learner, State, TrainingSet
from gpu_embed.answers.linear import LINEAR, MOST_SCORES
from gpu_embed.answers.mlp import MLP
from gpu_embed.answers.trees import TREES
from gpu_embed.tasks.classes import CLASSES
from gpu_embed.tasks.task import Task

LEARNERS = {learner.name: learner for learner in (LINEAR, MLP, TREES)}
_FOLDS = 5
_ENOUGH_HELD_OUT = 2000  # labels; further folds would not move the choice or the calibration
_MOST_HELD_OUT, _MOST_HELD_SCORES = 8000, 2**20
_FOR_CURVES = 200  # labels, below which only lines are fitted
_WORTH_A_STAGE = 0.002  # of the held-out loss


@dataclass(frozen=True)
class Candidate:
    learner: Learner
    reads: tuple[str, ...]

    @property
    def name(self) -> str:
        *first, last = self.reads
        return f"{self.learner.name} on {', '.join(first)}{' and ' if first else ''}{last}"


def candidates(blocks: set[str], has_numbers: bool, task: Task, labelled: int, outputs: int) -> list[Candidate]:
    offered: list[tuple[Learner, tuple[str, ...]]] = [(LINEAR, (VECTORS,)), (LINEAR, (VECTORS, NUMBERS, HOPS))]
    if labelled * outputs <= MOST_SCORES:
        offered.append((LINEAR, (VECTORS, NUMBERS, COLUMNS) if has_numbers else (VECTORS, COLUMNS)))
    if labelled >= _FOR_CURVES:
        offered.append((MLP, (VECTORS, NUMBERS, HOPS)))
        if has_numbers:
            offered.append((MLP, (NUMBERS, HOPS)))
        if has_numbers and (task.name == "regression" or (task is CLASSES and outputs == 2)):
            offered.append((TREES, (HOPS, COMMON, NUMBERS)))
    found = (Candidate(learner, tuple(name for name in reads if name in blocks)) for learner, reads in offered)
    return list(dict.fromkeys(found))


def folds(first: np.ndarray, labelled: int, outputs: int) -> list[np.ndarray]:
    """The start of `first`, in pieces of at most a fifth of all labels: the rest then teach about as much as all."""
    most = int(np.clip(_MOST_HELD_SCORES // outputs, 300, _MOST_HELD_OUT))
    pieces = np.array_split(first, -(-len(first) // min(most, -(-labelled // _FOLDS))))
    return pieces[: -(-min(_ENOUGH_HELD_OUT, most // 2) // len(pieces[0]))]


@dataclass(frozen=True, eq=False)
class Training:
    """Labelled nodes' blocks, for any candidate to learn from."""

    blocks: Blocks
    scales: State
    targets: sparse.csr_array
    task: Task
    seed: int

    @classmethod
    def of(cls, blocks: Blocks, targets: sparse.csr_array, task: Task, seed: int) -> Self:
        return cls(blocks, blocks.scales(), targets, task, seed)

    def stages(self, candidate: Candidate) -> Iterator[State]:
        batch = self.blocks.batch(candidate.reads, self.scales)
        return candidate.learner.stages(TrainingSet(batch, self.targets, self.task, self.seed))


def try_out(candidate: Candidate, trials: list[tuple[Training, Blocks]], truth: Tensor) -> tuple[int, Tensor] | None:
    """The candidate's best stage, and its scores there for each trial's held-out nodes."""
    held = [blocks.batch(candidate.reads, training.scales) for training, blocks in trials]
    best: list[tuple[float, int, Tensor]] = []
    for stage, states in enumerate(zip(*(training.stages(candidate) for training, _ in trials), strict=False)):
        scores = torch.cat([candidate.learner.scores(*pair) for pair in zip(states, held, strict=True)])
        loss = calibrate([scores], truth, trials[0][0].task)[0]
        best.append((loss, stage, scores))
        if stage and loss > (1 - _WORTH_A_STAGE) * best[-2][0]:
            break
    return min(best, key=lambda each: each[0])[1:] if best else None
