"""Logistic and ridge regression on dense and sparse columns, by conjugate gradients.

The models of all folds and candidates are one problem, whose loss is the sum of theirs.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import pad

from gpu_embed.algebra.dense import TINY
from gpu_embed.answers.learners.batch import Learner, Reads, Stage, State, TrainingSet
from gpu_embed.kernels.sparse import SparseMatrix
from gpu_embed.kernels.transfer import upload

MOST_SCORES = 2**22  # rows × outputs that are fitted at once
_PENALTIES = (16.0, 4.0, 1.0, 0.25, 0.06, 0.015)  # on the squared weights, for rows of about unit length
_ROUNDS, _CHECKS = 4, 10  # rounds between two looks at the loss, and the most looks for a penalty
_SETTLED = 1e-3  # a round's relative gain
_BIAS = 10.0  # a large constant input, so that the penalty spares the bias


class _Design:
    """The matrix [dense, constant, sparse] of each model. Scores are (folds, candidates, outputs, rows).

    The weights are one vector: (folds, candidates, outputs, d + 1) for the dense columns, then (m, folds, outputs).
    """

    def __init__(self, data: TrainingSet, candidates: Sequence[Reads]) -> None:
        (self.used, masks), device = data.narrowed(candidates), data.dense.device
        self.dense, self.masks = pad(data.dense[:, :, self.used], (0, 1), value=_BIAS), pad(masks, (0, 1), value=1)
        self.shape = len(self.dense), len(candidates), data.targets.shape[1], self.dense.shape[1]
        self.learns = upload(data.learns.astype(np.float32), device)[:, None, None]
        self.owners = np.full(data.columns.shape[1], -1)
        for place, each in enumerate(candidates):
            self.owners[each.sparse] = place
        self.first = min(self.owners[self.owners >= 0], default=len(candidates) - 1)  # that reads sparse columns
        parts = [_only(data.columns, self.owners == place) for place in range(self.first, len(candidates))]
        stack = sparse.vstack(parts, format="csr")
        self.sparse = SparseMatrix(stack, data.backend)
        self._sparse_squares = upload(np.bincount(stack.indices, stack.data**2, stack.shape[1]).astype("f"), device)
        self._dense_squares, self._transposed = self.learns @ self.dense.square()[:, None], self.dense.mT
        self._by_row, self._width = (-1, self.shape[3], self.shape[0], self.shape[2]), self.dense.shape[2]

    def parts(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        folds, count, outputs, _ = self.shape
        cut = folds * count * outputs * self._width
        return weights[:cut].view(folds, count * outputs, -1), weights[cut:].view(len(self.owners), folds * outputs)

    def times(self, weights: Tensor) -> Tensor:
        dense, columns = self.parts(weights)
        scores = torch.bmm(dense, self._transposed).view(self.shape)
        scores[:, self.first :].add_((self.sparse @ columns).view(self._by_row).permute(2, 0, 3, 1))
        return scores

    def transposed_times(self, slopes: Tensor) -> Tensor:
        by_row = slopes[:, self.first :].permute(1, 3, 0, 2).reshape(self.sparse.shape[0], -1)
        return torch.cat([torch.bmm(slopes.flatten(1, 2), self.dense).ravel(), (self.sparse.T @ by_row).ravel()])

    def preconditioner(self, variance: Tensor, penalty: float) -> Tensor:
        """The inverse of the Hessian's diagonal, roughly. It is 0 for the columns that a model does not read."""
        mean = variance.mean(3, keepdim=True)
        dense = self.masks[:, None] / (self._dense_squares * mean + penalty)
        columns = 1 / (self._sparse_squares[:, None] * mean[:, self.first :].mean(1).ravel() + penalty)
        return torch.cat([dense.ravel(), columns.ravel()])

    def model(self, weights: Tensor, candidate: int) -> State:
        (dense, columns), outputs = self.parts(weights), self.shape[2]
        own = upload(self.owners == candidate, weights.device)[:, None]
        dense = dense[-1, candidate * outputs : (candidate + 1) * outputs]
        return {"reads": self.used, "weights": dense, "sparse": columns[:, -outputs:] * own}


def _only(matrix: sparse.csr_array, columns: np.ndarray) -> sparse.csr_array:
    kept = np.flatnonzero(columns[matrix.indices])
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], kept.searchsorted(matrix.indptr)), matrix.shape)


def _stages(data: TrainingSet, candidates: Sequence[Reads]) -> Iterator[Stage]:
    design, targets, (folds, rows) = _Design(data, candidates), data.on_device.dense(), data.held
    weights = torch.zeros_like(design.preconditioner(scores := targets.new_zeros(design.shape), 1))
    # With a handful of labels a strong penalty leaves only the bias, and they are too few to show that.
    for penalty in (each * min(1, max(data.learns[0].sum(), 20) / 320) for each in _PENALTIES):
        weights, scores = _minimise(design, data, targets, float(penalty), weights, scores)
        yield Stage(scores[folds, :, :, rows].permute(1, 2, 0), partial(design.model, weights))


def _minimise(
    design: _Design, data: TrainingSet, targets: Tensor, penalty: float, weights: Tensor, scores: Tensor
) -> tuple[Tensor, Tensor]:
    """Polak and Ribière's method, with Newton's step along each direction.

    A step that raises the loss is not taken, and the next is shorter. That choice is made on the device.
    """
    task, counted = data.task, design.learns.expand(-1, design.shape[1], -1, -1).flatten()

    def objective(scores: Tensor, weights: Tensor) -> Tensor:
        return (task.loss(scores, targets).ravel() @ counted).add_(weights @ weights, alpha=penalty / 2)

    value, trust, fall = objective(scores, weights), weights.new_ones(()), weights.new_full((), torch.inf)
    inverse = design.preconditioner(task.variance(task.expected(scores)), penalty)
    direction, before, last = torch.zeros_like(weights), weights, value
    for _ in range(_CHECKS):
        for _ in range(_ROUNDS):
            expected = task.expected(scores)
            gradient = design.transposed_times((expected - targets).mul_(design.learns)).add_(weights, alpha=penalty)
            scaled = gradient * inverse
            steepest = scaled @ gradient
            direction.mul_((steepest - scaled @ before).div_(fall).clamp_min_(0)).sub_(scaled)
            before, fall, change = gradient, steepest + TINY, design.times(direction)
            bent = task.bend(expected, change).mul_(design.learns).ravel() @ change.ravel()
            step = (gradient @ direction).div_(bent.add_(direction @ direction, alpha=penalty) + TINY).mul_(trust)
            trial = objective(scores.addcmul(change, step, value=-1), weights.addcmul(direction, step, value=-1))
            better, value = trial < value, torch.fmin(trial, value)
            step, trust = step.mul_(better), torch.where(better, trust.sqrt(), trust / 4)
            scores, weights = scores.addcmul(change, step, value=-1), weights.addcmul(direction, step, value=-1)
        if (value > last * (1 - _ROUNDS * _SETTLED)) & (better | (trust < 1e-2)):
            break
        last = value
    return weights, scores


def _scores(state: State, rows: Tensor) -> Tensor:
    """Without the sparse columns' part, which the predictor adds for all its models at once."""
    return state["weights"] @ pad(rows[:, state["reads"]], (0, 1), value=_BIAS).T


LINEAR = Learner("linear", "linear model", _stages, _scores)
