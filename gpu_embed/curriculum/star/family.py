"""The family of star networks, with the default actions or with LINE alone."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from gpu_embed.curriculum.environment import Environment
from gpu_embed.curriculum.family import Family
from gpu_embed.curriculum.line.moves import LineMoves
from gpu_embed.curriculum.memory import Layout
from gpu_embed.curriculum.options import StarOptions
from gpu_embed.curriculum.replay import as_path
from gpu_embed.curriculum.rewards import UserReward
from gpu_embed.curriculum.settings import StarSettings, resolve
from gpu_embed.curriculum.snapshots import Snapshots
from gpu_embed.curriculum.star.memory import lay_out
from gpu_embed.curriculum.star.moves import LinearMoves
from gpu_embed.curriculum.star.projector import Projector
from gpu_embed.curriculum.star.supervision import supervise
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork
from gpu_embed.kernels.backend import Backend
from gpu_embed.planning.settings import Settings
from gpu_embed.planning.tree import Path
from gpu_embed.tasks.classes import CLASSES, MOST_CLASSES


class StarFamily(Family[StarOptions, tuple[Tensor, Projector]]):
    """Its result is the centres' vectors, and the way to new ones. The moves are made once they are known to fit."""

    moves: LineMoves | LinearMoves
    settings: StarSettings

    def __init__(
        self,
        network: StarNetwork,
        labels: Labels | None,
        options: StarOptions,
        backend: Backend,
        custom: UserReward | None = None,
        replaying: bool = False,
    ) -> None:
        super().__init__(options, backend)
        self.network, self._searching = network, not replaying and options.policy != "random"
        self.supervision = supervise(network, labels, options, custom, self._searching, backend.device)
        self.reward = self.supervision.reward
        self.settings = resolve(options, network, len(labels or ()), backend.device.type == "cuda")
        self._classes = min(len(labels.classes), MOST_CLASSES) if labels and options.task == CLASSES.name else 0

    def fixed_plan(self) -> None:
        return None

    def lay_out(self, settings: Settings, plan: Sequence[str] | None, budget: int) -> Layout:
        sizes = len(self.reward.rows) if self.reward else 0, budget, self._classes
        layout, self._remembered = lay_out(self.network, self.options, settings, self.backend, self._searching, *sizes)
        self.moves = self._moves(self.supervision.network)
        return layout

    def finish(self, path: Path, environment: Environment) -> tuple[tuple[Tensor, Projector], dict[str, Any]]:
        whole = self.supervision.network is self.network
        state = environment.states([self.moves.origin(path)])[0] if whole else None
        # From here on a checkpoint holds no snapshot, and the room goes to the result.
        environment.snapshots = Snapshots(0)
        if not whole:  # take the curriculum again, with the held-out edges
            spent, names = self.moves.samples, [self.moves.names[action] for action in path]
            del self.moves, environment.moves
            self.moves = environment.moves = self._moves(self.network)
            path, self.moves.samples = as_path(names, self.moves, None), spent
        return self.moves.finish(path, state), {"samples": self.moves.samples}

    def _moves(self, network: StarNetwork) -> LineMoves | LinearMoves:
        common = network, self.options, self.settings, self.backend, self.pulse
        if self.options.line_only:
            return LineMoves(*common, self.supervision.label_edges)
        return LinearMoves(*common, self.supervision.known, self._remembered)
