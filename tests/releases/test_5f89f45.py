"""What release 5f89f45 stored still opens, and gives the answers that it gave."""

import shutil

import numpy as np
import pytest

import gpu_embed as ge
from tests.releases.pin_5f89f45 import EDITED, FOLDER, JOBS, STOPPED, answers, data, model

ANSWERS = np.load(FOLDER / "answers.npz")
RUNS = [*JOBS, *(f"{job}-edited" for job in EDITED)]


def assert_as_released(run, name):
    for part, found in answers(run, name.split("-")[0]).items():
        released = ANSWERS[f"{name}.{part}"]
        if (name, part) == ("log-edited", "new"):  # a removed item's vector no longer places new items
            assert np.corrcoef(found.ravel(), released.ravel())[0, 1] > 0.98
            continue
        assert found == pytest.approx(released, abs=1e-3) if found.dtype.kind == "f" else (found == released).all(), (
            part
        )


@pytest.mark.parametrize("name", RUNS)
def test_a_run_gives_the_vectors_and_lists_that_it_gave_also_when_saved_again(name, run):
    released = ge.load(FOLDER / name, device="cpu")
    assert_as_released(released, name)
    released.save(run)
    assert_as_released(ge.load(run, device="cpu"), name)


@pytest.mark.parametrize("job", [job for job in JOBS if job != "index"])
def test_a_finished_run_is_not_trained_again(job, run, caplog):
    again = model(job).fit(data(job), run=shutil.copytree(FOLDER / job, run))
    assert "already holds this run" in caplog.text
    assert np.array_equal(again.embedding.vectors, ANSWERS[f"{job}.vectors"])


@pytest.mark.parametrize("job", STOPPED)
def test_a_stopped_run_continues(job, run, caplog):
    resumed = model(job).fit(data(job), run=shutil.copytree(FOLDER / f"{job}-stopped", run))
    assert "Continuing with" in caplog.text
    assert not resumed.summary["stopped_early"]
    assert resumed.embedding.ids == ANSWERS[f"{job}.ids"].tolist()


def test_a_recommenders_plan_is_replayed_on_a_log_that_has_grown():
    released = ge.load(FOLDER / "log")
    blurs = [name for name in released.summary["actions"] if name.startswith("blur")]
    replayed = ge.Recommender(replay=blurs[:1], dim=8).fit(ge.generate_interactions(400))
    assert replayed.curriculum == ["blur over all tastes"]


@pytest.mark.parametrize("job", [job for job in EDITED if job != "index"])
def test_a_row_that_it_only_hid_is_erased_when_removed_again(job):
    released, name = ge.load(FOLDER / f"{job}-edited", device="cpu"), str(ANSWERS[f"{job}.ids"][1])
    released.remove(name)
    assert name not in released._result.graph.ids
