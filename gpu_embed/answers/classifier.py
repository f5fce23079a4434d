"""A linear classifier whose probabilities are calibrated on labels that it did not train on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize, sparse, special

_PENALTIES = (1.0, 0.1, 0.01)  # on the squared weights, for rows of unit length; strongest first
_FOLDS = 5
_ENOUGH_HELD_OUT = 4000  # labels; further folds would not move the choice or the calibration


def _loss(logits: np.ndarray, targets: np.ndarray, multi: bool) -> tuple[float, np.ndarray]:
    """The summed cross-entropy, and its gradient by the logits."""
    if multi:
        return (np.logaddexp(0, logits) - targets * logits).sum(dtype=float), special.expit(logits) - targets
    logs = special.log_softmax(logits, axis=1)
    return -(targets * logs).sum(dtype=float), np.exp(logs) - targets


def _train(rows: np.ndarray, targets: np.ndarray, multi: bool, penalty: float, start: np.ndarray) -> np.ndarray:
    """Logistic regression for all classes at once. Unlike scikit-learn's, it takes classes with no member in a fold."""

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        loss, slope = _loss(rows @ flat.reshape(start.shape).astype(np.float32), targets, multi)
        return loss + penalty / 2 * flat @ flat, (rows.T @ slope).ravel() + penalty * flat

    best = optimize.minimize(
        objective, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 200, "ftol": 1e-6}
    )
    return best.x.reshape(start.shape)


def _calibrate(logits: np.ndarray, targets: np.ndarray, multi: bool) -> tuple[float, float, float]:
    """The loss, scale and shift of Platt's fit. His softened targets keep a few easy labels from giving certainty."""
    doubt = 2 / (len(targets) + 2)
    soft = targets * (1 - doubt) + doubt / max(2, targets.shape[1])

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        loss, slope = _loss(point[0] * logits + point[1], soft, multi)
        return loss, np.array([(slope * logits).sum(), slope.sum()])

    best = optimize.minimize(objective, [1, 0], jac=True, method="L-BFGS-B", bounds=[(1e-3, 1e3), (-20, 20)])
    return best.fun, *best.x


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32)


@dataclass(frozen=True)
class Classifier:
    center: np.ndarray  # (dim,)
    spread: float
    weights: np.ndarray  # (dim + 1, classes), the last row for the bias
    multi: bool
    shift: float = 0.0

    @classmethod
    def fit(cls, vectors: np.ndarray, classes: sparse.csr_array, multi: bool, safe: np.ndarray, seed: int) -> Self:
        """Only the rows that `safe` marks are held out, to choose the penalty and to calibrate."""
        units, targets = _unit(vectors), classes.astype(np.float32).toarray()
        spread = max(float(np.sqrt(units.var(axis=0).sum())), 1e-6)
        blank = cls(units.mean(axis=0), spread, np.zeros((units.shape[1] + 1, targets.shape[1])), multi)
        rows = blank._features(vectors)
        folds = np.array_split(np.random.default_rng(seed).permutation(np.flatnonzero(safe)), _FOLDS)
        folds = folds[: -(-_ENOUGH_HELD_OUT // len(folds[0]))]
        held_out: dict[float, list[np.ndarray]] = {penalty: [] for penalty in _PENALTIES}
        for fold in folds:
            rest, weights = (np.delete(rows, fold, axis=0), np.delete(targets, fold, axis=0)), blank.weights
            for penalty, logits in held_out.items():
                weights = _train(*rest, multi, penalty, weights)
                logits.append(rows[fold] @ weights)
        truth = targets[np.concatenate(folds)]
        fits = ((*_calibrate(np.vstack(logits), truth, multi), penalty) for penalty, logits in held_out.items())
        _, scale, shift, penalty = min(fits)
        return replace(blank, weights=scale * _train(rows, targets, multi, penalty, blank.weights), shift=shift)

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        logits = self._features(vectors) @ self.weights + self.shift
        return special.expit(logits) if self.multi else special.softmax(logits, axis=1)

    def _features(self, vectors: np.ndarray) -> np.ndarray:
        return np.pad((_unit(vectors) - self.center) / self.spread, ((0, 0), (0, 1)), constant_values=1)
