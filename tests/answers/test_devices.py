from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import gpu_embed as ge
from benchmarks.gpu.pretend_cuda import pretend_cuda
from gpu_embed.answers import choice, examples
from gpu_embed.answers.learners import linear, mlp, trees
from gpu_embed.data.features import Features
from gpu_embed.data.ids import Ids
from tests.test_torch_settings import SETTINGS
from tests.toy import Toy


@pytest.fixture
def model(monkeypatch):
    """A run that tries every candidate, each briefly."""
    monkeypatch.setattr(choice, "_FOR_CURVES", 50)
    monkeypatch.setattr(examples, "_ENOUGH_HELD_OUT", 1)
    monkeypatch.setattr(mlp, "_STEPS", (5,))
    monkeypatch.setitem(trees._SETTINGS, "max_iter", 3)
    monkeypatch.setattr(linear, "_ROUNDS", 2)
    star = ge.generate_star(180, classes=2, types={"word": (20, 500, 0.5)})
    star = replace(star, numbers=Features(np.random.default_rng(0).random((180, 2), "f"), Ids("ab")))
    return lambda **options: Toy(dim=4, **options).fit(star, star.labels.take(np.arange(160)))


def test_it_is_fitted_on_a_gpu_and_answers_on_either_device(model, run):
    model().save(run)
    with pretend_cuda() as card:
        on_card = ge.load(run, device="cuda", backend="torch")
        found = on_card.predict_proba()
        assert_frame_equal(ge.load(run, device="cuda", backend="torch").predict_proba(), found)
    assert card.count("operation", inside="learners/linear") > 100
    assert len(on_card.summary["predictor"]["tried"]) == 6
    assert_frame_equal(ge.load(run, device="cpu").predict_proba(), found, atol=1e-4)


@pytest.mark.parametrize("setting", SETTINGS)
def test_torchs_global_settings_change_nothing(model, setting):
    first, second = model(), model()
    expected = first.predict_proba()
    with SETTINGS[setting]():
        assert_frame_equal(second.predict_proba(), expected, check_exact=True)
    assert first.summary["predictor"] == second.summary["predictor"]
