"""The paper's baselines (section 5.1.2), as policies of the same loop."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from gpu_embed.planning.loop import Environment, Policy
from gpu_embed.planning.tree import STOP, Path, Tree

WEIGHT_GRID = (0.0, 0.25, 1.0, 4.0)


def _only(action: int, tree: Tree) -> np.ndarray:
    values = np.zeros(tree.actions + 1)
    values[action] = 1
    return values


class Random(Policy):
    def __init__(self, environment: Environment, seed: int) -> None:
        super().__init__(environment)
        self.seed = seed

    def values(self, tree: Tree) -> np.ndarray:
        return _only(np.random.default_rng([self.seed, tree.step]).choice(self.environment.allowed(tree.root)), tree)


class Rollouts(Policy):
    """Random curricula side by side, with `simulations` new states for each step, as many as the tree search has."""

    def __init__(self, environment: Environment, simulations: int, branches: int, seed: int) -> None:
        super().__init__(environment)
        self.simulations, self.branches, self.seed = simulations, branches, seed

    def propose(self, tree: Tree) -> list[Path]:
        # What a step with few actions could not spend goes to the next.
        count = min(self.branches, 1 + self.simulations * (tree.step + 1) - len(tree.nodes))
        ends = (path for path in tree.nodes if len(path) == tree.step)
        children = ((*path, action) for path in ends for action in self.environment.allowed(path))
        new = [path for path in children if path not in tree.nodes]
        order = np.random.default_rng([self.seed, len(tree.nodes)]).permutation(len(new))
        return [new[place] for place in order[: max(0, count)]]

    def values(self, tree: Tree) -> np.ndarray:
        """The root only counts the steps: the result is the best state of all."""
        return _only(self.environment.allowed(tree.root)[0], tree)


class Replay(Policy):
    def __init__(self, environment: Environment, curriculum: Path) -> None:
        super().__init__(environment)
        self.curriculum = curriculum

    def values(self, tree: Tree) -> np.ndarray:
        return _only(self.curriculum[tree.step], tree)


class LookAhead(Policy):
    """Simulates every sequence of up to `depth` actions. Greedy has depth 1, and Brute-Force 3."""

    def __init__(self, environment: Environment, depth: int, branches: int, horizon: int) -> None:
        super().__init__(environment)
        self.depth, self.branches, self.horizon = depth, branches, horizon

    def propose(self, tree: Tree) -> list[Path]:
        return list(islice((path for path in self._below(tree, tree.root) if path not in tree.nodes), self.branches))

    def values(self, tree: Tree) -> np.ndarray:
        values = np.full(tree.actions + 1, -np.inf)
        for path in self._below(tree, tree.root):
            values[path[tree.step]] = max(values[path[tree.step]], tree.worth(path))
        values[STOP] = tree.worth(tree.root)
        return values

    def _below(self, tree: Tree, parent: Path) -> Iterator[Path]:
        """Depth first, so that few states are needed at a time, and only under simulated states."""
        if parent in tree.nodes and len(parent) < min(tree.step + self.depth, self.horizon):
            for action in self.environment.allowed(parent):
                yield (*parent, action)
                yield from self._below(tree, (*parent, action))


class Weighted(Policy):
    """Takes the actions in fixed proportions, chosen by a grid search over one action's weight at a time."""

    def __init__(self, environment: Environment, steps: int) -> None:
        super().__init__(environment)
        self.steps = steps

    def propose(self, tree: Tree) -> list[Path]:
        return self._search(tree)[1]

    def values(self, tree: Tree) -> np.ndarray:
        return _only(self._search(tree)[0][tree.step], tree)

    def _search(self, tree: Tree) -> tuple[Path, list[Path]]:
        """The best curriculum so far, and the states that the search needs next."""
        weights = np.ones(tree.actions)
        for action in range(tree.actions):
            grid = [np.where(np.arange(tree.actions) == action, weight, weights) for weight in WEIGHT_GRID]
            trials = {self._interleave(each): each for each in grid if each.any()}
            if unfinished := [trial for trial in trials if trial not in tree.nodes]:
                return (), [next(path for path in _prefixes(trial) if path not in tree.nodes) for trial in unfinished]
            best = max(trials, key=tree.worth)
            weights = trials[best]
        return best, []

    def _interleave(self, weights: np.ndarray) -> Path:
        """At each step, the allowed action that is furthest behind its share."""
        path: Path = ()
        for step in range(1, self.steps + 1):
            behind = step * weights / weights.sum() - np.bincount(np.array(path, int), minlength=len(weights))
            path = (*path, max(self.environment.allowed(path), key=behind.__getitem__))
        return path


def _prefixes(path: Path) -> Sequence[Path]:
    return [path[:length] for length in range(1, len(path) + 1)]
