from itertools import pairwise, product

import numpy as np
import pytest
import torch

from gpu_embed.planning.learner import DECAY, RATE, QLearner
from gpu_embed.planning.tree import Node, Tree


def ascents(path):
    """Depends on the order alone: an action pays if it is the successor of the one before."""
    return 0.01 * sum(1 if later == (earlier + 1) % 3 else -1 for earlier, later in pairwise(path))


def experience(paths):
    nodes = {path[:end]: Node(ascents(path[:end]), 0) for path in paths for end in range(len(path) + 1)}
    return Tree(3, 0.0, nodes=nodes, simulations=[(len(path) - 1, path) for path in paths])


def test_it_predicts_an_order_dependent_reward_for_unseen_sequences():
    states = list(product(range(3), repeat=4))
    np.random.default_rng(0).shuffle(states)
    seen, unseen = states[:55], states[55:]
    learner = QLearner(3, torch.device("cpu"), 0)
    learner.learn(experience([(*state, action) for state in seen for action in range(3)]), 600)
    truth = [[ascents((*state, action)) - ascents(state) for action in range(3)] for state in unseen]
    assert learner.values(unseen).numpy() == pytest.approx(np.array(truth), abs=0.005)


def test_an_update_is_eq_6_with_rmsprop():
    learner, reference = (QLearner(3, torch.device("cpu"), 0) for _ in range(2))
    for each in (learner, reference):
        each.network.output.weight.data.fill_(0.01)
    actions, rewards = torch.tensor([[2, 0, 1]]), torch.tensor([[0.0, 0.3, -0.2]])
    learner._update(actions, rewards, torch.tensor([[0.0, 1.0, 1.0]]), RATE)

    network = reference.network
    _, second, third = network(network.encode(actions)[:, :-1], actions)[0]
    (((0.3 + third.detach() - second) ** 2 + (-0.2 - third) ** 2) / 2).backward()
    torch.optim.RMSprop(network.parameters(), lr=RATE, alpha=DECAY).step()
    torch.testing.assert_close(learner.network.state_dict(), network.state_dict())


def test_a_restored_learner_goes_on_alike():
    tree = experience(list(product(range(3), repeat=2)))
    first, second = QLearner(3, torch.device("cpu"), 0), QLearner(3, torch.device("cpu"), 0)
    first.learn(tree, 3)
    second.restore(first.tensors(), range(3))
    for learner in (first, second):
        learner.learn(tree, 3)
    assert np.array_equal(first.values([(0, 1)]), second.values([(0, 1)]))
