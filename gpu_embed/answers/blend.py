"""Weights for several models' scores, fitted on held-out labels. The one fit chooses, averages and calibrates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import optimize
from torch import Tensor

from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.tasks.task import Task

COVERAGE = 0.8
_EVENNESS = 2.0  # the cost, in nats, of resting on one model alone: it decides where few labels cannot
_LEAST_SHARE = 0.06
_BAND = 300  # held-out labels for each of the interval's widths


@dataclass(frozen=True)
class Blend:
    weights: dict[str, float]  # on each chosen model's scores
    shares: dict[str, float]  # the same, as shares of the answer
    shift: float

    @classmethod
    def fit(cls, scores: dict[str, Tensor], targets: Tensor, task: Task) -> Self:
        alone = {name: calibrate([each], targets, task) for name, each in scores.items()}
        scales = {name: float(weights[0]) for name, (_, weights, _) in alone.items()}
        least = min(loss for loss, _, _ in alone.values())
        # A squared error is in nats only after it is divided by the noise's variance.
        cost = _EVENNESS * (2 * least / len(targets) if task is NUMBERS else 1)
        names = list(scores)
        while True:
            calibrated = [scales[name] * scores[name] for name in names]
            _, weights, shift = calibrate(calibrated, targets, task, cost * (len(names) > 1))
            sways = weights * [_spread(each) for each in calibrated]
            shares = dict(zip(names, (sways / sways.sum()).tolist(), strict=True))
            kept = [name for name in names if shares[name] >= _LEAST_SHARE]
            if kept == names:
                return cls(
                    {name: scales[name] * float(w) for name, w in zip(names, weights, strict=True)}, shares, shift
                )
            names = kept

    def __call__(self, scores: dict[str, Tensor]) -> Tensor:
        return torch.stack([weight * scores[name] for name, weight in self.weights.items()]).sum(0) + self.shift


def _spread(scores: Tensor) -> float:
    """How far the scores differ between nodes. A model that says the same of all has no share in the answer."""
    return float(scores.var(dim=0, correction=0).sum().sqrt()) + 1e-12


def calibrate(scores: list[Tensor], targets: Tensor, task: Task, cost: float = 0) -> tuple[float, np.ndarray, float]:
    """The loss, the positive weights and the shift of Platt's fit. `cost` is on the squared weights."""
    stack, soft = torch.stack(scores).double().flatten(1), task.softened(targets.double())

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = point[:-1]
        mixed = (stack.new_tensor(weights) @ stack).view_as(soft) + point[-1]
        slopes = (task.expected(mixed) - soft).ravel()
        gradient = np.append((stack @ slopes).cpu().numpy() + 2 * cost * weights, slopes.sum().item())
        return task.loss(mixed, soft).item() + cost * weights @ weights, gradient

    start, bounds = [1 / len(scores)] * len(scores) + [0], [(1e-4, 1e3)] * len(scores) + [(-20, 20)]
    best = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6})
    return float(best.fun), best.x[:-1], float(best.x[-1])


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
