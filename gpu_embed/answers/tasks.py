"""The three kinds of answer, each as the loss that turns a model's scores into it."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor
from torch.nn.functional import softplus


class Task(ABC):
    """Scores and targets are both (rows, outputs). Each loss has `expected(scores) - targets` as its gradient."""

    name: str

    @abstractmethod
    def expected(self, scores: Tensor) -> Tensor:
        """The probabilities, or the values."""

    @abstractmethod
    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        """Summed over the rows."""

    @abstractmethod
    def measure(self, scores: Tensor, targets: Tensor) -> tuple[str, float]:
        """The name and the value of the usual figure of merit."""

    def variance(self, expected: Tensor) -> Tensor:
        """The loss's second derivative by each score."""
        return expected * (1 - expected)

    def curvature(self, expected: Tensor, change: Tensor) -> Tensor:
        """The loss's second derivative along a change of all scores."""
        return (self.variance(expected) * change.square()).sum()

    def softened(self, targets: Tensor) -> Tensor:
        """Platt's targets for calibration, which keep a few easy labels from giving certainty."""
        doubt = 2 / (len(targets) + 2)
        return targets * (1 - doubt) + doubt / max(2, targets.shape[1])


class OneClass(Task):
    name = "one class"

    def expected(self, scores: Tensor) -> Tensor:
        return self._logs(scores).exp()

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        return -(targets * self._logs(scores)).sum()

    def measure(self, scores: Tensor, targets: Tensor) -> tuple[str, float]:
        return "accuracy", float(targets.gather(1, scores.argmax(1, keepdim=True)).mean())

    def curvature(self, expected: Tensor, change: Tensor) -> Tensor:
        return (expected * (change - (expected * change).sum(1, keepdim=True)).square()).sum()

    def _logs(self, scores: Tensor) -> Tensor:
        # The CPU's softmax is several times faster across long rows than across a few classes.
        return scores.T.contiguous().log_softmax(0).T if scores.shape[1] < 16 else scores.log_softmax(1)


class SeveralClasses(Task):
    name = "several classes"

    def expected(self, scores: Tensor) -> Tensor:
        return scores.sigmoid()

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        return (softplus(scores) - targets * scores).sum()

    def measure(self, scores: Tensor, targets: Tensor) -> tuple[str, float]:
        chosen = (scores > 0).scatter(1, scores.argmax(1, keepdim=True), True)
        return "micro-F1", float(2 * (targets * chosen).sum() / (targets.sum() + chosen.sum()))


class Number(Task):
    name = "a number"

    def expected(self, scores: Tensor) -> Tensor:
        return scores

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        return (scores - targets).square().sum() / 2

    def measure(self, scores: Tensor, targets: Tensor) -> tuple[str, float]:
        return "R²", float(1 - (scores - targets).square().mean() / targets.var(correction=0).clamp_min(1e-12))

    def variance(self, expected: Tensor) -> Tensor:
        return torch.ones_like(expected)

    def softened(self, targets: Tensor) -> Tensor:
        return targets


ONE_CLASS, SEVERAL_CLASSES, NUMBER = OneClass(), SeveralClasses(), Number()
