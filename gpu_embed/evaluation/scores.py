"""Scores of a linear model on vectors: F1 by the two protocols of the papers, and R² and MAE for numbers."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError

Protocol = Literal["rows", "columns"]
_AXIS_AND_COST = {"rows": (1, 1.0), "columns": (0, 5.0)}
_RIDGES = np.logspace(-4, 4, 17)  # for rows of a mean squared length of 1


class Scores(NamedTuple):
    """F1 in percent."""

    micro: float
    macro: float


class NumberScores(NamedTuple):
    r2: float  # the share of the variance that is explained: 1 at best, and about 0 for the mean
    mae: float  # the mean absolute error, in the labels' unit


def classify(vectors: np.ndarray, ids: Ids, train: Labels, test: Labels, *, protocol: Protocol = "rows") -> Scores:
    """Fit liblinear on `train` and score it on `test`. Row i of `vectors` belongs to `ids[i]`.

    "rows" scales each vector to unit length, with C = 1. "columns" is the LQANR authors' protocol: each column has
    unit length over the labelled nodes, and C = 5. Where nodes have several labels, a node is given its best class
    and every other on the positive side; it is never told how many it has.
    """
    (train_rows, train), (test_rows, test) = train.join(ids), test.join(ids)
    axis, cost = _AXIS_AND_COST[protocol]
    rows = normalize(vectors[np.concatenate([train_rows, test_rows])].astype(np.float64), axis=axis)
    known, truth = _on_shared_classes(train, test)
    margins = _margins(rows[: len(train)], known, rows[len(train) :], cost)
    predicted = np.arange(known.shape[1]) == margins.argmax(axis=1)[:, None]
    if train.multi:
        predicted |= margins > 0
    return _f1(truth, predicted)


def majority(train: Labels, test: Labels) -> Scores:
    """The score of giving every node the commonest class of `train`."""
    _require_both(train, test)
    known, truth = _on_shared_classes(train, test)
    commonest = np.arange(known.shape[1]) == known.sum(axis=0).argmax()
    return _f1(truth, np.broadcast_to(commonest, truth.shape))


def regress(vectors: np.ndarray, ids: Ids, train: Labels, test: Labels) -> NumberScores:
    """Like `classify`, by ridge regression.

    The leave-one-out error on `train` chooses the ridge, and whether the vectors are scaled to unit length.
    """
    (train_rows, train), (test_rows, test) = train.join(ids), test.join(ids)
    if len(train) < 2:
        return mean_value(train, test)
    rows, count = vectors[np.concatenate([train_rows, test_rows])].astype(np.float64), len(train)
    scalings = normalize(rows), rows / (np.sqrt(rows[:count].var(axis=0).sum()) or 1)
    fits = [(RidgeCV(_RIDGES).fit(each[:count], train.numbers()), each[count:]) for each in scalings]
    ridge, asked = max(fits, key=lambda fit: fit[0].best_score_)
    return errors(test.numbers(), ridge.predict(asked))


def mean_value(train: Labels, test: Labels) -> NumberScores:
    """The score of giving every node the mean of `train`."""
    _require_both(train, test)
    return errors(test.numbers(), np.full(len(test), train.numbers().mean()))


def errors(truth: np.ndarray, predicted: np.ndarray) -> NumberScores:
    """Equal numbers have no variance to explain, so their R² is 0."""
    misses = predicted - truth
    explained = 1 - np.mean(misses**2) / truth.var() if np.ptp(truth) else 0.0
    return NumberScores(float(explained), float(np.abs(misses).mean()))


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


@dataclass(frozen=True)
class Scoring:
    """How vectors are scored on one kind of label."""

    main: Metric  # higher is better
    second: Metric
    learner: str
    score: Callable[[np.ndarray, Ids, Labels, Labels], Scores | NumberScores]
    guess: Callable[[Labels, Labels], Scores | NumberScores]  # the score without any vectors
    guess_name: str
    guess_title: str

    @property
    def metrics(self) -> tuple[Metric, Metric]:
        """In the order of the scores' fields."""
        return self.main, self.second


CLASSES = Scoring(
    Metric("micro", "micro_f1", "Micro-F1", 1, best=100),
    Metric("macro", "macro_f1", "Macro-F1", 1, best=100),
    "A linear SVM",
    classify,
    majority,
    "majority",
    "majority class",
)
NUMBERS = Scoring(
    Metric("r2", "r2", "R²", 2, best=1),
    Metric("mae", "mae", "MAE", None),
    "A ridge regression",
    regress,
    mean_value,
    "mean",
    "mean value",
)


def scoring_for(task: str) -> Scoring:
    known = {"classification": CLASSES, "regression": NUMBERS}
    if task not in known:
        raise InputError(f"`task` must be {' or '.join(known)}, not {task!r}.")
    return known[task]


def _require_both(train: Labels, test: Labels) -> None:
    if not len(train) or not len(test):
        raise InputError("Scoring needs at least one labelled node to learn from and one to test on.")


def _on_shared_classes(train: Labels, test: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Both sets of labels as (nodes, classes) masks with the same columns."""
    classes = Ids(sorted({*train.classes, *test.classes}))
    masks = np.zeros((len(train), len(classes)), bool), np.zeros((len(test), len(classes)), bool)
    for mask, labels in zip(masks, (train, test), strict=True):
        mask[:, classes.rows(labels.classes)] = labels.matrix.toarray()
    return masks


def _margins(train_rows: np.ndarray, known: np.ndarray, test_rows: np.ndarray, cost: float) -> np.ndarray:
    """(test nodes, classes) decision values, one class against the rest, as liblinear itself does it."""
    margins = np.empty((len(test_rows), known.shape[1]))
    for column, members in enumerate(known.T):
        if members.all() or not members.any():
            margins[:, column] = np.inf if members.any() else -np.inf
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            svm = LinearSVC(C=cost, dual=False, random_state=0).fit(train_rows, members)
        margins[:, column] = svm.decision_function(test_rows)
    return margins


def _f1(truth: np.ndarray, predicted: np.ndarray) -> Scores:
    """Macro-F1 averages over the classes that are true or predicted of some node."""
    hits, mentions = 2 * (truth & predicted).sum(axis=0), truth.sum(axis=0) + predicted.sum(axis=0)
    used = mentions > 0
    return Scores(float(100 * hits.sum() / mentions.sum()), float(100 * (hits[used] / mentions[used]).mean()))
