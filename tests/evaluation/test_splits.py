from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import gpu_embed as ge
from gpu_embed.tasks.classes import CLASSES
from gpu_embed.tasks.reward import LabelReward
from gpu_embed.tasks.splits import Split


def table(columns, values, rows=60, times=3):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.integers(0, values, rows) for name in columns}).assign(y=rng.choice([*"ab"], rows))
    return ge.read_graph(
        pd.concat([frame] * times).assign(id=range(rows * times)), id="id", label="y", category=[*columns]
    )


def sides(split, labels):
    """The row numbers on the two sides of each kind of split."""
    rows = labels.ids.array.to_numpy(zero_copy_only=False).astype(int)
    yield from (
        (rows[a], rows[b])
        for a, b in split.folds(labels, split.originals(labels), np.ones(len(labels), bool), 20, 1000, 0)
    )
    for hold in False, True:
        yield [np.array(each.ids.tolist(), int) for each in split.divide(labels, 0.3, hold=hold)]


def test_copies_of_a_row_stay_on_one_side():
    graph = table("abcde", 30)
    for train, test in sides(Split.of(graph), graph.labels):
        assert len(test) >= 12
        assert not set(train % 60) & set(test % 60)


def test_rows_that_are_equal_by_chance_are_no_copies():
    graph = table("ab", 4, rows=100, times=1)
    assert Split.of(graph).originals(graph.labels).tolist() == list(range(100))


def test_the_reward_gains_nothing_from_copies():
    graph = table("abcde", 30)
    vectors = torch.randn(60, 200, generator=torch.Generator().manual_seed(0)).repeat(3, 1)

    def reward(split):
        made = LabelReward(CLASSES, split, graph.labels, None, 0, torch.device("cpu"))
        return float(made(vectors[None, made.rows]))

    assert reward(Split.of(graph)) < 0.7 < 0.95 < reward(Split(graph.ids))


def test_dated_labels_are_tested_after_those_that_are_known_by_then():
    graph, days = table("a", 5, rows=200, times=1), np.random.default_rng(0).integers(0, 50, 200).astype(float)
    graph = replace(graph, times={graph.target: days}, horizon=7.0)
    for train, test in sides(Split.of(graph), graph.labels):
        assert days[train].max() + 7 <= days[test].min()
    with pytest.raises(ge.InputError, match="`horizon` of 60 days"):
        Split.of(replace(graph, horizon=60.0)).divide(graph.labels, 0.5)


def test_each_fold_keeps_one_of_a_classs_two_labels():
    labels = ge.Labels.from_pairs(range(100), np.arange(100) % 50)
    assert all(len(set(train % 50)) == 50 for train, _ in [*sides(Split(labels.ids), labels)][:5])
