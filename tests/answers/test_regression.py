from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import gpu_embed as ge
from gpu_embed.answers.blend import Interval
from gpu_embed.answers.learners import mlp, trees
from gpu_embed.data.features import Features
from gpu_embed.data.ids import Ids
from tests.toy import Toy


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    """A run whose price follows raw numbers that its vectors know nothing of, its rows, and their prices."""
    rng, run = np.random.default_rng(0), tmp_path_factory.mktemp("priced")
    numbers = rng.normal(size=(2500, 3)).astype("f")
    numbers[rng.random(2500) < 0.3, 2] = np.nan
    law = 2 * numbers[:, 0] + 3 * (np.abs(numbers[:, 1]) > 1) + 2 * np.isnan(numbers[:, 2])
    prices = 1e9 + 1000 * (law + rng.normal(size=2500) / 2)
    star = replace(
        ge.generate_star(2500, types={"word": (20, 5000, 0.5)}), numbers=Features(numbers * [1e12, 1, 1e-6], Ids("abc"))
    )
    Toy(dim=4).fit(star.take(np.arange(2300)), ge.Labels.from_pairs(star.ids[:1000], prices[:1000]), run=run)
    return run, star, prices


def test_values_follow_raw_numbers_and_their_intervals_cover_four_fifths(priced, monkeypatch):
    monkeypatch.setattr(mlp, "_STEPS", (40,))
    monkeypatch.setitem(trees._SETTINGS, "max_iter", 50)
    run, star, prices = priced
    model = ge.load(run)
    frame = model.predict(task="regression")
    assert frame.columns.tolist() == ["id", "value", "low", "high"]
    assert model.summary["predictor"]["chosen"]["boosted trees on label hops, common columns and numbers"] > 0.8
    truth = prices[star.ids.rows(frame["id"])]
    assert ((frame["value"] - truth) ** 2).mean() < 0.1 * truth.var()
    assert 0.75 < ((frame["low"] <= truth) & (truth <= frame["high"])).mean() < 0.85
    new = ge.load(run).predict(nodes=star.take(np.arange(2300, 2500)), task="regression")
    assert ((new["value"] - prices[2300:]) ** 2).mean() < 0.1 * truth.var()


def test_an_interval_widens_where_the_errors_do():
    rng = np.random.default_rng(0)
    predicted = rng.uniform(1, 10, 6000)
    truth = predicted * rng.lognormal(0, 0.3, 6000)
    low, high = Interval.fit(predicted[:3000], truth[:3000])(predicted)
    covered = (low <= truth) & (truth <= high)
    assert [covered[half].mean() for half in (predicted < 4, predicted > 7)] == pytest.approx([0.8, 0.8], abs=0.04)


@pytest.mark.parametrize("kind", [HistGradientBoostingRegressor, HistGradientBoostingClassifier])
def test_trees_as_arrays_score_as_scikit_learns_do(kind):
    rows = np.random.default_rng(0).normal(size=(300, 4)).round(1).astype("f")
    model = kind(max_iter=5).fit(rows, rows[:, 0] * rows[:, 1] > 0.3)
    state = {name: torch.from_numpy(array) for name, array in trees.as_arrays(model).items()}
    expected = getattr(model, "decision_function", model.predict)(rows)
    assert trees.TREES.scores(state, torch.from_numpy(rows))[-1].numpy() == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("ignore:The intervals")
def test_odd_numbers_get_an_answer_or_a_clear_refusal(films, saved, cli):
    model, labels = Toy().fit(films), ge.Labels.from_pairs(["alien", "aliens", "amelie"], [1, 2.5, 7])
    frame = model.predict(labels, task="regression").set_index("id")
    assert frame.isna().all(axis=1).to_dict() == {"avatar": False, "1": False, "blank": True}
    assert (frame["low"] < frame["high"]).sum() == 2
    with pytest.raises(ge.InputError, match="two different numbers"):
        model.predict(ge.Labels.from_pairs(["alien", "aliens"], [3, 3.0]), task="regression")
    with pytest.raises(ge.InputError, match="no `probabilities`"):
        model.predict(labels, probabilities=True, task="regression")
    assert "needs numbers" in cli("predict", saved, "--task", "regression").err
    assert "--task must be classification or regression" in cli("predict", saved, "--task", "rank").err


def test_other_private_names_in_scikit_learn_cost_only_the_trees(priced, monkeypatch, caplog):
    monkeypatch.setattr(mlp, "_STEPS", (40,))
    monkeypatch.setattr(HistGradientBoostingRegressor, "fit", lambda self, *_: self)
    model = ge.load(priced[0])
    assert model.predict(model.labels.take(np.arange(300)), task="regression")["value"].notna().all()
    assert not any("trees" in name for name in model.summary["predictor"]["tried"])
    assert "goes without them" in caplog.text
