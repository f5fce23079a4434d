"""The task of giving each node a number."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.tasks.metrics import Metric, NumberScores, errors
from gpu_embed.tasks.task import Task

_RIDGES = np.logspace(-4, 4, 17)  # for rows of a mean squared length of 1
_WILD_GAP, _WILD_SHARE, _FEWEST_TO_TELL = 5, 0.015, 20


class Numbers(Task):
    name, learner, guess_name, guess_title = "regression", "A ridge regression", "mean", "mean value"
    metrics = Metric("r2", "r2", "R²", 2, best=1), Metric("mae", "mae", "MAE", None)

    def on(self, labels: Labels) -> Task:
        labels.numbers()
        return self

    def score(self, vectors: np.ndarray, ids: Ids, train: Labels, test: Labels) -> NumberScores:
        test = test.join(ids)[1]
        return NumberScores(**self.judge(self.probe(vectors, ids, train, test), train, test))

    def probe(self, vectors: np.ndarray, ids: Ids, train: Labels, test: Labels) -> pd.DataFrame:
        """The leave-one-out error on `train` chooses the ridge, and whether the vectors are scaled to unit length."""
        from sklearn.linear_model import RidgeCV
        from sklearn.preprocessing import normalize

        (train_rows, train), test_rows = train.join(ids), ids.rows(test.ids)
        if len(train) < 2:
            return self.guessed(train, test)
        rows, count = vectors[np.concatenate([train_rows, test_rows])].astype(np.float64), len(train)
        scalings = normalize(rows), rows / (np.sqrt(rows[:count].var(axis=0).sum()) or 1)
        fits = [(RidgeCV(_RIDGES).fit(each[:count], train.numbers()), each[count:]) for each in scalings]
        ridge, asked = max(fits, key=lambda fit: fit[0].best_score_)
        return pd.DataFrame(ridge.predict(asked))

    def guessed(self, train: Labels, test: Labels) -> pd.DataFrame:
        return pd.DataFrame(np.full(len(test), train.numbers().mean()))

    def judge(self, answers: pd.DataFrame, train: Labels, test: Labels) -> dict[str, float]:
        return errors(test.numbers(), answers.to_numpy(float)[:, 0])._asdict()

    def truth(self, labels: Labels) -> np.ndarray:
        """In standard deviations. The far tails are clipped, or one outlier would decide every step."""
        values = labels.numbers()
        clipped = values.clip(*np.quantile(values[~wild(values)], [0.01, 0.99]))
        values = clipped if clipped.std() else values
        return ((values - values.mean()) / (values.std() or 1))[:, None]

    def marks(self, scores: Tensor, truth: Tensor, sharpness: float | None) -> Tensor:
        return 1 - scores.sub_(truth).square_().squeeze(3)

    def marked_by(self, truth: np.ndarray, sharpness: float | None) -> str:
        return "R²"

    def expected(self, scores: Tensor) -> Tensor:
        return scores

    def scores_for(self, expected: Tensor) -> Tensor:
        return expected

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        return (scores - targets).square_().sum(-2) / 2

    def rate(self, truth: np.ndarray, expected: np.ndarray) -> dict[str, float]:
        return {"R²": errors(truth[0], expected[0]).r2}

    def variance(self, expected: Tensor) -> Tensor:
        return torch.ones_like(expected)

    def softened(self, targets: Tensor) -> Tensor:
        return targets


NUMBERS = Numbers()


def wild(values: np.ndarray) -> np.ndarray:
    """A mask of the few values, if any, that lie several times further from the median than all the others.

    Such are slips and codes for "unknown". A long tail has no such gap, or more values beyond it.
    """
    distances = np.abs(values - np.median(values))
    furthest = -np.sort(-distances)[: max(2, int(_WILD_SHARE * len(values))) + 1]
    gaps = np.flatnonzero((furthest[:-1] > _WILD_GAP * furthest[1:]) & (furthest[1:] > 0))
    return distances >= (furthest[gaps[-1]] if len(gaps) and len(values) >= _FEWEST_TO_TELL else np.inf)
