"""What every kind of label answers, so that the planner, the predictor and the scores cannot disagree."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
import pandas as pd
from torch import Tensor

from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError
from gpu_embed.tasks.metrics import RANKING, Metric, NumberScores, Scores


class Task(ABC):
    """A predictor's scores and targets are (..., outputs, rows). A loss's gradient is `expected(scores) - targets`."""

    name: str  # the value of the option `task`
    metrics: tuple[Metric, Metric]  # in the order of the scores' fields
    learner: str  # that `score` fits
    guess_name: str
    guess_title: str

    @property
    def main(self) -> Metric:
        """Higher is better."""
        return self.metrics[0]

    @property
    def second(self) -> Metric:
        return self.metrics[1]

    @abstractmethod
    def on(self, labels: Labels) -> "Task":
        """The form of this task that fits these labels. It refuses those that it cannot take."""

    @abstractmethod
    def probe(self, vectors: np.ndarray, ids: Ids, train: Labels, test: Labels) -> pd.DataFrame:
        """The answers of a linear model on the vectors, whose row i belongs to `ids[i]`.

        Answers have a row for each test node, and one column of values, or one of probabilities for each class.
        """

    @abstractmethod
    def guessed(self, train: Labels, test: Labels) -> pd.DataFrame:
        """The same answer for every node."""

    @abstractmethod
    def judge(self, answers: pd.DataFrame, train: Labels, test: Labels) -> dict[str, float]:
        """By the metrics' keys."""

    @abstractmethod
    def score(self, vectors: np.ndarray, ids: Ids, train: Labels, test: Labels) -> Scores | NumberScores:
        """Of the probe."""

    def guess(self, train: Labels, test: Labels) -> tuple[float, ...]:
        """The guess's scores, in the order of the metrics."""
        if not len(train) or not len(test):
            raise InputError("Scoring needs at least one labelled node to learn from and one to test on.")
        scores = self.judge(self.guessed(train, test), train, test)
        return tuple(scores[metric.key] for metric in self.metrics)

    def shown(self, scores: Mapping[str, float]) -> tuple[Metric, ...]:
        """The metrics to show of some scores from `judge`, the most telling first."""
        return (*RANKING, self.main) if RANKING[0].key in scores else self.metrics

    @abstractmethod
    def truth(self, labels: Labels) -> np.ndarray:
        """(nodes, outputs): what the reward's models are fitted to."""

    @abstractmethod
    def marks(self, scores: Tensor, truth: Tensor, sharpness: float | None) -> Tensor:
        """(states, models, rows, outputs) -> a mark for each row, whose mean is the reward. It may overwrite `scores`.

        `sharpness` turns scores into a smooth choice. At infinity the choice is hard, and None leaves it to the task.
        """

    @abstractmethod
    def marked_by(self, truth: np.ndarray, sharpness: float | None) -> str:
        """What the marks' mean is called."""

    @abstractmethod
    def expected(self, scores: Tensor) -> Tensor:
        """The probabilities, or the values."""

    @abstractmethod
    def scores_for(self, expected: Tensor) -> Tensor:
        """The inverse of `expected`."""

    @abstractmethod
    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        """(..., rows)."""

    @abstractmethod
    def rate(self, truth: np.ndarray, expected: np.ndarray) -> dict[str, float]:
        """The usual figures of merit by name, the main one first. Each is 1 at best."""

    def variance(self, expected: Tensor) -> Tensor:
        """The loss's second derivative by each score."""
        return expected * (1 - expected)

    def bend(self, expected: Tensor, change: Tensor) -> Tensor:
        """The loss's Hessian times a change of all scores."""
        return self.variance(expected) * change

    def softened(self, targets: Tensor) -> Tensor:
        """Platt's targets for calibration, which keep a few easy labels from giving certainty."""
        doubt = 2 / (targets.shape[1] + 2)
        return targets * (1 - doubt) + doubt / max(2, len(targets))
