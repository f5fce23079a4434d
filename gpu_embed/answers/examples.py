"""The labelled nodes that a predictor learns from, with their labels as a matrix of targets."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from gpu_embed.answers.nodes import Nodes
from gpu_embed.data.ids import Ids, checksum
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, warn
from gpu_embed.tasks.numbers import NUMBERS, wild
from gpu_embed.tasks.splits import Fold, Split
from gpu_embed.tasks.task import Task
from gpu_embed.vectors.lookup import member_mask

_FEW_LABELS = 30
_ENOUGH_HELD_OUT = 2000  # labels; further folds would not move the choice or the calibration
_MOST_HELD_OUT, _MOST_HELD_SCORES = 8000, 2**20
_AT_A_BOUND = 0.02  # of the labels, and at least three


class Unit(NamedTuple):
    """A number is `mean` + `spread` × its target, and lies between `least` and `most`."""

    mean: float = 0.0
    spread: float = 1.0
    least: float = -np.inf
    most: float = np.inf

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        """Answers keep the labels' sign, and stay within an end that many labels share, as on a scale of ratings."""

        def floor(values: np.ndarray) -> float:
            least = float(values.min())
            if np.sum(values == least) >= max(3, _AT_A_BOUND * len(values)):
                return least
            return least / 2 if least >= 0 else -np.inf

        return cls(float(values.mean()), float(values.std()), floor(values), -floor(-values))

    def numbers(self, targets: np.ndarray) -> np.ndarray:
        return (self.mean + self.spread * targets).clip(self.least, self.most)


@dataclass(frozen=True, eq=False)
class Examples:
    nodes: Nodes
    labels: Labels
    targets: sparse.csr_array  # (nodes, outputs), float32: 1 for each class of a node, or its standardised number
    task: Task
    classes: Ids  # of the outputs; none for a number
    unit: Unit
    split: Split
    validation_mask: np.ndarray  # (nodes,) bool: those that may be held out, to choose and to calibrate
    on_validation: bool  # whether those are the validation labels
    groups: np.ndarray | None = None  # in place of `originals`: the first of the nodes that each must be tested without

    @classmethod
    def of(cls, nodes: Nodes, labels: Labels, task: Task, split: Split, validation: Ids, shaping: Ids) -> Self:
        """`labels` are those of `nodes`, in their order.

        The labels of the nodes in `shaping` moved the vectors, so they look easier than they are and cannot judge.
        """
        if task is NUMBERS:
            if (far := wild(values := labels.numbers())).any():
                example = f"{values[far][0]:g} of {labels.ids[far][0]!r}"
                warn(f"Left out {far.sum()} label(s) far from all the others, such as the {example}. Check them.")
                nodes, labels, values = nodes.take(np.flatnonzero(~far)), labels.take(~far), values[~far]
            if len(np.unique(values)) < 2:
                raise InputError("Predicting needs two different numbers or more among the nodes with evidence.")
            classes, unit = Ids([]), Unit.of(values)
            targets = sparse.csr_array((values[:, None] - unit.mean) / unit.spread)
        else:
            present = np.unique(labels.matrix.indices)
            if len(present) < 2:
                raise InputError(
                    f"Predicting needs two classes or more among the nodes with evidence, not {len(present)}."
                )
            classes, unit, targets = labels.classes[present], Unit(), labels.matrix[:, present]
        validation = Ids([]) if split.is_dated(labels.ids) else validation
        mask = _validation_mask(labels.ids, validation, shaping, "intervals" if task is NUMBERS else "confidences")
        return cls(nodes, labels, targets.astype(np.float32), task.on(labels), classes, unit, split, *mask)

    @cached_property
    def originals(self) -> np.ndarray:
        return self.split.originals(self.labels) if self.groups is None else self.groups

    @cached_property
    def keys(self) -> np.ndarray:
        return self.nodes.keys()

    @cached_property
    def is_dated(self) -> bool:
        return self.split.is_dated(self.labels.ids)

    def folds(self, count: int, seed: int) -> list[Fold]:
        most = int(np.clip(_MOST_HELD_SCORES // self.targets.shape[1], 300, _MOST_HELD_OUT))
        size = min(most, -(-len(np.unique(self.originals)) // count)) if not self.is_dated else most
        enough = min(_ENOUGH_HELD_OUT, most // 2)
        return self.split.folds(self.labels, self.originals, self.validation_mask, max(1, size), enough, seed)

    def digest(self) -> str:
        vectors = self.nodes.vectors
        facts = Ids([type(self.task).__name__, self.unit, vectors.fingerprint, vectors._digest()])
        return checksum(facts, vectors.ids, self.nodes.rows, self.targets, self.classes, self.validation_mask)


def _validation_mask(labelled: Ids, validation: Ids, shaping: Ids, doubts: str) -> tuple[np.ndarray, bool]:
    safe = ~member_mask(labelled, shaping)
    if (given := safe & member_mask(labelled, validation)).sum() >= _FEW_LABELS:
        return given, True
    if not safe.any():
        fault = "too narrow" if doubts == "intervals" else "too high"
        warn(f"Every label shaped the vectors, so the {doubts} are {fault}. Give further ones with `labels`.")
        safe = ~safe
    elif safe.sum() < _FEW_LABELS:
        warn(f"The {doubts} rest on only {safe.sum()} labels, so they are rough.")
    return safe, False
