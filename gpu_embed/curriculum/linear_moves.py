"""The actions of `actions='all'`: a spectral start, propagation, whitening and merging."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gpu_embed.curriculum.label_spread import KnownClasses
from gpu_embed.curriculum.linear import Linear, directions, mean_length, whitener
from gpu_embed.curriculum.moves import Pulse
from gpu_embed.curriculum.options import StarOptions
from gpu_embed.curriculum.projector import Projector, with_anchor
from gpu_embed.curriculum.propagation import Propagator
from gpu_embed.curriculum.settings import Settings
from gpu_embed.curriculum.snapshots import Snapshots, State
from gpu_embed.curriculum.starts import WHITENING, line_directions, random_directions, spectral_directions
from gpu_embed.data.networks import StarNetwork
from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import Backend
from gpu_embed.planning.tree import Path

REWEIGHING = {"more": 2.0, "less": 0.4}  # factors of a type's weight
POWERS = {"whiten": 0.15, "sharpen": -0.1}
SHARE = 0.3  # of the vectors' mean length that `propagate` and `follow` add
LABEL_SHARE = 0.15  # the same, for each `labels` action
# The classifier's directions come from every label, so beyond this the reward goes on rising while test scores fall.
MOST_LABEL_ACTIONS = 2
ANCHOR = 0.7  # see `with_anchor`
ANCHORED_FROM = 16  # narrower vectors cannot spare a dimension for it
_KINDS = {"more": "reweigh", "less": "reweigh", "sharpen": "whiten"}  # as `without` names them


class Action(NamedTuple):
    verb: str
    kind: int | None = None  # the edge type's position


class LinearMoves:
    """A state is one block of vectors with a mean length of 1. The types' weights follow from its path.

    Siblings share most of their work, so the last `remembered` intermediate blocks are kept.
    """

    forks = False

    def __init__(
        self,
        network: StarNetwork,
        options: StarOptions,
        settings: Settings,
        backend: Backend,
        pulse: Pulse,
        known: KnownClasses | None = None,
        remembered: int = 0,
    ) -> None:
        self.network, self.options, self.settings, self.backend, self.pulse = network, options, settings, backend, pulse
        self.known, self.remembered, self.samples = known, remembered, 0
        self._anchor = ANCHOR if options.dim >= ANCHORED_FROM else None
        self._shape = len(network.ids), options.dim - (self._anchor is not None)
        self._propagators = [Propagator(*each, network.ids, backend) for each in enumerate(network.types.values())]
        self._spreading = [each for each in self._propagators if each.size]
        if not self._spreading:
            raise InputError("No two centre nodes share an attribute, so nothing can be learnt about their likeness.")
        self._actions, types = self._list_actions(), list(network.types)
        self.names = [verb if kind is None else f"{verb}:{types[kind]}" for verb, kind in self._actions]
        self._memo: dict[tuple, Any] = {}

    def allowed(self, path: Path) -> Sequence[int]:
        if not path:
            return [0]
        last = len(self._actions) - 1
        return range(1, last if self._label_count(path) >= MOST_LABEL_ACTIONS else last + 1)

    def start(self) -> State:
        return (torch.zeros(self._shape, dtype=torch.float32, device=self.backend.device),)

    def step_bytes(self, action: int) -> int:
        return 4 * self._shape[0] * self._shape[1]

    def fork(self, parents: Sequence[State], paths: Sequence[Path], snapshots: Snapshots) -> list[State]:
        return list(parents)

    def advance(self, states: Sequence[State], paths: Sequence[Path]) -> list[State]:
        return [(self._take(Linear(state[0]), path).vectors,) for state, path in zip(states, paths, strict=True)]

    def vectors(self, state: State, path: Path, rows: Tensor) -> Tensor:
        return with_anchor(self._with_labels(Linear(state[0]), path).vectors.index_select(0, rows), self._anchor)

    def finish(self, path: Path, state: State | None) -> tuple[Tensor, Projector]:
        """Always a replay, since only the chosen path is worth tracing."""
        _ = self._opening  # not itself traced
        self._memo, self.remembered = {}, 0
        for propagator in self._propagators:
            propagator.tracing = True
        result = Linear(self.start()[0])
        for length in range(1, len(path) + 1):
            result = self._take(result, path[:length])
        result = self._with_labels(result, path)
        return with_anchor(result.vectors, self._anchor), Projector(result.tables, self._anchor)

    def _list_actions(self) -> list[Action]:
        verbs = [*REWEIGHING, "propagate"] if len(self._spreading) > 1 else ["propagate"]
        actions = [Action(verb, each.kind) for each in self._spreading for verb in verbs]
        actions += [Action("follow", each.kind) for each in self._propagators if each.linked]
        actions += [Action(verb) for verb in (*POWERS, "merge")]
        actions = [each for each in actions if _KINDS.get(each.verb, each.verb) not in self.options.without]
        if not actions:
            raise InputError("`without` leaves no action to plan with.")
        start = Action("random" if "spectral" in self.options.without else "spectral")
        return [start, *actions, *[Action("labels")] * bool(self.known)]

    def _take(self, parent: Linear, path: Path) -> Linear:
        (verb, kind), before = self._actions[path[-1]], path[:-1]
        if verb == "labels":  # it acts in `_with_labels`
            return parent
        if not before:
            result = self._round(self._opening, before)
        elif verb in POWERS:
            result = parent.mapped(whitener(parent.vectors, POWERS[verb]))
        elif kind is None:
            key = "line", *self._weights(before)
            result = parent.merged(self._remember(key, lambda: self._round(self._line_result, before)))
        elif verb == "follow":
            result = parent.mixed(self._propagators[kind].follow(directions(parent.vectors, 0)), SHARE)
        elif verb == "propagate":
            result = parent.mixed(self._spread(parent, before, kind), SHARE)
        else:
            result = self._reweighed(parent, before, kind, REWEIGHING[verb])
        return result.scaled(1 / mean_length(result.vectors))

    def _reweighed(self, parent: Linear, before: Path, kind: int, factor: float) -> Linear:
        """One round along every type, with a new weight for this one."""
        weights = self._weights(before)
        if not self.remembered:  # the same sums, without computing the directions again for each type
            inputs = directions(parent.vectors, WHITENING)
            total, part = self._round(inputs, before), self._propagators[kind].spread(inputs)
        else:
            total = self._remember(
                (before, "all"), lambda: self._sum(before, lambda k: self._spread(parent, before, k))
            )
            part = self._spread(parent, before, kind)
        return total.plus(part, weights[kind] * (factor - 1))

    def _spread(self, parent: Linear, before: Path, kind: int) -> Linear:
        def compute() -> Linear:
            inputs = self._remember((before, "inputs"), lambda: directions(parent.vectors, WHITENING))
            return self._propagators[kind].spread(inputs)

        return self._remember((before, kind), compute)

    def _round(self, inputs: Tensor, path: Path, **how: Any) -> Linear:
        return self._sum(path, lambda kind: self._propagators[kind].spread(inputs, **how))

    def _sum(self, path: Path, part: Callable[[int], Linear]) -> Linear:
        weights, (first, *others) = self._weights(path), [each.kind for each in self._spreading]
        total = part(first).scaled(weights[first])
        for kind in others:
            self.pulse()
            total = total.plus(part(kind), weights[kind])
        return total

    def _weights(self, path: Path) -> list[float]:
        weights = [1.0] * len(self._propagators)
        for verb, kind in (self._actions[action] for action in path):
            if verb in REWEIGHING and kind is not None:
                weights[kind] *= REWEIGHING[verb]
                weights = [weight / max(weights) for weight in weights]
        return weights

    def _label_count(self, path: Path) -> int:
        return sum(self._actions[action].verb == "labels" for action in path)

    def _with_labels(self, state: Linear, path: Path) -> Linear:
        """Classes are spread last and without any echo, or a centre's own label would come back to it."""
        count = self._label_count(path)
        if not count or not self.known:
            return state
        spread = self.known.spread(state.vectors, lambda classes: self._round(classes, path, echo=1.0, level=False))
        return state.mixed(spread, LABEL_SHARE * count)

    def _remember(self, key: tuple, compute: Callable[[], Any]) -> Any:
        value = self._memo[key] = self._memo.pop(key) if key in self._memo else compute()
        while len(self._memo) > self.remembered:
            del self._memo[next(iter(self._memo))]
        return value

    @cached_property
    def _opening(self) -> Tensor:
        noise = random_directions(*self._shape, self.options.seed, self.backend.device)
        return noise if "spectral" in self.options.without else spectral_directions(self._spreading, noise, self.pulse)

    @cached_property
    def _line_result(self) -> Tensor:
        how = self.options.negatives, self.settings.rate, self.options.seed, self.backend, self.pulse
        vectors, samples = line_directions(self.network, self._opening, *how)
        self.samples += samples
        return vectors
