"""The task of giving each node one class, or several."""

import math
import warnings
from typing import Literal

import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import softplus

from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.tasks.metrics import RANKING, Metric, Scores, chosen_classes, f1, ranking_scores
from gpu_embed.tasks.task import Task

Protocol = Literal["rows", "columns"]
MOST_CLASSES = 256  # that a reward looks at; more would cost memory, and rare classes tell little
SHARPNESS = 10.0  # of the softmax that turns a ridge model's scores into a smooth accuracy
_SOFTNESS = 0.2  # its temperature where no sharpness is given, in standard deviations of the scores
_AXIS_AND_COST = {"rows": (1, 1.0), "columns": (0, 5.0)}


def classify(vectors: np.ndarray, ids: Ids, train: Labels, test: Labels, *, protocol: Protocol = "rows") -> Scores:
    """Fit liblinear on `train` and score it on `test`. Row i of `vectors` belongs to `ids[i]`.

    "rows" scales each vector to unit length, with C = 1. "columns" is the LQANR authors' protocol: each column has
    unit length over the labelled nodes, and C = 5. Where nodes have several labels, a node is given its best class
    and every other on the positive side; it is never told how many it has.
    """
    train, test = (each.join(ids)[1] for each in (train, test))
    scores = CLASSES.judge(CLASSES.probe(vectors, ids, train, test, protocol), train, test)
    return Scores(scores["micro"], scores["macro"])


class Classes(Task):
    name, learner, guess_name, guess_title = "classification", "A linear SVM", "majority", "majority class"
    metrics = Metric("micro", "micro_f1", "Micro-F1", 1, best=100), Metric("macro", "macro_f1", "Macro-F1", 1, best=100)
    score = staticmethod(classify)

    def on(self, labels: Labels) -> Task:
        return SEVERAL_CLASSES if labels.multi else CLASSES

    def probe(
        self, vectors: np.ndarray, ids: Ids, train: Labels, test: Labels, protocol: Protocol = "rows"
    ) -> pd.DataFrame:
        """The SVM's margins, squeezed between 0 and 1."""
        from sklearn.preprocessing import normalize

        (train_rows, train), (axis, cost) = train.join(ids), _AXIS_AND_COST[protocol]
        rows = normalize(vectors[np.concatenate([train_rows, ids.rows(test.ids)])].astype(np.float64), axis=axis)
        margins = _margins(rows[: len(train)], train.matrix.toarray(), rows[len(train) :], cost)
        return pd.DataFrame(expit(margins), columns=train.classes.tolist())

    def guessed(self, train: Labels, test: Labels) -> pd.DataFrame:
        return pd.DataFrame({train.classes[int(train.matrix.sum(axis=0).argmax())]: np.ones(len(test))})

    def judge(self, answers: pd.DataFrame, train: Labels, test: Labels) -> dict[str, float]:
        classes = Ids(sorted({*answers.columns, *train.classes, *test.classes}))
        truth = np.zeros((len(test), len(classes)), bool)
        truth[:, classes.rows(test.classes)] = test.matrix.toarray()
        chances = answers.reindex(columns=classes.tolist(), fill_value=0).to_numpy(float)
        best = np.arange(len(classes)) == chances.argmax(axis=1)[:, None]
        scores = f1(truth, chosen_classes(chances) if train.multi else best)._asdict()
        if len(classes) != 2 or train.multi:
            return scores
        ranking = self.rate(truth.T, chances.T).values()
        return scores | {metric.key: 100 * each for metric, each in zip(RANKING, ranking, strict=False)}

    def truth(self, labels: Labels) -> np.ndarray:
        return labels.matrix[:, labels.classes.rows(labels.commonest(MOST_CLASSES).classes)].toarray()

    def marks(self, scores: Tensor, truth: Tensor, sharpness: float | None) -> Tensor:
        if sharpness == math.inf:
            return truth[torch.arange(len(truth), device=truth.device), scores.argmax(3)]
        if sharpness:
            return scores.mul_(sharpness).softmax(3).mul_(truth).sum(3)
        if truth.shape[1] == 2:
            return _placements(scores[..., 1], truth[:, 1])
        spread = (scores - truth.mean(0)).std((2, 3), keepdim=True).mul_(_SOFTNESS).clamp_min_(1e-9)
        return scores.div_(spread).softmax(3).mul_(truth).sum(3)

    def marked_by(self, truth: np.ndarray, sharpness: float | None) -> str:
        if truth.shape[1] == 2 and not sharpness:
            return "AUC"
        return "accuracy" if sharpness == math.inf else "accuracy, smoothed"

    def expected(self, scores: Tensor) -> Tensor:
        return scores.softmax(-2)

    def scores_for(self, expected: Tensor) -> Tensor:
        return expected.clamp_min(1e-9).log()

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        return (scores.log_softmax(-2) * targets).sum(-2).neg_()

    def rate(self, truth: np.ndarray, expected: np.ndarray) -> dict[str, float]:
        """With two classes, the average precision is that of the rarer."""
        accuracy = {"accuracy": float(np.take_along_axis(truth, expected.argmax(axis=0)[None], 0).mean())}
        rarer = int(truth.sum(axis=1).argmin())
        return ranking_scores(truth[rarer] > 0, expected[rarer]) | accuracy if len(truth) == 2 else accuracy

    def bend(self, expected: Tensor, change: Tensor) -> Tensor:
        weighted = expected * change
        return weighted.addcmul_(expected, weighted.sum(-2, keepdim=True), value=-1)


