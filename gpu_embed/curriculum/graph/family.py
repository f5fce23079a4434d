"""The family of any graph: views along its meta-paths, chosen by its labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gpu_embed.curriculum.environment import Environment
from gpu_embed.curriculum.family import Family
from gpu_embed.curriculum.graph.encoder import Encoder
from gpu_embed.curriculum.graph.memory import lay_out
from gpu_embed.curriculum.graph.moves import ViewMoves
from gpu_embed.curriculum.graph.views.catalogue import ALL_SIGNALS, EVERY_LINK, Views
from gpu_embed.curriculum.graph.views.summarised import DatedViews
from gpu_embed.curriculum.memory import Layout
from gpu_embed.curriculum.options import MetaPathOptions
from gpu_embed.curriculum.replay import as_path
from gpu_embed.curriculum.rewards import CustomReward, Reward, UserReward
from gpu_embed.curriculum.settings import from_a_whole_start
from gpu_embed.data.clock import Clock
from gpu_embed.data.graphs import Graph
from gpu_embed.errors import InputError, notice
from gpu_embed.kernels.backend import Backend
from gpu_embed.planning.settings import Settings
from gpu_embed.planning.tree import Path
from gpu_embed.summaries.cases import Study
from gpu_embed.tasks import task_named
from gpu_embed.tasks.reward import LabelReward, can_reward
from gpu_embed.tasks.splits import Split


class GraphFamily(Family[MetaPathOptions, tuple[Tensor, Encoder]]):
    """Its result is the target nodes' vectors, and the way to new ones. A checkpoint holds the search, and no view."""

    moves: ViewMoves

    def __init__(
        self, graph: Graph, options: MetaPathOptions, backend: Backend, custom: UserReward | None = None
    ) -> None:
        super().__init__(options, backend)
        self._graph = graph
        if not Clock.of(graph):
            self.views = Views(graph, options.dim, options.seed, backend, self.pulse)
        elif custom is None:
            self.views = DatedViews.to_fit(Study(graph, backend), options.dim, options.seed, self.pulse)
        else:
            raise InputError("A `reward` of your own would see later rows, so dated tables plan by their labels.")
        self.reward = _reward(self.views.data, options, custom, backend.device)
        if self.views.choice.left_out:
            notice(f"Left out the {self.views.choice.left_out:,} meta-paths with the fewest edges.")
        self.moves = ViewMoves(self.views, options.dim, options.without)
        on_gpu, actions = backend.device.type == "cuda", len(self.moves.allowed(()))
        self.settings = from_a_whole_start(options, on_gpu, steps=8, penalty=1e-3, actions=actions)

    def fixed_plan(self) -> Sequence[str] | None:
        """Features beside their neighbours', for graphs whose linked nodes differ, and smoothed, for the others."""
        if (plan := super().fixed_plan()) is not None or self.reward:
            return plan
        notice("With no labels to plan by, the run takes a fixed plan.")
        way = EVERY_LINK if len(self.views.nearest) > 1 else next(iter(self.views.loops), None)
        names = [f"{start} along {way}" for start in ("carry features", "smooth features", f"smooth {ALL_SIGNALS}")]
        return [name for name in names if name in self.moves.names]

    def lay_out(self, settings: Settings, plan: Sequence[str] | None, budget: int) -> Layout:
        moves, rewarded = self.moves, len(self.reward.rows) if self.reward else 0
        self._names = moves.reachable(moves.actions if plan is None else moves.history(as_path(plan, moves, None)))
        layout = lay_out(self.views, len(self._names), self.options.dim, settings, rewarded, budget)
        self.views.room = layout.plan.parts["views"]
        return layout

    def prepare(self) -> None:
        self.moves.prepare(self._names, self.reward.rows if self.reward else None)
        if isinstance(self.reward, LabelReward):
            self.reward.compare_with(self.moves.vectors([()], [()], self.reward.rows))

    def finish(self, path: Path, environment: Environment) -> tuple[tuple[Tensor, Encoder], dict[str, Any]]:
        views, (names, matrix), energies = self.views, self.moves.recipe(path), self.moves.mix(path).energies
        encoder = Encoder.of(views, names, matrix)
        if isinstance(views, DatedViews):  # they hold only the cases that may be fitted on
            vectors = encoder.encode(self._graph, np.arange(len(self._graph.ids)), self.options)
        else:
            vectors = views.mapped(names, matrix).mul_(views.evidence())
        strongest = sorted(energies, key=lambda each: -energies[each])
        shares = {name: energies[name] / sum(energies.values()) for name in strongest}
        about = {"samples": self.moves.samples, "target": views.graph.target, "signals": views.signals, "views": shares}
        return (vectors, encoder), about


def _reward(graph: Graph, options: MetaPathOptions, custom: UserReward | None, device: torch.device) -> Reward | None:
    if custom is not None:
        return CustomReward(custom, len(graph.ids), device)
    if graph.labels is None or not can_reward(graph.labels, graph.validation):
        return None
    task = task_named(options.task)
    return LabelReward(task, Split.of(graph), graph.labels, graph.validation, options.seed, device)
