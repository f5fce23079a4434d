"""The family of recommenders: plan a filter on pairs hidden from the log, then fit it to the whole log."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from gpu_embed.curriculum.environment import Environment
from gpu_embed.curriculum.family import Family
from gpu_embed.curriculum.filters import sizes
from gpu_embed.curriculum.filters.item_graph import ItemGraph
from gpu_embed.curriculum.filters.moves import FilterMoves
from gpu_embed.curriculum.filters.recall_reward import TOP, RecallReward, recall
from gpu_embed.curriculum.filters.scorer import Scorer, best_unseen
from gpu_embed.curriculum.filters.trials import Trial
from gpu_embed.curriculum.graph.views.fitted import FittedView
from gpu_embed.curriculum.memory import Layout, is_wide
from gpu_embed.curriculum.options import FilterOptions
from gpu_embed.curriculum.settings import from_a_whole_start
from gpu_embed.data.interactions import HIDDEN_PARTS, Interactions
from gpu_embed.errors import notice
from gpu_embed.kernels.backend import Backend
from gpu_embed.planning.settings import Settings
from gpu_embed.planning.tree import Path

POWER_ROUNDS, REFITTING_ROUNDS = 4, 1  # the second SVD starts from the first
FEWEST_USERS = 20  # with a hidden pair; a plan made on fewer would follow noise


def _may_hide(log: Interactions) -> np.ndarray:
    """(users,): whether each has three events or more, at two moments or more."""
    starts, times = log.event_starts, log.event_times
    able = np.diff(starts) > HIDDEN_PARTS / 2
    if times is not None:
        changes = np.r_[0, np.cumsum(times[1:] != times[:-1])]
        able[able] = changes[starts[1:][able] - 1] > changes[starts[:-1][able]]
    return able


def _trial(log: Interactions, options: FilterOptions, again: bool) -> tuple[Trial, np.ndarray]:
    """What is hidden, and the sample of users whose recall is the reward."""
    draw, most = np.random.default_rng(options.seed).permutation, sizes.sampled_users(log)
    if trial := Trial.latest(log, again):
        return trial, np.sort(draw(trial.users)[:most])
    drawn = draw(np.flatnonzero(_may_hide(log)))[:most]
    trial = Trial.by_user(log, [options.seed, 1], again, by_time=True, users=drawn)
    return trial, trial.users if len(trial.users) >= FEWEST_USERS else trial.users[:0]


class FilterFamily(Family[FilterOptions, Scorer]):
    """A checkpoint holds the search alone. The rest follows from the seed."""

    moves: FilterMoves
    reward: RecallReward | None

    def __init__(self, log: Interactions, options: FilterOptions, backend: Backend) -> None:
        super().__init__(options, backend)
        self.log = log
        again = options.again and log.repeated > 0
        if options.again and not again:
            notice("No user had an item twice, so the plan is made for new items, and past ones rank by their weight.")
        trial, self.users = _trial(log, options, again)
        rest = trial.rest if len(self.users) else log
        self.hidden, self._cut = trial.wanted.matrix[self.users], trial.cut
        self.reward = RecallReward(self.hidden, backend.device) if len(self.users) else None
        rank = sizes.choose_rank(log, options.dim, options.rank)
        self.moves = FilterMoves(ItemGraph(rest, rank, backend, again), options.without)
        self.settings = from_a_whole_start(options, backend.device.type == "cuda", steps=12, penalty=2e-4)
        self._had = self.moves.graph.rewarded = rest.of_users(self.users)
        self._fitted = FittedView({}, "eigenvectors", options.seed, backend.device)

    def fixed_plan(self) -> Sequence[str] | None:
        if not self.reward and self.options.policy != "start":
            later = "" if self.log.times is None else ", some of them later than others"
            notice(f"Fewer than {FEWEST_USERS} users have three items{later}, so no step is planned.")
        return super().fixed_plan() if self.reward else []

    def lay_out(self, settings: Settings, plan: Sequence[str] | None, budget: int) -> Layout:
        states = settings.branches if is_wide(self.backend, settings.branches) else 1
        memory, self.block, scored = sizes.lay_out(self.moves.graph, self.options.dim, budget, self.hidden, states)
        return Layout(memory, settings.branches, scored)

    def prepare(self) -> None:
        graph, items = self.moves.graph, len(self.log.items)
        width = min(items, graph.rank + sizes.SPARE_COLUMNS)
        self._basis = graph.decompose(self._fitted.noise(items, width), POWER_ROUNDS, self.pulse)
        if self.reward:
            self.reward.look_among(self.moves.prepare(self._had, self.block, self.pulse))

    def finish(self, path: Path, environment: Environment) -> tuple[Scorer, dict[str, Any]]:
        graph, state, basis = self.moves.graph, self.moves.filter(path), self._basis
        recalls = self._recalls(Scorer(graph, state, self.block), self._had) if self.reward else None
        if self.reward or graph.again != self.options.again:
            del graph.spectrum
            graph = ItemGraph(self.log, graph.rank, graph.backend, self.options.again)
            # Some noise, because the hidden pairs may bring items, and so directions, that the first SVD lacks.
            basis.add_(self._fitted.noise(*basis.shape), alpha=0.1 / len(basis) ** 0.5)
            graph.decompose(basis, REFITTING_ROUNDS, self.pulse)
            state = {**graph.start, **state}
        return Scorer(graph, state, self.block), {
            "recall": recalls,
            "rank": graph.rank,
            "hidden": {"users": len(self.users), "pairs": self.hidden.nnz, "latest": self.log.times is not None},
            "cut": self._cut,
            "signals": ["item-user-item"],
            "filter": {name: value for name, value in state.items() if value},
        }

    def _recalls(self, scorer: Scorer, had: Interactions) -> dict[str, float]:
        """Plain Recall@20 among all items. The filter's is a little high, for it was chosen on these pairs."""
        users, items = scorer.user_vectors(had, self.options.dim), scorer.item_vectors(self.options.dim)
        lists: dict[str, list[torch.Tensor]] = {"filter": [], "vectors": [], "most popular": []}
        barred = had.barred(scorer.graph.again)
        for rows, scores in scorer.scores(had):
            self.pulse()
            rivals = scores, users[rows] @ items.T, scorer.graph.log_degrees.repeat(len(scores), 1)
            for found, each in zip(lists.values(), rivals, strict=True):
                found.append(best_unseen(each, barred[rows], TOP)[1])
        return {name: recall(self.hidden, torch.cat(found).cpu().numpy()) for name, found in lists.items()}
