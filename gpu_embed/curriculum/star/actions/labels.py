"""`labels`, for semi-supervised runs: add the classes, known or predicted, that reach a centre along its edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from gpu_embed.algebra.dense import per_branch
from gpu_embed.curriculum.action import History
from gpu_embed.curriculum.star.batch import Batch, LinearAction, Star
from gpu_embed.curriculum.star.linear import Linear

LABEL_SHARE = 0.15  # of the vectors' mean length, for each such action
# The classifier's directions come from every label, so beyond this the reward goes on rising while test scores fall.
MOST_TIMES = 2


@dataclass(frozen=True)
class Labels(LinearAction):
    def may_follow(self, history: History) -> bool:
        return bool(history) and history.count(self) < MOST_TIMES

    @classmethod
    def apply(cls, actions: Sequence[Self], batch: Batch) -> Linear:
        return batch.states.scaled(1.0)  # it acts in `with_labels`


def offered(star: Star) -> list[Labels]:
    return [Labels("labels")] if star.known else []


def with_labels(star: Star, states: Linear, histories: Sequence[History]) -> Linear:
    """Classes are spread last and without any echo, or a centre's own label would come back to it."""
    counts = np.array([sum(isinstance(action, Labels) for action in history) for history in histories])
    if not star.known or not counts.any():
        return states

    def propagate(classes: torch.Tensor) -> Linear:
        return star.round(histories, lambda kind: star.propagators[kind].spread(classes, echo=1.0, level=False))

    return states.mixed(
        star.known.spread(states.vectors, propagate), per_branch(LABEL_SHARE * counts, star.backend.device)
    )
