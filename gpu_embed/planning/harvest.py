"""Searches that keep every state that they simulate, such as the meta-paths that predict links.

A state's score is then what it adds to those before it, and the aim is the largest sum within `settings.simulations`.
The root never moves: once the simulations are spent, the policy chooses STOP.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from torch import Tensor

from gpu_embed.planning.learner import QLearner
from gpu_embed.planning.loop import Environment, Policy
from gpu_embed.planning.search import Fork, TreeSearch
from gpu_embed.planning.settings import Settings
from gpu_embed.planning.tree import STOP, Node, Path, Tree, combined_values

TRUST = 0.05  # what Q_p weighs against a learner, which has seen the same simulations and knows which are spent
EXPLORATION, BLIND_EXPLORATION = 0.2, 0.5  # λ with a learner, and without


class Describe(Protocol):
    def __call__(self, paths: np.ndarray, before: np.ndarray, tree: Tree) -> np.ndarray:
        """(paths, features): what the tree's first `before` (paths,) states tell of each path's last action.

        `paths` is (paths, steps), with STOP after each one's end.
        """


def as_array(paths: Sequence[Path], length: int) -> np.ndarray:
    return np.array([path + (STOP,) * (length - len(path)) for path in paths], np.int64).reshape(-1, length)


def _stopping(tree: Tree) -> np.ndarray:
    return np.append(np.zeros(tree.actions), 1)


class Harvest(TreeSearch):
    """The tree search where each reward is collected once, so that a state is worth what is left below it.

    Q_p is the mean reward of the simulations through an action. Q_l is the learner's highest value for any untried
    action below it. Rewards differ a thousandfold, so both are on a logarithmic scale.
    """

    def __init__(
        self,
        environment: Environment,
        settings: Settings,
        learner: QLearner | None,
        describe: Describe,
        seed: int = 0,
        planning: bool = True,
    ) -> None:
        super().__init__(environment, settings, learner, seed, planning)
        self.describe = describe

    def propose(self, tree: Tree) -> list[Path]:
        if self._done(tree) >= self.settings.simulations:
            return []
        allowed = {path: self.environment.allowed(path) for path in tree.nodes if len(path) < self.settings.steps}
        if not (parents := [path for path, actions in allowed.items() if actions]):
            return []
        learned = self._learned(self.learner, parents, tree) if self.learner else np.zeros((len(parents), tree.actions))
        self._priors = {path: np.full(tree.actions + 1, -np.inf) for path in parents}
        for path, values in zip(parents, learned, strict=True):
            self._priors[path][allowed[path]] = values[allowed[path]]
        for path in reversed(tree.nodes):  # children come before their parents
            self._pass_up(path)
        return super().propose(tree)

    def fetch(self, tree: Tree, proposed: list[Path], scores: Tensor) -> list[float]:
        return scores.tolist()

    def observe(self, tree: Tree, paths: list[Path]) -> None:
        """Eq. 5. The states on the way have paid already, so only the new one's reward is backed up."""
        for path in paths:
            tree.simulations.append((0, path))
            for node in (tree.nodes[path[:end]] for end in range(1, len(path) + 1)):
                node.visits += 1
                node.value += (float(np.log1p(tree.nodes[path].score)) - node.value) / node.visits
        if self.learner and self._done(tree) < self.settings.simulations:
            self._learn(self.learner, tree, len(paths))

    def values(self, tree: Tree) -> np.ndarray:
        return _stopping(tree)

    def _learn(self, learner: QLearner, tree: Tree, latest: int) -> None:
        """An action's target is its reward. Its features are those from before it was tried."""
        paths = list(tree.nodes)[1:]
        values = np.log1p([tree.nodes[path].score for path in paths])
        before = 1 + np.arange(len(paths)) // self.settings.branches * self.settings.branches
        features = self.describe(as_array(paths, self.settings.steps), before, tree)
        learner.fit(paths, features, values, self.settings.updates)

    def _learned(self, learner: QLearner, parents: list[Path], tree: Tree) -> np.ndarray:
        """(parents, actions): Q_l."""
        children = as_array(parents, self.settings.steps)[:, None].repeat(tree.actions, 1)
        children[np.arange(len(parents)), :, [len(path) for path in parents]] = np.arange(tree.actions)
        children = children.reshape(-1, self.settings.steps)
        features = self.describe(children, np.full(len(children), len(tree.nodes)), tree)
        return learner.values(parents, features.reshape(len(parents), tree.actions, -1)).cpu().numpy()

    def _pass_up(self, path: Path) -> None:
        if path:
            self._priors[path[:-1]][path[-1]] = self._priors[path].max() if path in self._priors else -np.inf

    def _estimates(self, tree: Tree, path: Path) -> tuple[np.ndarray, np.ndarray]:
        planned, visits = tree.statistics(path)
        return self._combined(planned, self._priors[path], visits), visits

    def _combined(self, planned: Any, learned: Any, visits: Any) -> Any:
        """Eq. 7, for one action or for all."""
        trusted = np.minimum(visits, TRUST) if self.learner else visits
        return combined_values(planned, learned, trusted * self.planning)

    def _select(self, tree: Tree, fork: Callable[[Path], Fork], weight: float, rng: np.random.Generator) -> Path | None:
        """The states on the way are then worth only what the batch has left below them."""
        if self._priors[()].max() == -np.inf:
            fork(()).full = True
            return None
        path = super()._select(tree, fork, weight, rng) or ()
        for end in range(len(path), 0, -1):
            self._pass_up(path[:end])
            parent, action, node = path[: end - 1], path[end - 1], tree.nodes.get(path[:end], Node(0, 0))
            fork(parent).values[action] = self._combined(node.value, self._priors[parent][action], node.visits)
        return path or None

    def _exploration(self, tree: Tree) -> float:
        if self.settings.exploration is not None:
            return self.settings.exploration
        return EXPLORATION if self.learner else BLIND_EXPLORATION


class InOrder(Policy):
    """The baselines. Of all untried actions, each batch takes those whose parents have the highest `urge`."""

    def __init__(
        self, environment: Environment, settings: Settings, urge: Callable[[Tree, Path], float], seed: int
    ) -> None:
        super().__init__(environment)
        self.settings, self.urge, self.seed = settings, urge, seed

    def propose(self, tree: Tree) -> list[Path]:
        count = min(self.settings.branches, self.settings.simulations + 1 - len(tree.nodes))
        parents = (path for path in tree.nodes if len(path) < self.settings.steps and count > 0)
        children = ((*path, action) for path in parents for action in self.environment.allowed(path))
        new = [path for path in children if path not in tree.nodes]
        ties = np.random.default_rng([self.seed, len(tree.nodes)]).random(len(new))
        order = np.lexsort([ties, -np.array([self.urge(tree, path[:-1]) for path in new])])
        return [new[place] for place in order[:count]]

    def values(self, tree: Tree) -> np.ndarray:
        return _stopping(tree)


URGES: dict[str, Callable[[Tree, Path], float]] = {
    "random": lambda tree, parent: 0,
    "brute-force": lambda tree, parent: -len(parent),
    # A single hop mostly adds nothing by itself, so greedy would never get below one without this start.
    "greedy": lambda tree, parent: tree.nodes[parent].score if len(parent) > 1 else np.inf,
}
