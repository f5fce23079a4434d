"""One graph run, from a fresh start or a checkpoint to its vectors."""

import time
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from gpu_embed.curriculum.environment import Environment
from gpu_embed.curriculum.graph.encoder import Encoder
from gpu_embed.curriculum.graph.memory import lay_out
from gpu_embed.curriculum.graph.moves import ViewMoves
from gpu_embed.curriculum.graph.views.catalogue import ALL_SIGNALS, EVERY_LINK, Views
from gpu_embed.curriculum.options import MetaPathOptions
from gpu_embed.curriculum.replay import as_path
from gpu_embed.curriculum.rewards import CustomReward, Reward, UserReward
from gpu_embed.curriculum.search import Search, in_force
from gpu_embed.curriculum.settings import resolve_for_graph
from gpu_embed.curriculum.snapshots import Snapshots
from gpu_embed.data.graphs import Graph
from gpu_embed.errors import notice
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.planning.tree import Path
from gpu_embed.runs.session import Session
from gpu_embed.tasks import task_named
from gpu_embed.tasks.reward import LabelReward, can_reward


class GraphTraining:
    """The graph's own labels and validation labels give the reward. A checkpoint holds the search, and no view."""

    def __init__(
        self,
        graph: Graph,
        options: MetaPathOptions,
        session: Session,
        custom: UserReward | None,
        replay: Sequence[str] | None,
    ) -> None:
        backend = session.backend
        self.reward = _reward(graph, options, custom, session)
        self.views = Views(graph, options.dim, options.seed, backend, lambda: self.search.pulse())
        if self.views.choice.left_out:
            notice(f"Left out the {self.views.choice.left_out:,} meta-paths with the fewest edges.")
        moves = self.moves = ViewMoves(self.views, options.dim, options.without)
        if replay is None and (options.policy == "start" or not moves.actions):
            replay = []
        elif replay is None and not self.reward:
            notice("With no labels to plan by, the run takes a fixed plan.")
            replay = [name for name in _fixed_plan(self.views) if name in moves.names]
        settings = in_force(resolve_for_graph(options, backend.device.type == "cuda"), session, replay)
        self._names = moves.reachable(moves.actions if replay is None else moves.history(as_path(replay, moves, None)))
        rewarded, budget = len(self.reward.rows) if self.reward else 0, MemoryPlan.budget(options, backend.device)
        self.plan, self.views.room, scored = lay_out(
            self.views, len(self._names), options.dim, settings, rewarded, budget
        )
        environment = Environment(moves, self.reward, Snapshots(0), settings.branches, scored)
        policy = "rollouts" if options.policy == "random" else options.policy
        self.search = Search(environment, settings, session, policy, options.seed, replay, options.shuffle)

    def run(self) -> tuple[Tensor, Encoder, dict[str, Any]]:
        """The vectors, the way to new ones, and the summary."""
        moves, reward, started = self.moves, self.reward, time.perf_counter()
        moves.prepare(self._names, reward.rows if reward else None)
        if isinstance(reward, LabelReward):
            reward.compare_with(moves.vectors([()], [()], reward.rows))
        self.search.environment.seconds["views"] += time.perf_counter() - started
        path = self.search.run()
        summary, started = self.search.summary(path), time.perf_counter()
        names, matrix = moves.recipe(path)
        vectors = self.views.mapped(names, matrix).mul_(self.views.evidence())
        summary["phases"]["finishing"] = round(time.perf_counter() - started, 3)
        summary |= {"memory_plan": self.plan.parts, "samples": moves.samples, **self._explanation(path)}
        return vectors, Encoder.of(self.views, names, matrix), summary

    def _explanation(self, path: Path) -> dict[str, Any]:
        energies = self.moves.mix(path).energies
        return {
            "target": self.views.graph.target,
            "signals": self.views.signals,
            "plan": self.search.gains(path),
            "views": {
                name: energies[name] / sum(energies.values())
                for name in sorted(energies, key=lambda each: -energies[each])
            },
        }


def _fixed_plan(views: Views) -> list[str]:
    """Features beside their neighbours', for graphs whose linked nodes differ, and smoothed, for the others."""
    way = EVERY_LINK if len(views.nearest) > 1 else next(iter(views.loops), None)
    return [f"{start} along {way}" for start in ("carry features", "smooth features", f"smooth {ALL_SIGNALS}")]


def _reward(graph: Graph, options: MetaPathOptions, custom: UserReward | None, session: Session) -> Reward | None:
    device, labels = session.backend.device, graph.labels
    if custom is not None:
        return CustomReward(custom, len(graph.ids), device)
    if labels is None or not can_reward(labels, graph.validation):
        return None
    return LabelReward(task_named(options.task), graph.ids, labels, graph.validation, options.seed, device)
