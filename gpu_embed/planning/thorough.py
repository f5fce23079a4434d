"""The tree search for actions of which a few hold most of the gain, whatever came before them."""

import numpy as np

from gpu_embed.planning.search import TreeSearch
from gpu_embed.planning.tree import STOP, Path, Tree

STALENESS = 0.15  # of λ: how much an action's reward may change in a step


class Thorough(TreeSearch):
    """Before it looks deeper, it tries each action from the root that may still gain.

    An action's latest reward, in any state, stands in for Q_l. A hundred simulations teach an LSTM less than that.
    Scores have no noise, so a simulated action's value is that of the best way on that is known, and not a mean.
    """

    def propose(self, tree: Tree) -> list[Path]:
        self._weight = self._exploration(tree)
        self._latest, self._ages = np.full(tree.actions + 1, np.inf), np.zeros(tree.actions + 1)
        for path, node in tree.nodes.items():
            if path:
                self._latest[path[-1]], self._ages[path[-1]] = tree.reward(path), tree.step - node.step
        return super().propose(tree)

    def observe(self, tree: Tree, paths: list[Path]) -> None:
        for path in paths:
            tree.back_up(path, optimistic=True, latest=True)

    def values(self, tree: Tree) -> np.ndarray:
        planned, visits = tree.statistics(tree.root)
        return np.append(np.where(visits > 0, planned, -np.inf)[:STOP], 0)

    def _budget(self, tree: Tree) -> int:
        return self.settings.opening if self.settings.opening and not tree.step else self.settings.simulations

    def _urgent(self, tree: Tree) -> list[int]:
        hopes = self._latest + STALENESS * self._weight * self._ages
        untried = [each for each in self.environment.allowed(tree.root) if (*tree.root, each) not in tree.nodes]
        shuffled = np.random.default_rng([self.seed, tree.step]).permutation(untried).tolist()
        return sorted((each for each in shuffled if hopes[each] > 0), key=hopes.__getitem__)

    def _estimates(self, tree: Tree, path: Path) -> tuple[np.ndarray, np.ndarray]:
        planned, visits = tree.statistics(path)
        return np.where(visits > 0, planned, np.nan_to_num(self._latest, posinf=self._weight)), visits
