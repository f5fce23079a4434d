"""What the models that plan a curriculum share."""

from typing import Any, Protocol, TypeVar, cast

import numpy as np
from torch import Tensor

from gpu_embed.curriculum.options import PlanningOptions, SearchOptions
from gpu_embed.curriculum.replay import read_curriculum
from gpu_embed.curriculum.rewards import UserReward, function_name
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, notice
from gpu_embed.models.base import Model
from gpu_embed.models.result import State
from gpu_embed.planning.tree import Tree
from gpu_embed.tasks import task_named
from gpu_embed.tasks.classes import CLASSES
from gpu_embed.vectors.embedding import Embedding


class PlannedState(State, Protocol):
    @property
    def tree(self) -> Tree: ...


OptionsT = TypeVar("OptionsT", bound=SearchOptions)
StateT = TypeVar("StateT", bound=PlannedState)


class Planned(Model[OptionsT, Embedding, StateT]):
    def __init__(self, kind: type[OptionsT], reward: UserReward | None, replay: Any, options: dict[str, Any]) -> None:
        if reward is not None and not callable(reward):
            raise InputError(f"reward must be a function of the vectors, not {reward!r}.")
        names, inherited = (None, {}) if replay is None else read_curriculum(replay, self.kind)
        super().__init__(kind.create(**inherited | options))
        self._reward, self._replay = reward, names

    @property
    def curriculum(self) -> list[str]:
        """The names of the actions that gave the vectors."""
        return self.summary["curriculum"]

    @property
    def tree(self) -> Tree:
        """Every state that the search simulated. Its action numbers index `summary["actions"]`."""
        return self._result.state.tree

    def _made_with(self, labels: Labels | None) -> dict[str, Any]:
        """What identifies a run beside its options and data, once those are known to fit together."""
        if self.options.shuffle and self._replay is None:
            raise InputError("`shuffle` reorders a saved curriculum, so it needs `replay`.")
        task = labels and task_named(cast(PlanningOptions, self.options).task).on(labels)
        if labels and task is CLASSES and labels.look_numeric:
            notice(
                f"The labels are {len(labels.classes):,} different numbers, each taken as a class. "
                "For a numeric target, use `task='regression'`."
            )
        return {"rewards": self._reward and function_name(self._reward), "replayed actions": self._replay}


def flagged(ids: Ids, vectors: Tensor) -> Embedding:
    """A row of zeros is a node of which nothing is known."""
    rows = vectors.cpu().numpy()
    if not (evidence := np.asarray(rows.any(axis=1))).all():
        example = ids[int(evidence.argmin())]
        notice(f"{(~evidence).sum():,} nodes, such as {example!r}, have no edge that ties them to the others.")
    return Embedding(ids, rows, evidence=evidence)
