"""One star run, from a fresh start or a checkpoint to its vectors."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from torch import Tensor

from gpu_embed.curriculum.environment import Environment
from gpu_embed.curriculum.line.moves import LineMoves
from gpu_embed.curriculum.options import StarOptions
from gpu_embed.curriculum.replay import as_path
from gpu_embed.curriculum.rewards import UserReward
from gpu_embed.curriculum.search import Search
from gpu_embed.curriculum.settings import StarSettings, resolve
from gpu_embed.curriculum.snapshots import Snapshots
from gpu_embed.curriculum.star.memory import lay_out
from gpu_embed.curriculum.star.moves import LinearMoves
from gpu_embed.curriculum.star.projector import Projector
from gpu_embed.curriculum.star.supervision import supervise
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.runs.session import Session
from gpu_embed.tasks.classes import CLASSES, MOST_CLASSES


@dataclass(frozen=True, eq=False)
class Outcome:
    vectors: Tensor
    projector: Projector
    summary: dict[str, Any]


class Training:
    def __init__(
        self,
        network: StarNetwork,
        labels: Labels | None,
        options: StarOptions,
        session: Session,
        reward: UserReward | None,
        replay: Sequence[str] | None,
    ) -> None:
        self.network, self.options, self.session = network, options, session
        backend = session.backend
        searching = replay is None and options.policy != "random"
        self.supervision = supervise(network, labels, options, reward, searching, backend.device)
        scorer = self.supervision.reward
        self.settings = resolve(options, network, len(labels or ()), backend.device.type == "cuda")
        if session.resumed:  # the number of branches depends on the device that began the run
            self.settings = StarSettings(**session.resumed.meta["settings"])
        if replay is not None:
            self.settings = replace(self.settings, steps=len(replay), keep_best=False)
        budget, rewarded = MemoryPlan.budget(options, backend.device), len(scorer.rows) if scorer else 0
        classes = min(len(labels.classes), MOST_CLASSES) if labels and options.task == CLASSES.name else 0
        self.layout = lay_out(network, options, self.settings, backend, searching, rewarded, budget, classes)
        self.moves, snapshots = self._moves(self.supervision.network), Snapshots(self.layout.snapshot_bytes)
        environment = Environment(self.moves, scorer, snapshots, self.layout.batch, self.layout.scored)
        self.search = Search(environment, self.settings, session, options.policy, options.seed, replay, options.shuffle)
        self.tree = self.search.tree

    def run(self) -> Outcome:
        path, environment = self.search.run(), self.search.environment
        summary, started = self.search.summary(path), time.perf_counter()
        whole = self.supervision.network is self.network
        state = environment.states([self.moves.origin(path)])[0] if whole else None
        # From here on a checkpoint holds no snapshot, and the room goes to the result.
        environment.snapshots = Snapshots(0)
        if not whole:  # take the curriculum again, with the held-out edges
            spent = self.moves.samples
            del self.moves, environment.moves
            self.moves = environment.moves = self._moves(self.network)
            path, self.moves.samples = as_path(summary["curriculum"], self.moves, None), spent
        vectors, projector = self.moves.finish(path, state)
        summary["phases"]["finishing"] = round(time.perf_counter() - started, 3)
        summary |= {"memory_plan": self.layout.plan.parts, "samples": self.moves.samples}
        return Outcome(vectors, projector, summary)

    def _moves(self, network: StarNetwork) -> LineMoves | LinearMoves:
        common = network, self.options, self.settings, self.session.backend, lambda: self.search.pulse()
        if self.options.line_only:
            return LineMoves(*common, self.supervision.label_edges)
        return LinearMoves(*common, self.supervision.known, self.layout.remembered)
