"""Weights for several models' scores, fitted on held-out labels. The one fit chooses, averages and calibrates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from gpu_embed.algebra import ridge
from gpu_embed.kernels.transfer import upload
from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.tasks.task import Task

COVERAGE = 0.8
EVENNESS = 2.0  # the cost, in nats, of resting on one model alone: it decides where few labels cannot
_LEAST_SHARE = 0.06
_LEAST_WEIGHT = 0.01  # so a model still orders the classes where a handful of labels cannot vouch for it
_LUCK = 2.0  # nats
_BAND = 150  # held-out labels for each of the interval's widths


@dataclass(frozen=True)
class Blend:
    weights: dict[str, float]  # on each chosen model's scores
    shares: dict[str, float]  # the same, as shares of the answer
    shift: float

    @classmethod
    def fit(cls, scores: dict[str, Tensor], truth: Tensor, task: Task, evenness: float = EVENNESS) -> Self:
        """Each model's scores are (outputs, held), as `truth` is, and roughly calibrated."""
        stack = torch.stack([*scores.values()])
        # A model that says the same of all nodes has no share in the answer.
        spreads = (stack.var(dim=2, correction=0).sum(1).sqrt() + 1e-12).cpu().numpy().astype(float)
        # A squared error is in nats only after it is divided by the noise's variance.
        cost = evenness * (2 * float(task.loss(stack, truth).mean(1).min()) if task is NUMBERS else 1)
        names, kept = np.array([*scores]), np.arange(len(scores))
        while True:
            loss, found = calibrate(stack[None, upload(kept, stack.device)], truth, task, cost * (len(kept) > 1), 5)
            gain = task.loss(0 * truth, task.softened(truth)).sum() - loss
            *weights, shift, gain = torch.cat([found[0], gain]).tolist()
            # The best of many models looks better than it is, by a few nats. That matters where it gained only a few.
            scaled = np.array(weights) * (1 if task is NUMBERS else max(gain, _LEAST_WEIGHT) / (max(gain, 0) + _LUCK))
            sways = spreads[kept] * scaled
            if (shares := sways / sways.sum()).min() >= _LEAST_SHARE:
                chosen = names[kept].tolist()
                return cls(
                    dict(zip(chosen, scaled.tolist(), strict=True)),
                    dict(zip(chosen, shares.tolist(), strict=True)),
                    shift,
                )
            kept = kept[shares >= _LEAST_SHARE]

    def __call__(self, scores: dict[str, Tensor]) -> Tensor:
        return torch.stack([weight * scores[name] for name, weight in self.weights.items()]).sum(0) + self.shift


def calibrate(scores: Tensor, truth: Tensor, task: Task, cost: float = 0, rounds: int = 6) -> tuple[Tensor, Tensor]:
    """Platt's fit by Newton's method, for a batch (blends, models, outputs, held). `cost` is on the squared weights.

    It returns each blend's loss, and (blends, models + 1): positive weights, and a shift.
    """
    (blends, count, outputs, held), soft = scores.shape, task.softened(truth)
    terms = pad(scores, (0, 0, 0, 0, 0, 1), value=1.0)
    flat, costs = terms.flatten(2).mT, pad(scores.new_full((count,), cost), (0, 1))
    floor, twice = pad(scores.new_full((count,), _LEAST_WEIGHT), (0, 1), value=-torch.inf)[:, None], 2 * costs[:, None]
    damping = terms.square().sum((2, 3)).mul_(1e-6).add_(costs, alpha=2).add_(1e-8 * held)

    def objective(point: Tensor) -> tuple[Tensor, Tensor]:
        mixed = torch.bmm(flat, point).view(blends, 1, outputs, held)
        loss = task.loss(mixed, soft).sum(2, keepdim=True)
        return loss + point.mT @ (twice * point) / 2 if cost else loss, mixed

    point = pad(scores.new_full((blends, count, 1), 1 / count), (0, 0, 0, 1))
    (value, mixed), trust = objective(point), scores.new_ones(blends, 1, 1)
    for _ in range(rounds):
        expected = task.expected(mixed)
        gradient = torch.bmm((expected - soft).flatten(2), flat).mT.addcmul_(twice, point)
        hessian = torch.bmm(task.bend(expected, terms).flatten(2), flat)
        if count > 1:  # a weight that presses against its floor stays out of the step
            free = (point > floor) | (gradient < 0)
            hessian, gradient = hessian.mul_(free & free.mT), gradient.mul_(free)
        trial = point.addcmul(trust, ridge.solve(hessian, gradient, damping), value=-1).maximum(floor)
        found, moved = objective(trial)
        better, value = found < value, torch.fmin(found, value)
        point, mixed = trial.where(better, point), moved.where(better[..., None], mixed)
        trust = torch.where(better, trust.sqrt(), trust / 3)
    return value.ravel(), point[:, :, 0]


@dataclass(frozen=True)
class Interval:
    """Where held-out values fell around their predictions. The width follows the predicted value."""

    values: list[float]
    widths: list[float]  # the mean error near each of `values`
    low: float  # in widths
    high: float

    @classmethod
    def fit(cls, predicted: np.ndarray, truth: np.ndarray) -> Self:
        errors = truth - predicted
        bands = np.array_split(np.argsort(predicted, kind="stable"), np.clip(len(truth) // _BAND, 1, 8))
        values = [float(predicted[band].mean()) for band in bands]
        widths = [max(float(np.abs(errors[band]).mean()), 1e-9) for band in bands]
        # Weibull's positions are those at which a further value falls inside with just this chance.
        ends = (1 - COVERAGE) / 2, (1 + COVERAGE) / 2
        low, high = np.quantile(errors / np.interp(predicted, values, widths), ends, method="weibull")
        return cls(values, widths, min(float(low), 0.0), max(float(high), 0.0))

    def __call__(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        width = np.interp(predicted, self.values, self.widths)
        return predicted + self.low * width, predicted + self.high * width
