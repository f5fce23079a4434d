"""The paper's planner: tree search (section 4.1) guided by the learning module (section 4.3)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from gpu_embed.planning.learner import QLearner
from gpu_embed.planning.loop import Environment, Policy
from gpu_embed.planning.settings import Settings
from gpu_embed.planning.tree import STOP, Path, Tree, combined_values, exploration_bonus


@dataclass
class Fork:
    """A simulated state, as the batch that is being chosen sees it."""

    values: np.ndarray  # (actions + 1,), by Eq. 7
    visits: np.ndarray  # with those that the batch will add, so that its leaves differ
    options: list[int]  # the actions behind which there is a state that the batch does not hold yet
    last: bool  # whether no action may follow
    full: bool = False  # whether the batch holds every way on


class TreeSearch(Policy):
    """DRL. Without a learner it is DRL-P, and without `planning` DRL-L."""

    def __init__(
        self,
        environment: Environment,
        settings: Settings,
        learner: QLearner | None,
        seed: int = 0,
        planning: bool = True,
    ) -> None:
        super().__init__(environment)
        self.settings, self.learner, self.seed, self.planning = settings, learner, seed, planning
        self._priors: dict[Path, np.ndarray] = {}

    def propose(self, tree: Tree) -> list[Path]:
        done, budget = self._done(tree), self._budget(tree)
        rng = np.random.default_rng([self.seed, tree.step, done])
        weight = self._exploration(tree)
        urgent = self._urgent(tree)
        fork, paths = cache(partial(self._fork, tree)), list[Path]()
        while len(paths) < min(self.settings.branches, budget - done) and not fork(tree.root).full:
            path = (*tree.root, urgent.pop()) if urgent else self._select(tree, fork, weight, rng)
            if path is not None:
                for length in range(tree.step, len(path)):
                    fork(path[:length]).visits[path[length]] += 1
                if path[-1] != STOP:
                    fork(path[:-1]).options.remove(path[-1])
                paths.append(path)
        return paths

    def fetch(self, tree: Tree, proposed: list[Path], scores: Tensor) -> list[float]:
        """The learner's work is queued behind the simulations, so it has not seen this batch yet."""
        if not self.learner:
            return scores.tolist()
        wanted = [path for path in proposed if path[-1] != STOP]
        if self._done(tree) + len(proposed) >= self._budget(tree):
            self.learner.learn(tree, self.settings.updates)  # lines 2 and 3 of Algorithm 1, for the step to come
            self._priors.clear()
        return self._fetch_priors(self.learner, tree, wanted, scores)

    def observe(self, tree: Tree, paths: list[Path]) -> None:
        for path in paths:
            tree.back_up(path, self.settings.optimistic)

    def values(self, tree: Tree) -> np.ndarray:
        return self._estimates(tree, tree.root)[0]

    def _budget(self, tree: Tree) -> int:
        """This step's simulations."""
        return self.settings.simulations

    def _urgent(self, tree: Tree) -> list[int]:
        """Actions to try from the root before Eq. 4 selects any, the most urgent last."""
        return []

    def _done(self, tree: Tree) -> int:
        return sum(step == tree.step for step, _ in tree.simulations)

    def _fetch_priors(self, learner: QLearner, tree: Tree, coming: list[Path], scores: Tensor) -> list[float]:
        """Q_l for every state that a selection can meet, in the same copy to the host as the scores."""
        below = (path for path in tree.nodes if path[: tree.step] == tree.root)
        if not (paths := [path for path in dict.fromkeys((*below, *coming)) if path not in self._priors]):
            return scores.tolist()
        values = learner.values(paths).flatten()
        # A user's own reward is on the host already.
        both = torch.cat([scores, values.to(scores.device)]).cpu().numpy()
        priors = np.pad(both[len(scores) :].reshape(len(paths), -1).astype(float), ((0, 0), (0, 1)))  # STOP's is 0
        self._priors.update(zip(paths, priors, strict=True))
        return both[: len(scores)].tolist()

    def _estimates(self, tree: Tree, path: Path) -> tuple[np.ndarray, np.ndarray]:
        """Eq. 7 and the visit counts, each (actions + 1,)."""
        planned, visits = tree.statistics(path)
        if self.learner and path not in self._priors:  # at the start, or after a resume
            self._fetch_priors(self.learner, tree, [], torch.zeros(0, dtype=torch.float32, device="cpu"))
        learned = self._priors.get(path, np.zeros_like(planned))
        return (combined_values(planned, learned, visits) if self.planning else learned), visits

    def _fork(self, tree: Tree, path: Path) -> Fork:
        allowed = self.environment.allowed(path) if len(path) < self.settings.steps else []
        return Fork(*self._estimates(tree, path), list(allowed), last=not allowed)

    def _select(self, tree: Tree, fork: Callable[[Path], Fork], weight: float, rng: np.random.Generator) -> Path | None:
        """Follow Eq. 4 to an unvisited state or to STOP. None when it meets a state that has become full."""
        path = tree.root
        while path in tree.nodes:
            here = fork(path)
            if not here.options and not (here.last and self.settings.revisits):
                here.full = True
                if path != tree.root:
                    fork(path[:-1]).options.remove(path[-1])
                return None
            # Simulating STOP shows nothing at the root, or when every backup counts it anyway.
            stops = here.last or (path != tree.root and not self.settings.optimistic)
            urges = here.values + exploration_bonus(here.visits, weight)
            order = rng.permutation(here.options + [STOP] * stops)  # ties must not favour the first actions
            path = (*path, int(order[urges[order].argmax()]))
        return path

    def _exploration(self, tree: Tree) -> float:
        if self.settings.exploration is not None:
            return self.settings.exploration
        # Gains shrink a hundredfold during a run, and a user's reward has any scale.
        recent = [tree.reward(path) for _, path in tree.simulations[-self.settings.simulations :] if path[-1] != STOP]
        return float(np.std(recent)) if len(recent) > 1 and np.std(recent) else 1.0
