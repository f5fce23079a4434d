"""The searches that keep every state, where a few of thousands pay and a feature hints at which."""

import numpy as np
import pytest
import torch

from gpu_embed.planning.harvest import URGES, Harvest, InOrder
from gpu_embed.planning.learner import QLearner
from gpu_embed.planning.loop import plan
from gpu_embed.planning.settings import Settings
from gpu_embed.planning.tree import Tree

ACTIONS = 12


def pays(paths):
    return (np.asarray(paths) + 1) @ [1, 37, 101] % 7 == 0


class Field:
    def allowed(self, path):
        return list(range(ACTIONS))

    def simulate(self, paths, tree):
        return torch.tensor([float(pays((*path, -1, -1, -1)[:3])) for path in paths])


def harvest(name, simulations, steps=3):
    settings = Settings(
        steps=steps, simulations=simulations, branches=30, warm_up=0, optimistic=True, revisits=False, updates=15
    )
    if name in URGES:
        policy = InOrder(Field(), settings, URGES[name], 0)
    else:
        learner = None if name == "planning" else QLearner(ACTIONS, torch.device("cpu"), 0, features=1)
        policy = Harvest(Field(), settings, learner, lambda paths, *_: pays(paths)[:, None].astype("f"))
    for _ in plan(tree := Tree(ACTIONS, 0), policy, settings):
        pass
    return {path: node.score for path, node in tree.nodes.items() if path}


def test_the_learner_reads_the_features_and_all_policies_get_as_many_states():
    found = {name: harvest(name, 200) for name in ("drl", "planning", *URGES)}
    assert {len(each) for each in found.values()} == {200}
    sums = {name: sum(each.values()) for name, each in found.items()}
    assert sums.pop("drl") > 2 * max(sums.values())


@pytest.mark.parametrize("name", ["planning", *URGES])
def test_a_search_ends_when_no_state_is_left(name):
    assert len(harvest(name, 1000, steps=2)) == ACTIONS + ACTIONS**2
