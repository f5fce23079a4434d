import pytest
import torch

from gpu_embed.planning.learner import QLearner
from gpu_embed.planning.loop import plan
from gpu_embed.planning.search import TreeSearch
from gpu_embed.planning.settings import Settings
from gpu_embed.planning.thorough import Thorough
from gpu_embed.planning.tree import Tree


class Toy:
    """An environment whose score is a function of the path."""

    def __init__(self, actions, score):
        self.actions, self.score, self.batches = actions, score, []

    def allowed(self, path):
        return range(self.actions)

    def simulate(self, paths, tree):
        self.batches.append(list(paths))
        return torch.tensor([self.score(path) for path in paths], dtype=torch.float64)

    def search(self, steps, simulations, branches=4, learning=True, seed=0, planning=True, **more):
        learner = QLearner(self.actions, torch.device("cpu"), seed) if learning else None
        settings = Settings(steps=steps, simulations=simulations, branches=branches, **more)
        return TreeSearch(self, settings, learner, seed, planning)

    def thorough(self, steps, simulations, **more):
        return Thorough(self, Settings(steps=steps, simulations=simulations, branches=4, optimistic=True, **more), None)

    def run(self, policy, steps, penalty=0.0, **limits):
        tree = Tree(self.actions, penalty)
        for _ in plan(tree, policy, Settings(steps=steps, **limits)):
            pass
        return tree


@pytest.fixture
def toy():
    return Toy