class SeveralClasses(Classes):
    bend = Task.bend

    def marks(self, scores: Tensor, truth: Tensor, sharpness: float | None) -> Tensor:
        chosen = scores.gt_(0.5) if sharpness == math.inf else scores.sub_(0.5).mul_(SHARPNESS).sigmoid_()
        return 2 * (chosen * truth).sum(3) / (chosen.sum(3) + truth.sum(1)).mean(2, keepdim=True)

    def marked_by(self, truth: np.ndarray, sharpness: float | None) -> str:
        return "F1" if sharpness == math.inf else "F1, smoothed"

    def expected(self, scores: Tensor) -> Tensor:
        return scores.sigmoid()

    def scores_for(self, expected: Tensor) -> Tensor:
        return expected.logit(1e-6)

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        return (softplus(scores) - targets * scores).sum(-2)

    def rate(self, truth: np.ndarray, expected: np.ndarray) -> dict[str, float]:
        return {"micro-F1": f1(truth.T > 0, chosen_classes(expected.T)).micro / 100}


CLASSES, SEVERAL_CLASSES = Classes(), SeveralClasses()


def _placements(scores: Tensor, positive: Tensor) -> Tensor:
    """DeLong's marks: their mean is the AUC, and their standard error is the AUC's."""
    order, share = scores.argsort(2), positive.mean()
    positive = positive[order]
    below, above = (1 - positive).cumsum(2) / (1 - share), positive.flip(2).cumsum(2).flip(2) / share
    beaten = torch.where(positive > 0, below, above) / scores.shape[2]
    auc = beaten.mean(2, keepdim=True)
    marks = auc + (beaten - auc) / torch.where(positive > 0, share, 1 - share)
    return torch.empty_like(marks).scatter_(2, order, marks)


def _margins(train_rows: np.ndarray, known: np.ndarray, test_rows: np.ndarray, cost: float) -> np.ndarray:
    """(test nodes, classes) decision values, one class against the rest, as liblinear itself does it."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    margins = np.empty((len(test_rows), known.shape[1]))
    for column, members in enumerate(known.T):
        if members.all() or not members.any():
            margins[:, column] = np.inf if members.any() else -np.inf
            continue
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm = LinearSVC(C=cost, dual=False, random_state=0).fit(train_rows, members)
        margins[:, column] = svm.decision_function(test_rows)
    return margins
