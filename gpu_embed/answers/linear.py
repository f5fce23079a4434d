"""Logistic and ridge regression on dense and sparse columns, by conjugate gradients."""

from collections.abc import Iterator
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import pad

from gpu_embed.answers import mlp
from gpu_embed.answers.learners import Batch, Learner, State, TrainingSet, dense_on
from gpu_embed.kernels.sparse import SparseMatrix
from gpu_embed.tasks.task import Task

MOST_SCORES = 2**22  # rows × outputs that are fitted at once
_PENALTIES = (16.0, 4.0, 1.0, 0.25, 0.06, 0.015)  # on the squared weights, for rows of about unit length
_ROUNDS = 50
_SETTLED = 2e-4  # a round's relative gain
_BIAS = 10.0  # a large constant input, so that the penalty spares the bias


class _Design:
    """The matrix [dense, constant, sparse]."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.dense = batch, pad(batch.dense, (0, 1), value=_BIAS)
        self.sparse = None if batch.columns is None else SparseMatrix(batch.columns, batch.backend)

    def times(self, weights: Tensor) -> Tensor:
        width = self.dense.shape[1]
        product = self.dense @ weights[:width]
        return product if self.sparse is None else product + self.sparse @ weights[width:]

    def transposed_times(self, slopes: Tensor) -> Tensor:
        product = (slopes.T @ self.dense).T
        return product.contiguous() if self.sparse is None else torch.cat([product, self.sparse.T @ slopes])

    @cached_property
    def squares(self) -> Tensor:
        """(columns, 1): each column's squared length."""
        parts = [self.dense.square().sum(0)]
        if self.batch.columns is not None:
            parts.append(torch.from_numpy(self.batch.columns.power(2).sum(axis=0)).to(self.dense))
        return torch.cat(parts)[:, None]


def _stages(data: TrainingSet) -> Iterator[State]:
    rows, outputs = data.targets.shape
    if rows * outputs > MOST_SCORES:
        yield from mlp.descend(data, hidden=())
        return
    design, targets = _Design(data.batch), dense_on(data.targets, data.batch.dense.device)
    weights = targets.new_zeros(len(design.squares), outputs)
    # With a handful of labels a strong penalty leaves only the bias, and they are too few to show that.
    for penalty in (each * min(1, max(rows, 20) / 320) for each in _PENALTIES):
        weights = _minimise(design, targets, data.task, penalty, weights)
        yield {"weights": weights}


def _minimise(design: _Design, targets: Tensor, task: Task, penalty: float, weights: Tensor) -> Tensor:
    """Polak and Ribière's method. Scores are linear in a step, so the line search needs no further product."""

    def objective(scores: Tensor, weights: Tensor) -> float:
        return float(task.loss(scores, targets) + penalty / 2 * _dot(weights, weights))

    scores = design.times(weights)
    value, direction, before, fall = objective(scores, weights), torch.zeros_like(weights), weights, 0.0
    diagonal = design.squares * task.variance(task.expected(scores)).mean(0) + penalty
    for _ in range(_ROUNDS):
        expected = task.expected(scores)
        gradient = design.transposed_times(expected - targets).add_(weights, alpha=penalty)
        scaled = gradient / diagonal
        steepest = _dot(scaled, gradient)
        direction.mul_(fall and max(0.0, (steepest - _dot(scaled, before)) / fall)).sub_(scaled)
        before, fall, change = gradient, steepest, design.times(direction)
        bend = float(task.curvature(expected, change)) + penalty * _dot(direction, direction)
        step = -_dot(gradient, direction) / max(bend, 1e-30)
        for _ in range(12):
            trial = scores.add(change, alpha=step), weights.add(direction, alpha=step)
            if (gain := value - objective(*trial)) > 0:
                (scores, weights), value = trial, value - gain
                break
            step /= 2
        if not gain > _SETTLED * value:
            break
    return weights


def _dot(first: Tensor, second: Tensor) -> float:
    return float(first.ravel() @ second.ravel())


def _scores(state: State, batch: Batch) -> Tensor:
    return _Design(batch).times(state["weights"]) if "weights" in state else mlp.MLP.scores(state, batch)


LINEAR = Learner("linear model", _stages, _scores)
