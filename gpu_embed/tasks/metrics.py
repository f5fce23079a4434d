"""The figures of merit, and how they are shown."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True)
class Metric:
    key: str  # its field in the scores
    column: str  # in tables
    title: str
    digits: int | None  # decimals in a summary; None where the unit is the user's
    best: float = 0.0

    @property
    def spread(self) -> str:
        return f"{self.key}_std"

    def text(self, value: float, finer: int = 0, like: float | None = None) -> str:
        """Without fixed decimals, it has as many as show three digits of `like`, by default of itself."""
        size = abs(value if like is None else like) or 1
        digits = max(0, 2 - int(np.floor(np.log10(size)))) if self.digits is None else self.digits + finer
        return f"{value:z,.{digits}f}"


# For two classes, in percent. Accuracy alone hides how well a rare class is found.
RANKING = (
    Metric("auc", "auc", "AUC", 1, 100),
    Metric("average_precision", "average_precision", "Average precision", 1, 100),
)


class Scores(NamedTuple):
    """F1 in percent."""

    micro: float
    macro: float


class NumberScores(NamedTuple):
    r2: float  # the share of the variance that is explained: 1 at best, and about 0 for the mean
    mae: float  # the mean absolute error, in the labels' unit


def f1(truth: np.ndarray, predicted: np.ndarray) -> Scores:
    """Of two (nodes, classes) masks. Macro-F1 averages over the classes that are true or predicted of some node."""
    hits, mentions = 2 * (truth & predicted).sum(axis=0), truth.sum(axis=0) + predicted.sum(axis=0)
    used = mentions > 0
    return Scores(float(100 * hits.sum() / mentions.sum()), float(100 * (hits[used] / mentions[used]).mean()))


def chosen_classes(chances: np.ndarray) -> np.ndarray:
    """A mask (nodes, classes) of each node's best class, and of any other above one half."""
    return (chances > 0.5) | (np.arange(chances.shape[1]) == chances.argmax(axis=1)[:, None])


def ranking_scores(positive: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    """The area under the ROC curve, and the average precision. Equal scores share a threshold."""
    levels = np.unique(-scores, return_inverse=True)[1]
    hits, misses = np.bincount(levels, positive), np.bincount(levels, ~positive)
    pairs, precisions = hits.sum() * misses.sum(), hits.cumsum() / (hits + misses).cumsum()
    auc = misses @ (hits.cumsum() - hits / 2) / pairs if pairs else 0.5
    return {"AUC": float(auc), "average precision": float(precisions @ hits / max(1, hits.sum()))}


def errors(truth: np.ndarray, predicted: np.ndarray) -> NumberScores:
    """Equal numbers have no variance to explain, so their R² is 0."""
    misses = predicted - truth
    explained = 1 - np.mean(misses**2) / truth.var() if np.ptp(truth) else 0.0
    return NumberScores(float(explained), float(np.abs(misses).mean()))
