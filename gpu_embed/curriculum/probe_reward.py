"""A reward that tries several ridge models on a state, and believes a gain only beyond its noise."""

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.dense import unit_rows, upload
from gpu_embed.curriculum.rewards import MOST_CLASSES, SHARPNESS, held_out_scores
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels

MOST_ROWS = 3000
RIDGES = 0.4, 4.0, 40.0
SOFTNESS = 0.2  # the softmax's temperature, in standard deviations of the scores
CAUTION = 1.0  # standard errors


class ProbeReward:
    """The models are fitted on the training labels. Each labelled node then gets a mark without its own label's help.

    The score is the marks' mean, for the best model. After `compare_with`, it is less CAUTION standard errors of the
    marks' change, so that a long search cannot collect noise.
    """

    def __init__(
        self, ids: Ids, labels: Labels, validation: Labels | None, numeric: bool, seed: int, device: torch.device
    ) -> None:
        generator, others = np.random.default_rng(seed), len(validation or ())
        parts = [labels.take(generator.permutation(len(labels))[: max(MOST_ROWS - others, 2 * MOST_ROWS // 3)])]
        if validation:
            parts.append(validation.take(generator.permutation(others)[: MOST_ROWS - len(parts[0])]))
        self.rows, self._fitted = upload(np.concatenate([ids.rows(part.ids) for part in parts]), device), len(parts[0])
        truth = _values(parts) if numeric else _classes(parts)
        two = not numeric and truth.shape[1] == 2 and not labels.multi and truth.any(axis=0).all()
        measure = "R²" if numeric else "F1" if labels.multi else "AUC" if two else "accuracy"
        self._marks = {"R²": self._closeness, "F1": self._overlap, "AUC": self._placements, "accuracy": self._chance}[
            measure
        ]
        self.name = f"held-out {measure}{'' if numeric or two else ', smoothed'}"
        self._truth = upload(truth.astype(np.float32), device)
        self._prior = self._truth[: self._fitted].mean(0)
        self._targets = self._truth[: self._fitted] - self._prior
        self._baseline: Tensor | None = None

    def compare_with(self, start: Tensor) -> None:
        """`start` is (1, rows, d): the state whose marks the others must beat."""
        marks = self._all_marks(start)[0]
        self._baseline = marks.index_select(0, marks.mean(1).argmax(0, keepdim=True))

    def __call__(self, vectors: Tensor) -> Tensor:
        marks = self._all_marks(vectors)
        scores = marks.mean(2)
        if self._baseline is not None:
            scores -= marks.sub_(self._baseline).std(2).mul_(CAUTION / len(self.rows) ** 0.5)
        return scores.amax(1).nan_to_num_(0.0)

    def _all_marks(self, vectors: Tensor) -> Tensor:
        """(states, rows, d) -> (states, ridges, rows)."""
        inputs = unit_rows(vectors).contiguous()
        inputs -= inputs[:, : self._fitted].mean(1, keepdim=True)
        return self._marks(held_out_scores(inputs, self._targets, RIDGES).add_(self._prior))

    def _chance(self, scores: Tensor) -> Tensor:
        spread = (scores - self._prior).std((2, 3), keepdim=True).mul_(SOFTNESS).clamp_min_(1e-9)
        return scores.div_(spread).softmax(3).mul_(self._truth).sum(3)

    def _overlap(self, scores: Tensor) -> Tensor:
        chosen = scores.sub_(0.5).mul_(SHARPNESS).sigmoid_()
        return 2 * (chosen * self._truth).sum(3) / (chosen.sum(3) + self._truth.sum(1))

    def _closeness(self, scores: Tensor) -> Tensor:
        return 1 - scores.sub_(self._truth).square_().squeeze(3)

    def _placements(self, scores: Tensor) -> Tensor:
        """DeLong's: the marks' mean is the AUC, and their standard error is the AUC's."""
        order = scores[..., 1].argsort(2)
        positive, share = self._truth[:, 1][order], self._truth[:, 1].mean()
        below, above = (1 - positive).cumsum(2) / (1 - share), positive.flip(2).cumsum(2).flip(2) / share
        beaten = torch.where(positive > 0, below, above) / len(self.rows)
        auc = beaten.mean(2, keepdim=True)
        marks = auc + (beaten - auc) / torch.where(positive > 0, share, 1 - share)
        return torch.empty_like(marks).scatter_(2, order, marks)


def _classes(parts: list[Labels]) -> np.ndarray:
    """(rows, classes) of 0 and 1, in the training labels' classes."""
    classes = parts[0].commonest(MOST_CLASSES).classes
    places = [part.classes.rows(classes) for part in parts]
    return np.vstack(
        [part.matrix[:, own.clip(0)].toarray() * (own >= 0) for part, own in zip(parts, places, strict=True)]
    )


def _values(parts: list[Labels]) -> np.ndarray:
    """(rows, 1), in standard deviations. The far tails are clipped, or one outlier would decide every step."""
    values = np.concatenate([part.numbers() for part in parts])
    clipped = values.clip(*np.quantile(values, [0.01, 0.99]))
    values = clipped if clipped.std() else values
    return ((values - values.mean()) / (values.std() or 1))[:, None]
