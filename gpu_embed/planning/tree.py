"""Everything that a search has found out, and the paper's three rules over it (Eq. 4, 5 and 7)."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, Self

import numpy as np

# As in the paper, a state is the sequence of actions taken so far.
Path = tuple[int, ...]
STOP = -1  # so that it is the last entry of every array over the actions


@dataclass
class Node:
    """A simulated state, with the statistics of the action that led to it."""

    score: float
    step: int  # the step during which it was simulated
    visits: int = 0  # N(s, a)
    value: float = 0.0  # Q_p(s, a)
    stops: int = 0  # N(this state, STOP), whose Q is always 0


def combined_values(planned: np.ndarray, learned: np.ndarray, visits: np.ndarray) -> np.ndarray:
    """Eq. 7. All three are (actions,)."""
    return (planned * visits + learned) / (visits + 1)


def exploration_bonus(visits: np.ndarray, weight: float) -> np.ndarray:
    """The term by which Eq. 4 exceeds Eq. 7. `weight` is λ."""
    return weight * np.sqrt(np.log(max(visits.sum(), 1)) / (visits + 1))


@dataclass
class Tree:
    actions: int
    penalty: float
    root: Path = ()  # the actions really taken
    nodes: dict[Path, Node] = field(default_factory=dict)
    simulations: list[tuple[int, Path]] = field(default_factory=list)  # (step, path); a path may end in STOP
    stop_votes: int = 0  # steps in a row at which STOP was the best action

    @property
    def step(self) -> int:
        return len(self.root)

    def reward(self, path: Path) -> float:
        """R(s, a) for the last action of `path`: its gain in score, less the penalty."""
        return 0.0 if path[-1] == STOP else self.nodes[path].score - self.nodes[path[:-1]].score - self.penalty

    def worth(self, path: Path) -> float:
        """The sum of the rewards along `path`, up to a constant."""
        return self.nodes[path].score - self.penalty * len(path)

    def best(self) -> Path:
        """The simulated state of most worth. The start counts only when there is no other."""
        return max(filter(None, self.nodes), key=self.worth, default=())

    def statistics(self, path: Path) -> tuple[np.ndarray, np.ndarray]:
        """Q_p and N of every action from `path`, each (actions + 1,)."""
        planned, visits = np.zeros((2, self.actions + 1))
        for action in range(self.actions):
            if child := self.nodes.get((*path, action)):
                planned[action], visits[action] = child.value, child.visits
        visits[STOP] = self.nodes[path].stops
        return planned, visits

    def back_up(self, path: Path, optimistic: bool = False, latest: bool = False) -> None:
        """Eq. 5, from the end of a simulation back to the root.

        With `optimistic`, a_{i+1} is the best action known, STOP included, and not the simulated one. Most actions
        lose, so otherwise an action would look worse the more of its successors had been tried.
        With `latest` too, the newest estimate replaces the mean: scores have no noise, so it knows the most.
        """
        self.simulations.append((self.step, path))
        if path[-1] == STOP:
            path = path[:-1]
            self.nodes[path].stops += 1
        following = 0.0  # Q_p(s_{i+1}, a_{i+1})
        for length in range(len(path), self.step, -1):
            node = self.nodes[path[:length]]
            node.visits += 1
            node.value += (self.reward(path[:length]) + following - node.value) / (1 if latest else node.visits)
            if length > self.step + 1:
                following = float(self.statistics(path[: length - 1])[0].max()) if optimistic else node.value

    def renumbered(self, numbers: Sequence[int], actions: int) -> "Tree":
        """The same tree among `actions` actions, where what was action i is now `numbers[i]`."""

        def moved(path: Path) -> Path:
            return tuple(STOP if action == STOP else numbers[action] for action in path)

        nodes = {moved(path): node for path, node in self.nodes.items()}
        simulations = [(step, moved(path)) for step, path in self.simulations]
        return Tree(actions, self.penalty, moved(self.root), nodes, simulations, self.stop_votes)

    def as_dict(self) -> dict[str, Any]:
        """As JSON, with each path stored as its parent's position and its last action."""
        position = {path: index for index, path in enumerate(self.nodes)}

        def link(path: Path) -> list[int]:
            return [position[path[:-1]], path[-1]] if path else []

        return {
            "actions": self.actions,
            "penalty": self.penalty,
            "root": list(self.root),
            "stop_votes": self.stop_votes,
            "nodes": [[link(path), *astuple(node)] for path, node in self.nodes.items()],
            "simulations": [[step, link(path)] for step, path in self.simulations],
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        tree = cls(saved["actions"], saved["penalty"], tuple(saved["root"]), stop_votes=saved["stop_votes"])
        paths: list[Path] = []
        for link, *values in saved["nodes"]:
            paths.append((*paths[link[0]], link[1]) if link else ())
            tree.nodes[paths[-1]] = Node(*values)
        tree.simulations = [(step, (*paths[parent], action)) for step, (parent, action) in saved["simulations"]]
        return tree
