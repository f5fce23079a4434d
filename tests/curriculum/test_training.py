import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import gpu_embed as ge
from gpu_embed.curriculum.kinds import STAR_KINDS
from gpu_embed.curriculum.options import POLICIES
from gpu_embed.curriculum.star import memory
from gpu_embed.data.generate import generate_star
from gpu_embed.tasks.classes import CLASSES
from gpu_embed.tasks.reward import STAR_PROBE, LabelReward
from gpu_embed.tasks.splits import Split

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("policy", POLICIES)
def test_every_policy_learns_the_planted_classes(planted, split, quick, accuracy, policy):
    model = quick(policy=policy, actions="line", steps=12 if policy == "random" else 3)
    assert 60 < accuracy(model.fit(planted, split[0])) < 90


def test_the_reward_decides_how_good_the_result_is(planted, split, quick, accuracy, actions):
    right = quick(actions=actions, simulations=12).fit(planted, split[0])
    score = LabelReward(CLASSES, Split(planted.ids), split[0], None, 0, torch.device("cpu"), STAR_PROBE)
    wrong = quick(actions=actions, simulations=12, reward=lambda vectors: -score(vectors[None, score.rows]))
    assert accuracy(wrong.fit(planted, split[0])) + 5 < accuracy(right) < 96


@pytest.mark.parametrize("place", [{"backend": "torch"}, pytest.param({"device": "cuda"}, marks=needs_cuda)])
def test_back_ends_reach_the_same_quality(planted, split, quick, accuracy, actions, place):
    planned = quick(actions=actions, device="cpu").fit(planted, split[0])
    replayed = ge.Curriculum(replay=planned, **place).fit(planted, split[0])
    assert accuracy(replayed) == pytest.approx(accuracy(planned), abs=3)


@pytest.mark.parametrize("kind", STAR_KINDS)
def test_each_kind_of_action_can_be_left_out(planted, split, quick, kind):
    names = [set(quick(steps=1, without=each).fit(planted, split[0]).summary["actions"]) for each in ((), kind)]
    assert names[0] - names[1]


def test_a_column_of_noise_is_rarely_chosen(planted, split, quick):
    steps = [quick(actions="line", steps=8, seed=seed).fit(planted, split[0]).curriculum for seed in range(3)]
    chosen = [name for each in steps for name in each]
    assert chosen.count("line:noise") <= 0.1 * len(chosen)


def test_the_default_actions_turn_noise_down(quick):
    network = generate_star(1000, types={"good": (300, 6000, 0.4), "noise": (100, 3000, 0.0)})
    model = quick(simulations=12).fit(network)
    assert {"less:noise", "more:good"} & set(model.curriculum)
    assert not {"more:noise", "propagate:noise"} & set(model.curriculum)


def test_without_labels_it_plans_on_held_out_edges(planted, quick, accuracy, actions):
    model = quick(actions=actions).fit(replace(planted, labels=None))
    assert "edges" in model.summary["reward_name"]
    assert accuracy(model) > 70
    # The result has seen the held-out edges too.
    again = ge.Curriculum(replay=model).fit(replace(planted, labels=None))
    assert np.array_equal(again.embedding.vectors, model.embedding.vectors)


def test_the_random_policy_keeps_its_best_state_or_without_labels_its_last(planted, split, quick):
    model = quick(actions="line", policy="random", steps=None, step_samples=5000, penalty=0).fit(planted, split[0])
    assert model.summary["steps"] == 40
    assert model.summary["reward"] == max(node.score for node in model.tree.nodes.values())
    model.fit(replace(planted, labels=None))
    assert (len(model.curriculum), model.summary["reward"]) == (40, None)


def test_labels_reach_the_vectors_only_through_the_choice_of_actions(planted, split, quick, actions):
    planned = quick(actions=actions).fit(planted, split[0])
    blind = ge.Curriculum(replay=planned).fit(replace(planted, labels=None))
    assert np.array_equal(blind.embedding.vectors, planned.embedding.vectors)


def test_given_labels_replace_those_of_the_network(planted, split, quick):
    nodes, classes = planted.labels.pairs()
    shuffled = ge.Labels.from_pairs(nodes, classes[np.random.default_rng(0).permutation(len(classes))])
    results = [quick(semi_supervised=True).fit(each, split[0]) for each in (planted, replace(planted, labels=shuffled))]
    assert np.array_equal(*(model.embedding.vectors for model in results))


