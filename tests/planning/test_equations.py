"""Eq. 4, 5 and 7 against values worked out on paper."""

import json

import numpy as np
import pytest
import torch

from gpu_embed.planning.search import TreeSearch
from gpu_embed.planning.settings import Settings
from gpu_embed.planning.tree import STOP, Node, Tree, combined_values, exploration_bonus


def test_eq_7_weighs_the_prior_as_one_visit():
    values = combined_values(np.array([0.3, 0.0, -0.2]), np.array([0.1, 0.4, 0.2]), np.array([3, 0, 1]))
    assert values == pytest.approx([0.25, 0.4, 0.0])


def test_eq_4_bonus():
    # ln 4 = 1.386294, so the roots are 0.588705, 1.177410 and 0.832555.
    assert exploration_bonus(np.array([3, 0, 1]), 0.2) == pytest.approx([0.117741, 0.235482, 0.166511], abs=1e-6)


class FixedPrior:
    def values(self, paths):
        return torch.tensor([[0.1, 0.05, 0.2]] * len(paths))


@pytest.mark.parametrize(("weight", "first"), [(0.2, 0), (0.33, 0), (0.35, 1)])
def test_eq_4_selects_by_value_prior_and_bonus(toy, weight, first):
    # Action 0 has 0.25 + 0.588705 λ and action 1 has 0.05 + 1.177410 λ, so they cross at λ = 0.3397.
    tree = Tree(3, 0.0, nodes={(): Node(0, 0), (0,): Node(0, 0, 3, 0.3), (2,): Node(0, 0, 1, -0.2)})
    policy = TreeSearch(toy(3, len), Settings(steps=5, exploration=weight), FixedPrior())
    assert policy.propose(tree)[0][0] == first


def test_eq_5_backs_up_rewards_less_the_penalty():
    scores = {(): 0.5, (0,): 0.6, (0, 1): 0.9, (0, 0): 0.4}
    tree = Tree(2, 0.01, nodes={path: Node(score, 0) for path, score in scores.items()})
    expected = [
        ((0,), 0.09),
        ((0, 1), 0.09 + (0.09 + 0.29 - 0.09) / 2),
        ((0, 0), 0.235 + (0.09 - 0.21 - 0.235) / 3),
        ((0, STOP), 0.35 / 3 + (0.09 - 0.35 / 3) / 4),
    ]
    for path, value in expected:
        tree.back_up(path)
        assert tree.nodes[0,].value == pytest.approx(value)
    planned, visits = tree.statistics((0,))
    assert planned == pytest.approx([-0.21, 0.29, 0])
    assert visits.tolist() == [1, 1, 1]


def test_the_optimistic_backup_ignores_a_bad_successor():
    scores = {(): 0.5, (0,): 0.6, (0, 1): 0.9, (0, 0): 0.4}
    tree = Tree(2, 0.0, nodes={path: Node(score, 0) for path, score in scores.items()})
    for path, value in [((0,), 0.1), ((0, 0), 0.1), ((0, 1), (0.1 + 0.1 + 0.4) / 3)]:
        tree.back_up(path, optimistic=True)
        assert tree.nodes[0,].value == pytest.approx(value)


def test_a_tree_survives_json(toy):
    environment = toy(3, lambda path: np.sin(hash(path) % 97))
    tree = environment.run(environment.search(4, 10, learning=False), 4, patience=4)
    assert any(path[-1] == STOP for _, path in tree.simulations)
    assert Tree.from_dict(json.loads(json.dumps(tree.as_dict()))) == tree
