"""One recommender's run: plan a filter on pairs hidden from the log, then fit it to the whole log."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from gpu_embed.curriculum.environment import Environment
from gpu_embed.curriculum.filters import sizes
from gpu_embed.curriculum.filters.item_graph import ItemGraph
from gpu_embed.curriculum.filters.moves import FilterMoves
from gpu_embed.curriculum.filters.recall_reward import TOP, RecallReward, recall
from gpu_embed.curriculum.filters.scorer import Scorer, best_unseen
from gpu_embed.curriculum.graph.views.fitted import FittedView
from gpu_embed.curriculum.options import FilterOptions
from gpu_embed.curriculum.search import Search, in_force
from gpu_embed.curriculum.settings import resolve_for_filters
from gpu_embed.curriculum.snapshots import Snapshots
from gpu_embed.curriculum.star.memory import is_wide
from gpu_embed.data.interactions import HIDDEN_PARTS, Interactions
from gpu_embed.errors import notice
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.runs.session import Session

POWER_ROUNDS, REFITTING_ROUNDS = 4, 1  # the second SVD starts from the first
FEWEST_USERS = 20  # with a hidden pair; a plan made on fewer would follow noise


class FilterTraining:
    """A checkpoint holds the search alone. The rest follows from the seed."""

    def __init__(
        self, log: Interactions, options: FilterOptions, session: Session, replay: Sequence[str] | None
    ) -> None:
        self.log, self.options, backend = log, options, session.backend
        able = np.flatnonzero(log.lengths > HIDDEN_PARTS / 2)
        drawn = np.random.default_rng(options.seed).permutation(able)[: sizes.sampled_users(log)]
        self.users = np.sort(drawn) if len(drawn) >= FEWEST_USERS else drawn[:0]
        rest, hidden = log.split([options.seed, 1], by_time=True, users=self.users)
        self.hidden = hidden.matrix[self.users]
        self.reward = RecallReward(self.hidden, backend.device) if len(self.users) else None
        rank = sizes.choose_rank(log, options.dim, options.rank)
        self.moves = FilterMoves(ItemGraph(rest, rank, backend), options.without)
        if replay is None and not self.reward and options.policy != "start":
            notice(f"Fewer than {FEWEST_USERS} users have three items, so no pairs are hidden and no step is planned.")
        if replay is None and (options.policy == "start" or not self.reward or not self.moves.actions):
            replay = []
        settings = in_force(resolve_for_filters(options, backend.device.type == "cuda"), session, replay)
        scored = settings.branches if is_wide(backend, settings.branches) else 1
        budget = MemoryPlan.budget(options, backend.device)
        self.plan, self.block = sizes.lay_out(self.moves.graph, options.dim, budget, len(self.users), scored)
        environment = Environment(self.moves, self.reward, Snapshots(0), settings.branches, scored)
        policy = "rollouts" if options.policy == "random" else options.policy
        self.search = Search(environment, settings, session, policy, options.seed, replay, options.shuffle)

    def run(self) -> tuple[Scorer, dict[str, Any]]:
        """The chosen filter on the whole log, and the summary."""
        graph, pulse, started = self.moves.graph, self.search.pulse, time.perf_counter()
        items, had = len(self.log.items), graph.log.of_users(self.users)
        fitted = FittedView({}, "eigenvectors", self.options.seed, graph.device)
        basis = graph.decompose(fitted.noise(items, min(items, graph.rank + sizes.SPARE_COLUMNS)), POWER_ROUNDS, pulse)
        if self.reward:
            self.reward.look_among(self.moves.prepare(had, self.block, pulse))
        self.search.environment.seconds["paths"] += time.perf_counter() - started
        path = self.search.run()
        summary, started, state = self.search.summary(path), time.perf_counter(), self.moves.filter(path)
        summary["recall"] = self._recalls(Scorer(graph, state, self.block), had) if self.reward else None
        if self.reward:
            del graph.spectrum
            graph = ItemGraph(self.log, graph.rank, graph.backend)
            # Some noise, because the hidden pairs may bring items, and so directions, that the first SVD lacks.
            graph.decompose(basis.add_(fitted.noise(*basis.shape), alpha=0.1 / items**0.5), REFITTING_ROUNDS, pulse)
        summary["phases"]["finishing"] = round(time.perf_counter() - started, 3)
        summary |= {
            "memory_plan": self.plan.parts,
            "rank": graph.rank,
            "hidden": {"users": len(self.users), "pairs": self.hidden.nnz, "latest": self.log.times is not None},
            "signals": ["item-user-item"],
            "plan": self.search.gains(path),
            "filter": {name: value for name, value in state.items() if value},
        }
        return Scorer(graph, state, self.block), summary

    def _recalls(self, scorer: Scorer, had: Interactions) -> dict[str, float]:
        """Plain Recall@20 among all items. The filter's is a little high, for it was chosen on these pairs."""
        users, items = scorer.user_vectors(had, self.options.dim), scorer.item_vectors(self.options.dim)
        lists: dict[str, list[torch.Tensor]] = {"filter": [], "vectors": [], "most popular": []}
        for rows, scores in scorer.scores(had):
            self.search.pulse()
            rivals = scores, users[rows] @ items.T, scorer.graph.log_degrees.repeat(len(scores), 1)
            for found, each in zip(lists.values(), rivals, strict=True):
                found.append(best_unseen(each, had.matrix[rows], TOP)[1])
        return {name: recall(self.hidden, torch.cat(found).cpu().numpy()) for name, found in lists.items()}
