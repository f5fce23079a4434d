from collections import Counter
from itertools import product

import pytest

from gpu_embed.planning.policies import LookAhead, Random, Replay, Weighted


def investment(path):
    """Action 0 costs the most at first, but only after it does action 2 pay well."""
    first = {0: -0.2, 1: 0.3, 2: 0.1}
    later = {0: 0.0, 1: 0.1, 2: 0.8 if path[:1] == (0,) else 0.0}
    return first[path[0]] + sum(later[action] for action in path[1:]) if path else 0.0


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("learning", [True, False])
@pytest.mark.parametrize("optimistic", [True, False])
def test_the_planner_finds_the_optimum_that_greedy_misses(toy, seed, learning, optimistic):
    environment = toy(3, investment)
    optimum = max(product(range(3), repeat=3), key=investment)
    assert min(range(3), key=lambda action: investment((action,))) == optimum[0]
    policy = environment.search(3, 80, learning=learning, seed=seed, exploration=1.0, optimistic=optimistic)
    assert environment.run(policy, 3).root == optimum
    assert environment.run(LookAhead(environment, 1, 4, 3), 3).root == (1, 1, 1)


def test_brute_force_simulates_every_sequence_once(toy):
    environment = toy(3, investment)
    assert environment.run(LookAhead(environment, 3, 4, 3), 3).root == (0, 2, 2)
    assert sum(map(len, environment.batches)) == 1 + 3 + 9 + 27


@pytest.mark.parametrize(("penalty", "steps"), [(0.3, 1), (0.1, 3), (0.02, 5)])
def test_it_stops_when_the_gain_falls_below_the_penalty(toy, penalty, steps):
    environment = toy(2, lambda path: 1 - 0.5 ** len(path))
    assert environment.run(LookAhead(environment, 1, 4, 20), 20, penalty).step == steps
    tree = environment.run(environment.search(20, 8), 20, penalty)
    assert tree.step <= steps == len(tree.best())


def test_patience_and_warm_up_put_stop_off(toy):
    environment = toy(2, lambda path: -len(path))
    assert environment.run(LookAhead(environment, 1, 4, 20), 20, warm_up=4, patience=3).step == 6


def test_leaves_come_in_batches_and_the_subtree_is_kept(toy):
    environment = toy(4, lambda path: sum(path) / 10)
    tree = environment.run(environment.search(6, 12, branches=6), 6)
    simulated = [path for batch in environment.batches for path in batch]
    assert len(simulated) == len(set(simulated))
    assert max(map(len, environment.batches)) == 6
    assert any(tree.nodes[tree.root[:length]].step < length - 1 for length in range(2, 7))


def test_a_batch_is_filled_past_a_state_whose_children_are_all_in_it(toy):
    environment = toy(3, lambda path: path.count(0))
    environment.run(environment.search(5, 12, branches=12, learning=False, optimistic=True, exploration=0.01), 1)
    assert [len(batch) for batch in environment.batches[:3]] == [1, 3, 9]


def test_a_thorough_search_tries_every_action_first_and_values_it_by_the_best_way_on(toy):
    environment = toy(6, lambda path: path.count(0) - path.count(1) / 2)
    policy = environment.thorough(3, 20, exploration=0.01)
    tree = environment.run(policy, 1)
    assert sorted(path for _, path in tree.simulations[:6]) == [(action,) for action in range(6)]
    assert tree.nodes[0,].value == max(node.score for path, node in tree.nodes.items() if path[:1] == (0,)) > 1


def test_a_thorough_search_tries_again_only_the_actions_that_may_gain(toy):
    gains = [1.0, 0.5, *[-1.0] * 18]
    environment = toy(len(gains), lambda path: sum(gains[action] for action in path))
    tree = environment.run(environment.thorough(3, 2, opening=20), 3)
    assert [path for step, path in tree.simulations if step] == [(0, 0), (0, 1), (0, 0, 0), (0, 0, 1)]


def test_the_learner_alone_finds_the_paying_action(toy):
    environment = toy(4, lambda path: path.count(2) - 0.1 * len(path))
    assert environment.run(environment.search(10, 8, planning=False), 10, patience=3).root[-5:] == (2,) * 5


def test_random_and_replay_simulate_only_their_own_path(toy):
    environment = toy(3, len)
    path = environment.run(Random(environment, 1), 90).root
    assert min(Counter(path).values()) > 15
    assert len(environment.batches) == 91
    assert environment.run(Replay(environment, path), 90).root == path


def test_the_grid_search_finds_the_best_proportions(toy):
    environment = toy(3, lambda path: -abs(path.count(0) - 16) - 3 * path.count(1))
    assert Counter(environment.run(Weighted(environment, 20), 20).root) == {0: 16, 2: 4}