def test_semi_supervised_line_trains_on_70_percent_of_the_labels(planted, split, quick, accuracy):
    model = quick(replay=["line:word", "line:author", "labels", "line:citation"], semi_supervised=True)
    model.fit(planted, split[0])
    assert len(split[0]) - len(model._result.seen.shaping) == round(0.3 * len(split[0]))
    assert accuracy(model) > 50


def test_spread_labels_do_not_come_back_to_their_own_node(planted, split, quick):
    nodes, classes = split[0].pairs()
    unrelated = ge.Labels.from_pairs(nodes, classes[np.random.default_rng(0).permutation(len(classes))])
    rewards = (
        quick(replay=["spectral", "labels", "labels"], semi_supervised=True).fit(planted, unrelated).summary["rewards"]
    )
    assert rewards[1] != rewards[-1] < 0.35


def test_a_shuffled_replay_keeps_the_start_first(planted, quick):
    names = ["spectral", "more:word", "whiten", "less:noise", "follow:citation", "merge"]
    shuffled = quick(replay=names, shuffle=True).fit(planted).curriculum
    assert shuffled != names
    assert (shuffled[0], sorted(shuffled)) == ("spectral", sorted(names))


def test_a_custom_reward_steers_the_plan(planted, quick):
    def spread(vectors):
        assert vectors.shape == (600, 16)
        return -torch.linalg.svdvals(vectors - vectors.mean(0))[0]

    assert (
        quick(reward=spread, policy="greedy", without=("reweigh", "merge", "propagate")).fit(planted).curriculum[1]
        == "whiten"
    )
    with pytest.raises(ge.InputError, match="finite number"):
        quick(reward=lambda vectors: float("nan")).fit(planted)


def test_the_paper_preset(planted, split, quick):
    summary = ge.Curriculum(preset="paper", dim=8, steps=1, simulations=1).fit(planted, split[0]).summary
    paper = {"step_samples": 10**6, "rate": 0.015, "exploration": 0.2, "penalty": 1e-4, "keep_best": False}
    assert paper.items() < summary["settings"].items()
    assert (summary["reward_name"], summary["curriculum"][0][:5]) == ("held-out accuracy", "line:")


def test_a_smaller_type_takes_smaller_steps_unless_their_size_is_given():
    network = ge.generate_star(50, types={"large": (40, 600, 0.8), "small": (20, 60, 0.8)})

    def samples(kind, **options):
        return ge.Curriculum(replay=[f"line:{kind}"], dim=4, **options).fit(network).summary["samples"]

    assert samples("small") == 0.4 * samples("large")  # (1/10)^0.4
    assert samples("small", step_samples=1234) == samples("large", step_samples=1234) == 1234


def test_few_snapshots_give_the_same_bytes(planted, split, quick, actions, monkeypatch):
    roomy = quick(actions=actions, simulations=10).fit(planted, split[0])
    monkeypatch.setattr(memory, "MOST_KEPT_ON_HOST", 0)
    tight = quick(actions=actions, simulations=10).fit(planted, split[0])
    assert tight.summary["memory_plan"]["snapshots"] < roomy.summary["memory_plan"]["snapshots"] / 2
    assert tight.tree == roomy.tree
    assert np.array_equal(tight.embedding.vectors, roomy.embedding.vectors)


def test_a_model_too_large_is_refused_with_an_estimate(planted, actions):
    with pytest.raises(ge.InputError, match=r"needs about .* MB .*`dim`"):
        ge.Curriculum(actions=actions, dim=4096, memory=0.01).fit(planted)


def test_a_time_limit_gives_a_usable_run_that_continues_exactly(planted, quick, actions, tmp_path):
    early = quick(actions=actions, time_limit=0).fit(planted, run=tmp_path)
    assert early.summary["stopped_early"]
    assert early.embedding.evidence.mean() > 0.9
    continued, unbroken = quick(actions=actions).fit(planted, run=tmp_path), quick(actions=actions).fit(planted)
    assert continued.tree == unbroken.tree
    assert np.array_equal(continued.embedding.vectors, unbroken.embedding.vectors)


def test_another_process_gives_the_same_bytes_and_global_generators_are_untouched(quick):
    def states():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    before = states()
    prints = [quick(actions=each).fit(generate_star(600, seed=1)).embedding.fingerprint for each in ("all", "line")]
    assert states() == before
    script = """
import gpu_embed as ge
for actions in ("all", "line"):
    model = ge.Curriculum(actions=actions, dim=16, steps=4, simulations=6, step_samples=40_000)
    print(model.fit(ge.generate_star(600, seed=1)).embedding.fingerprint)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == prints
