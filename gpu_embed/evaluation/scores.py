"""Micro- and Macro-F1 of a linear SVM on vectors, by the two protocols of the papers."""

import warnings
from typing import Literal, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError

Protocol = Literal["rows", "columns"]
_AXIS_AND_COST = {"rows": (1, 1.0), "columns": (0, 5.0)}


class Scores(NamedTuple):
    """F1 in percent."""

    micro: float
    macro: float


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
    if not len(train) or not len(test):
        raise InputError("Scoring needs at least one labelled node to learn from and one to test on.")
    known, truth = _on_shared_classes(train, test)
    commonest = np.arange(known.shape[1]) == known.sum(axis=0).argmax()
    return _f1(truth, np.broadcast_to(commonest, truth.shape))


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
