"""The state of a graph run, and the actions that change it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from torch import Tensor

from gpu_embed.algebra.meta_paths import Step
from gpu_embed.curriculum.action import Action
from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.curriculum.graph.views.fitted import FittedView
from gpu_embed.data.relations import path_name

SHARE = 0.5  # a new view's energy, as a share of that of all the others


@dataclass(frozen=True)
class Mix:
    """Which views stand side by side before they are reduced to the result's width."""

    energies: Mapping[str, float]  # each view's squared weight; none is 0
    tilt: int = 0  # 1 sharpens the result's spectrum, and -1 whitens it
    newest: str | None = None  # the view added last


@dataclass(frozen=True)
class MixAction(Action, ABC):
    """It only changes weights. The device then reduces and scores a whole batch of mixes at once."""

    @property
    def views(self) -> tuple[str, ...]:
        """The views that it may bring in."""
        return ()

    @abstractmethod
    def apply(self, mix: Mix) -> Mix | None:
        """The next state, or None where the action has nothing to do."""


@dataclass(frozen=True)
class AddView(MixAction):
    """Each time it is taken it adds the next of its `rungs`: beside the last one, or in its place."""

    rungs: tuple[str, ...]
    replaces: bool = False

    @property
    def views(self) -> tuple[str, ...]:
        return self.rungs

    def apply(self, mix: Mix) -> Mix | None:
        rung = max((place + 1 for place, view in enumerate(self.rungs) if view in mix.energies), default=0)
        if rung == len(self.rungs):
            return None
        energies, added = dict(mix.energies), SHARE * sum(mix.energies.values())
        if rung and self.replaces:
            added += energies.pop(self.rungs[rung - 1])
        return replace(mix, energies=energies | {self.rungs[rung]: added}, newest=self.rungs[rung])


def ladder(views: Views, word: str, way: str, step: Step, count: int, kind: str, done: str) -> tuple[str, ...]:
    """Define `count` views of a `kind`, each one `step` beyond the one before. `done` is the verb in their titles."""
    source, loops = views.sources[word], "+".join(path_name(loop.path) for loop in views.ways()[way])

    def make(below: str, fitted: FittedView) -> Tensor:
        return source.finish(step(views[below]), fitted)

    rungs = [source.view]
    for times in range(1, count + 1):
        title = f"{word}, {done} along {way}" + (f" {times} times" if times > 1 else "")
        rungs.append(views.define(f"{kind}:{source.name}:{loops}:{times}", title, partial(make, rungs[-1])))
    return tuple(rungs[1:])
