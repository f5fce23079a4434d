"""The reward for labels: how well ridge models on a state's vectors answer labels that they did not learn."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.dense import unit_rows, upload
from gpu_embed.algebra.ridge import RIDGE, held_out_scores
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels, merged
from gpu_embed.errors import notice
from gpu_embed.tasks.classes import SHARPNESS
from gpu_embed.tasks.splits import Split
from gpu_embed.tasks.task import Task

FEWEST_LABELS = 10
CAUTION = 1.0  # standard errors
_EARLIER = 0.6  # of dated labels teach the models, and the later ones are marked


class Probe(NamedTuple):
    """The reward's models. More rows would cost time and hardly lower the noise."""

    ridges: tuple[float, ...] = (0.4, 4.0, 40.0)
    most_rows: int = 3000
    sharpness: float | None = None  # see `Task.marks`


STAR_PROBE, PAPER_PROBE = Probe((RIDGE,), 20_000, SHARPNESS), Probe((RIDGE,), 20_000, math.inf)


def can_reward(labels: Labels, validation: Labels | None = None) -> bool:
    if len(labels) + len(validation or ()) >= FEWEST_LABELS and len(np.unique(labels.matrix.indices)) >= 2:
        return True
    notice(f"A reward needs {FEWEST_LABELS} labels of two classes or more, so the labels are not used to plan.")
    return False


class LabelReward:
    """The models are fitted on the training labels. Each labelled node then gets a mark without its own label's help.

    The score is the marks' mean, for the best model. After `compare_with`, it is less CAUTION standard errors of the
    marks' change, so that a long search cannot collect noise. Nodes in `unscored` teach the models and get no mark.
    """

    def __init__(
        self,
        task: Task,
        split: Split,
        labels: Labels,
        validation: Labels | None,
        seed: int,
        device: torch.device,
        probe: Probe = Probe(),  # noqa: B008
        unscored: Ids | None = None,
    ) -> None:
        every = merged(labels, validation) or labels
        if split.is_dated(every.ids):
            labels, validation = split.divide(every, _EARLIER)
            unscored = labels.ids
        elif len(copies := every.ids[split.originals(every) != np.arange(len(every))]):
            labels, validation = labels.without(copies) or labels, validation and validation.without(copies)
        generator, others, most = np.random.default_rng(seed), len(validation or ()), probe.most_rows
        parts = [labels.take(generator.permutation(len(labels))[: max(most - others, 2 * most // 3)])]
        if validation:
            parts.append(validation.take(generator.permutation(others)[: most - len(parts[0])]))
        used = merged(parts[0], parts[1] if validation else None) or labels
        self._task, self._probe, truth = task.on(labels), probe, task.truth(used).astype(np.float32)
        self.name = f"held-out {self._task.marked_by(truth, probe.sharpness)}"
        self.rows, known = upload(split.ids.rows(used.ids), device), upload(truth[: len(parts[0])], device)
        scored = np.flatnonzero(unscored.rows(used.ids) < 0) if unscored else np.arange(len(used))
        self._scored, self._truth = upload(scored, device) if unscored else slice(None), upload(truth[scored], device)
        self._prior = known.mean(0)
        self._targets = known - self._prior
        self._baseline: Tensor | None = None

    def compare_with(self, start: Tensor) -> None:
        """`start` is (1, rows, d): the state whose marks the others must beat."""
        marks = self._marks(start)[0]
        self._baseline = marks.index_select(0, marks.mean(1).argmax(0, keepdim=True))

    def __call__(self, vectors: Tensor) -> Tensor:
        marks = self._marks(vectors)
        scores = marks.mean(2)
        if self._baseline is not None:
            scores -= marks.sub_(self._baseline).std(2).mul_(CAUTION / marks.shape[2] ** 0.5)
        return scores.amax(1).nan_to_num_(0.0)

    def _marks(self, vectors: Tensor) -> Tensor:
        """(states, rows, d) -> (states, ridges, scored rows)."""
        inputs = unit_rows(vectors).contiguous()
        inputs -= inputs[:, : len(self._targets)].mean(1, keepdim=True)
        scores = held_out_scores(inputs, self._targets, self._probe.ridges).add_(self._prior)
        return self._task.marks(scores[:, :, self._scored], self._truth, self._probe.sharpness)
