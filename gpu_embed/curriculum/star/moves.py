"""The states of `actions='all'`: one block of vectors, with a mean length of 1."""

from collections.abc import Sequence

import torch
from torch import Tensor

from gpu_embed.algebra.dense import mean_length, stacked
from gpu_embed.curriculum.kinds import STAR_KINDS, offered
from gpu_embed.curriculum.moves import Moves, Pulse
from gpu_embed.curriculum.options import StarOptions
from gpu_embed.curriculum.settings import StarSettings
from gpu_embed.curriculum.snapshots import State, separated
from gpu_embed.curriculum.star.actions.labels import Labels, with_labels
from gpu_embed.curriculum.star.actions.spectral import Start
from gpu_embed.curriculum.star.batch import Batch, LinearAction, Parents, Star
from gpu_embed.curriculum.star.label_spread import KnownClasses
from gpu_embed.curriculum.star.linear import Linear
from gpu_embed.curriculum.star.projector import Projector, with_anchor
from gpu_embed.data.networks import StarNetwork
from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import Backend
from gpu_embed.planning.tree import Path

ANCHOR = 0.7  # see `with_anchor`
ANCHORED_FROM = 16  # narrower vectors cannot spare a dimension for it


class LinearMoves(Moves[LinearAction]):
    """A state's block is (centres, width). The edge types' weights follow from its path."""

    def __init__(
        self,
        network: StarNetwork,
        options: StarOptions,
        settings: StarSettings,
        backend: Backend,
        pulse: Pulse,
        known: KnownClasses | None = None,
        remembered: int = 0,
    ) -> None:
        self._anchor = ANCHOR if options.dim >= ANCHORED_FROM else None
        self._shape = len(network.ids), options.dim - (self._anchor is not None)
        self.star = Star(network, options, settings, backend, pulse, self._shape[1], known, remembered)
        kinds = [kind for kind in STAR_KINDS if kind == "spectral" or kind not in options.without]  # it has the start
        super().__init__(offered("star", [*kinds, "labels"], self.star))
        if all(isinstance(action, Start | Labels) for action in self.actions):
            raise InputError("`without` leaves no action to plan with.")

    def start(self) -> State:
        return (torch.zeros(self._shape, dtype=torch.float32, device=self.star.backend.device),)

    def step_bytes(self, action: int) -> int:
        return 4 * self._shape[0] * self._shape[1]

    def advance(self, states: Sequence[State], paths: Sequence[Path]) -> list[State]:
        parents = {path[:-1]: state[0] for path, state in zip(paths, states, strict=True)}
        order, children = self._children({path: Linear(block[None]) for path, block in parents.items()}, paths)
        blocks = dict(zip(order, separated(children.vectors), strict=True))
        return [(blocks[position],) for position in range(len(paths))]

    def vectors(self, states: Sequence[State], paths: Sequence[Path], rows: Tensor) -> Tensor:
        batch = Linear(stacked([state[0] for state in states]))
        shown = with_labels(self.star, batch, [self.history(path) for path in paths])
        return with_anchor(shown.vectors.index_select(1, rows), self._anchor)

    def origin(self, path: Path) -> Path:
        return path[: max((step for step, action in enumerate(self.history(path)) if action.renews), default=0)]

    def finish(self, path: Path, state: State | None) -> tuple[Tensor, Projector]:
        """All the centres' vectors, and the way to new ones, by a traced replay from the origin's `state` if given."""
        self.star.trace()
        result, first = Linear((state or self.start())[0][None]), len(self.origin(path)) if state else 0
        for length in range(first + 1, len(path) + 1):
            result = self._children({path[: length - 1]: result}, [path[:length]])[1]
        result = with_labels(self.star, result, [self.history(path)])
        tables = {kind: table[0] for kind, table in result.tables.items()}
        return with_anchor(result.vectors[0], self._anchor), Projector(tables, self._anchor)

    def _children(self, states: dict[Path, Linear], paths: Sequence[Path]) -> tuple[list[int], Linear]:
        """The new states, a class of action after another, and the position in `paths` of each."""
        parents = Parents(self.star, {self.history(path): state for path, state in states.items()})
        order, parts = [], []
        for action_class, positions in self.by_class(paths).items():
            batch = Batch(self.star, [self.history(paths[each][:-1]) for each in positions], parents)
            parts.append(action_class.apply([self.actions[paths[each][-1]] for each in positions], batch))
            order += positions
        self.samples, self.star.samples = self.samples + self.star.samples, 0
        result = Linear.join(parts)
        return order, result.scaled(mean_length(result.vectors).reciprocal_(), reuse=True)
