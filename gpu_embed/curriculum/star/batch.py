"""What the default star actions work with: the network's operators, and a batch of branches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self, cast

import numpy as np
from torch import Tensor

from gpu_embed.algebra.dense import directions, per_branch
from gpu_embed.curriculum.action import Action, History
from gpu_embed.curriculum.moves import Pulse
from gpu_embed.curriculum.options import StarOptions
from gpu_embed.curriculum.settings import StarSettings
from gpu_embed.curriculum.star.label_spread import KnownClasses
from gpu_embed.curriculum.star.linear import Linear
from gpu_embed.curriculum.star.propagation import Propagator
from gpu_embed.curriculum.star.starts import WHITENING, line_directions, random_directions, spectral_directions
from gpu_embed.data.networks import StarNetwork
from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import Backend

SHARE = 0.3  # of the vectors' mean length that an action mixes in


@dataclass(frozen=True)
class LinearAction(Action, ABC):
    """Built from `Linear`'s operations, so that new centres get it too."""

    renews: ClassVar[bool] = False  # the result is a fresh round of propagation, with none of the parent's tables in it

    def may_follow(self, history: History) -> bool:
        return bool(history)  # a start comes first

    def reweighed(self, weights: np.ndarray) -> np.ndarray:
        """The edge types' weights (types,) after this action."""
        return weights

    @classmethod
    @abstractmethod
    def apply(cls, actions: Sequence[Self], batch: "Batch") -> Linear:
        """The new state of each branch of the batch, at any scale, in memory of its own."""


@dataclass(eq=False)
class Star:
    """One network, and what a run computes from it once. Siblings share the last `remembered` blocks of their work."""

    network: StarNetwork
    options: StarOptions
    settings: StarSettings
    backend: Backend
    pulse: Pulse
    width: int
    known: KnownClasses | None
    remembered: int
    samples: int = 0

    def __post_init__(self) -> None:
        self.types, centers = list(self.network.types), self.network.ids
        self.propagators = [
            Propagator(kind, edges.matrix, self.backend, centers.rows(edges.ids))
            for kind, edges in enumerate(self.network.types.values())
        ]
        self.spreading = [each.kind for each in self.propagators if each.size]
        if not self.spreading:
            raise InputError("No two centre nodes share an attribute, so nothing can be learnt about their likeness.")
        self._memo: dict[Hashable, Linear] = {}
        self._held = 0  # its blocks

    def trace(self) -> None:
        """From now on every result holds its tables."""
        _ = self.opening  # not itself traced
        self._memo, self._held, self.remembered = {}, 0, 0
        for propagator in self.propagators:
            propagator.tracing = True

    def weights(self, histories: Sequence[History]) -> np.ndarray:
        """(branches, types)."""
        weights = np.ones((len(histories), len(self.types)))
        for row, history in zip(weights, histories, strict=True):
            for action in history:
                row[:] = cast(LinearAction, action).reweighed(row)
        return weights

    def round(self, histories: Sequence[History], part: Callable[[int], Linear]) -> Linear:
        """The sum of each type's `part`, at the weights that each branch has reached."""
        weights, (first, *others) = per_branch(self.weights(histories).T, self.backend.device).unbind(), self.spreading
        total = part(first).scaled(weights[first])
        for kind in others:
            self.pulse()
            total = total.plus(part(kind), weights[kind], reuse=True)
        return total

    def remember(self, key: Hashable, compute: Callable[[], Linear]) -> Linear:
        if key in self._memo:
            self._memo[key] = self._memo.pop(key)
            return self._memo[key]
        value = self._memo[key] = compute()
        self._held += len(value.vectors)
        while self._held > self.remembered:
            self._held -= len(self._memo.pop(next(iter(self._memo))).vectors)
        return value

    @cached_property
    def opening(self) -> Tensor:
        """(1, centres, width)."""
        noise = random_directions(len(self.network.ids), self.width, self.options.seed, self.backend.device)
        if "spectral" in self.options.without:
            return noise
        return spectral_directions([self.propagators[kind] for kind in self.spreading], noise, self.pulse)

    @cached_property
    def line_result(self) -> Tensor:
        """(1, centres, width)."""
        how = self.options.negatives, self.settings.rate, self.options.seed, self.backend, self.pulse
        vectors, samples = line_directions(self.network, self.opening, *how)
        self.samples += samples
        return vectors


class Parents:
    """The distinct states that a batch starts from. Propagation runs on these, once for all their children."""

    def __init__(self, star: Star, states: dict[History, Linear]) -> None:
        self.star, self.states, self._key = star, states, tuple(states)

    def spread(self, kind: int) -> Linear:
        return self.star.remember((self._key, kind), lambda: self.star.propagators[kind].spread(self._inputs))

    def round(self) -> Linear:
        return self.star.remember((self._key, "round"), lambda: self.star.round(self._key, self.spread))

    @cached_property
    def _inputs(self) -> Tensor:
        def compute() -> Linear:
            inputs = directions(Linear.join(list(self.states.values())).vectors, WHITENING)
            return Linear(inputs.transpose(0, 1).contiguous().transpose(0, 1))  # as the sparse products read it

        return self.star.remember((self._key, "inputs"), compute).vectors


@dataclass(frozen=True, eq=False)
class Batch:
    """The branches that take one class of action. Each result is (branches, centres, width)."""

    star: Star
    histories: list[History]  # of each branch's parent
    parents: Parents

    @cached_property
    def states(self) -> Linear:
        return Linear.join([self.parents.states[history] for history in self.histories])

    def spread(self, kinds: Sequence[int]) -> Linear:
        """Each branch's state, propagated along its own edge type."""
        spreads = {kind: self._by_parent(self.parents.spread(kind)) for kind in dict.fromkeys(kinds)}
        return Linear.join([spreads[kind][history] for kind, history in zip(kinds, self.histories, strict=True)])

    def round(self) -> Linear:
        """Each branch's state, propagated along every type."""
        rounds = self._by_parent(self.parents.round())
        return Linear.join([rounds[history] for history in self.histories])

    def _by_parent(self, result: Linear) -> dict[History, Linear]:
        return dict(zip(self.parents.states, result.split(), strict=True))
