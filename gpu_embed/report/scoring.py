"""The report's scores: which labels they are tested on, and their baselines."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError
from gpu_embed.models.seen import SeenLabels
from gpu_embed.report.runs import task_of
from gpu_embed.tasks.classes import CLASSES
from gpu_embed.tasks.metrics import NumberScores, Scores
from gpu_embed.tasks.splits import Split
from gpu_embed.tasks.task import Task
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.lookup import member_mask

# The SVM's time grows with the labels times the classes.
_CELLS, _FEWEST = 100_000, 1000
_MOST_NUMBERS = 20_000


@dataclass(frozen=True)
class Trial:
    train: Labels
    test: Labels
    seen: bool  # whether the test labels may have shaped the vectors
    scoring: Task

    def rows_of(self, vectors: Vectors) -> Vectors:
        return vectors.select([*self.train.ids, *self.test.ids])

    def score(self, vectors: Vectors) -> Scores | NumberScores:
        used = self.rows_of(vectors)
        return self.scoring.score(used.vectors, used.ids, self.train, self.test)

    def __str__(self) -> str:
        return self.told(self.scoring.learner)

    def told(self, learner: str) -> str:
        whose = "training saw, so the scores may be too high" if self.seen else "training never saw"
        sizes = f"learnt from {len(self.train):,} labels and was tested on {len(self.test):,}"
        return f"{learner} {sizes} that {whose}."


def plan_trial(model: Any, vectors: Vectors, labels: Labels | None) -> Trial:
    """Test on labels that `model` never saw where there are any, and else on half of the labels. It may be None."""
    if labels is None:
        raise InputError("There are no labels to score against. Give some with `labels`.")
    labels, seen = labels.join(vectors.ids)[1], model._result.seen if model else SeenLabels()
    unseen, own = labels.take(~seen.among(labels.ids)), model and model.labels
    known = own and own.take(seen.among(own.ids) & member_mask(own.ids, vectors.ids))
    split = Split.of(model._result.graph) if model else Split(vectors.ids)
    if known and unseen and split.is_dated(known.ids):  # the others come before the last known label does
        unseen = unseen.take(split.moments(unseen.ids) >= split.moments(known.ids).max() + max(split.gap, 1e-9))
    train, test = (known, unseen) if known and unseen else split.divide(unseen or labels, 0.5)
    if not train or not test:
        raise InputError("Scoring needs at least two labelled nodes.")
    scoring = task_of(model or vectors, labels)
    most = max(_FEWEST, _CELLS // len(labels.classes)) if scoring is CLASSES else _MOST_NUMBERS
    return Trial(_at_most(train, most), _at_most(test, most), seen=not unseen, scoring=scoring)


def _at_most(labels: Labels, count: int) -> Labels:
    return labels.take(np.sort(np.random.default_rng(0).permutation(len(labels))[:count]))
