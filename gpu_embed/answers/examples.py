"""The labelled nodes that a predictor learns from, with their labels as a matrix of targets."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from gpu_embed.answers.nodes import Nodes
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import checksum
from gpu_embed.errors import InputError, warn
from gpu_embed.tasks.classes import CLASSES
from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.tasks.task import Task
from gpu_embed.vectors.lookup import member_mask

_FEW_LABELS = 30


@dataclass(frozen=True, eq=False)
class Examples:
    nodes: Nodes
    targets: sparse.csr_array  # (nodes, outputs), float32: 1 for each class of a node, or its standardised number
    task: Task
    classes: Ids  # of the outputs; none for a number
    unit: tuple[float, float]  # a number is unit[0] + unit[1] × its target
    validation_mask: np.ndarray  # (nodes,) bool: those that may be held out, to choose and to calibrate
    on_validation: bool  # whether those are the validation labels

    @classmethod
    def of(cls, nodes: Nodes, labels: Labels, validation: Ids, shaping: Ids, regression: bool) -> Self:
        """`labels` are those of `nodes`, in their order.

        The labels of the nodes in `shaping` moved the vectors, so they look easier than they are and cannot judge.
        """
        task: Task
        if regression:
            values = labels.numbers()
            if len(np.unique(values)) < 2:
                raise InputError("Predicting needs two different numbers or more among the nodes with evidence.")
            task, classes, unit = NUMBERS, Ids([]), (float(values.mean()), float(values.std()))
            targets = sparse.csr_array((values[:, None] - unit[0]) / unit[1])
        else:
            present = np.unique(labels.matrix.indices)
            if len(present) < 2:
                raise InputError(
                    f"Predicting needs two classes or more among the nodes with evidence, not {len(present)}."
                )
            task, classes, unit = CLASSES.on(labels), labels.classes[present], (0.0, 1.0)
            targets = labels.matrix[:, present]
        mask, on_validation = _validation_mask(
            labels.ids, validation, shaping, "intervals" if regression else "confidences"
        )
        return cls(nodes, targets.astype(np.float32), task, classes, unit, mask, on_validation)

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
