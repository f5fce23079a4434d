"""The curriculum loop (Algorithm 1), which every policy shares."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from gpu_embed.planning.settings import Settings
from gpu_embed.planning.tree import STOP, Node, Path, Tree


class Environment(Protocol):
    def allowed(self, path: Path) -> Sequence[int]:
        """The actions that may follow `path`."""

    def simulate(self, paths: Sequence[Path], tree: Tree) -> Tensor:
        """(paths,): each state's score, on any device. The tree tells which states are worth keeping."""


class Policy(ABC):
    """Chooses actions. A policy keeps its progress in the tree, so a saved tree continues exactly."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment

    def propose(self, tree: Tree) -> list[Path]:
        """The next batch of states to simulate, or none once the policy is ready to choose."""
        return []

    def fetch(self, tree: Tree, proposed: list[Path], scores: Tensor) -> list[float]:
        """Bring a batch's scores to the host. It is the batch's one wait, so a policy reads what else it needs here."""
        return scores.tolist()

    def observe(self, tree: Tree, paths: list[Path]) -> None:  # noqa: B027
        """Called with each proposal once its states are in the tree."""

    @abstractmethod
    def values(self, tree: Tree) -> np.ndarray:
        """(actions + 1,): the value of each action from the root. The loop takes the largest."""


def plan(tree: Tree, policy: Policy, settings: Settings) -> Iterator[None]:
    """Grow `tree` until STOP or the last step. It yields wherever the search can be saved or abandoned."""
    environment = policy.environment
    while True:
        _simulate(tree, policy, [tree.root], proposed=False)
        yield
        if tree.step >= settings.steps:
            return
        allowed = list(environment.allowed(tree.root))
        if not allowed:
            return
        if len(allowed) == 1 and tree.step < settings.warm_up:  # nothing to decide
            tree.root = (*tree.root, *allowed)
            continue
        while paths := policy.propose(tree):
            _simulate(tree, policy, paths, proposed=True)
            policy.observe(tree, paths)
            yield
        values = policy.values(tree)
        action = allowed[int(values[allowed].argmax())]
        votes = tree.stop_votes + 1 if values[STOP] > values[action] and tree.step >= settings.warm_up else 0
        if votes >= settings.patience:
            return
        tree.root, tree.stop_votes = (*tree.root, action), votes  # the chosen subtree stays


def _simulate(tree: Tree, policy: Policy, paths: list[Path], proposed: bool) -> None:
    new = [path for path in dict.fromkeys(paths) if path not in tree.nodes and STOP not in path]
    if new or proposed:
        scores = policy.environment.simulate(new, tree) if new else torch.zeros(0, device="cpu")
        for path, score in zip(new, policy.fetch(tree, paths, scores) if proposed else scores.tolist(), strict=True):
            tree.nodes[path] = Node(score, tree.step)
