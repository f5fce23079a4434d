"""What release ed06a06 stored still opens and resumes."""

import shutil

import numpy as np
import pytest

import gpu_embed as ge
from gpu_embed.runs.folder import RunFolder
from tests.releases.ed06a06 import FOLDER, JOBS, PLANNED, model, network, new_rows

pytestmark = pytest.mark.filterwarnings("ignore:The confidences")
ANSWERS = np.load(FOLDER / "answers.npz")
RESULTS = [f"{job}-{state}" for job in JOBS for state in ("finished", "stopped")]
RESULTS += ["holdout", "codes-of-holdout", "codes-of-line-finished"]


def copied(name, tmp_path):
    return shutil.copytree(FOLDER / name, tmp_path / name)


def checkpoint(run):
    folder = RunFolder(run)
    folder.open()
    return folder.read_checkpoint()


def checkpointed_step(run):
    saved = checkpoint(run).meta["model"]
    return len(saved["tree"]["root"]) if "tree" in saved else sum(saved["done"].values())


@pytest.mark.parametrize("job", JOBS)
def test_a_finished_run_gives_the_vectors_that_it_gave(job):
    run = ge.load(FOLDER / f"{job}-finished", device="cpu")
    assert np.array_equal(run.embedding.vectors, ANSWERS[f"{job}.vectors"])
    assert run.transform(new_rows(job)).vectors == pytest.approx(ANSWERS[f"{job}.new"], abs=1e-4)


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_answers_exports_and_saves_again(name, tmp_path):
    run = ge.load(shutil.copytree(FOLDER, tmp_path / "all") / name)  # predict stores its predictor in the run
    ids, new = run.embedding.ids, run.transform(new_rows(name.split("-")[0] if name.split("-")[0] in JOBS else "star"))
    assert set(run.predict(nodes=new)["label"]) <= set(run.labels.classes)
    assert len(run.similar(ids[0], k=3, type="center")) == 3
    run.embedding.export(tmp_path / "out.npz")
    assert np.array_equal(np.load(tmp_path / "out.npz")["vectors"], run.embedding.vectors)
    run.remove(ids[0])
    run.save(copied(name, tmp_path))
    assert ge.load(tmp_path / name).embedding.ids == ids[1:]


@pytest.mark.parametrize("name", [f"{job}-finished" for job in JOBS])
def test_a_finished_run_has_a_report(name, tmp_path):
    page = ge.write_report(FOLDER / name, tmp_path / "report.html").read_text()
    assert ge.load(FOLDER / name).embedding.fingerprint in page
    assert "majority class" in page


@pytest.mark.parametrize("state", ["stopped", "killed"])
@pytest.mark.parametrize("job", JOBS)
def test_an_unfinished_run_continues_from_its_step(job, state, tmp_path, caplog):
    run = copied(f"{job}-{state}", tmp_path)
    step = checkpointed_step(run)
    resumed = model(job).fit(network(job), run=run)
    assert "Continuing with" in caplog.text
    assert resumed.summary["resumed_from_step"] == step <= resumed.summary["steps"]
    assert not ge.load(run).summary["stopped_early"]
    if resumed.kind == "curriculum":  # its arithmetic may change between releases
        assert resumed.summary["reward"] > ge.load(FOLDER / f"{job}-finished").summary["reward"] - 0.1
    elif job == "spectral":  # today's codes are another rotation of the same vectors
        codes = (each.astype(float) for each in (resumed.embedding.vectors, ANSWERS["spectral.vectors"]))
        assert np.corrcoef([(each @ each.T).ravel() for each in codes])[0, 1] > 0.6
    else:
        assert (resumed.embedding.vectors == ANSWERS[f"{job}.vectors"]).mean() > 0.98


@pytest.mark.parametrize("job", JOBS)
def test_a_finished_run_is_not_trained_again(job, tmp_path, caplog):
    again = model(job).fit(network(job), run=copied(f"{job}-finished", tmp_path))
    assert "already holds this run" in caplog.text
    assert np.array_equal(again.embedding.vectors, ANSWERS[f"{job}.vectors"])


def test_a_holdout_its_codes_and_a_comparison_are_not_trained_again(tmp_path, caplog):
    holdout = copied("holdout", tmp_path)
    scores = ge.load(holdout).summary["holdout"]["scores"]["this run"]
    again = ge.fit_with_holdout(model("star"), network("star"), run=holdout)
    assert again.summary["holdout"]["scores"]["this run"] == scores
    model("spectral").fit(holdout, run=copied("codes-of-holdout", tmp_path))
    folder = copied("comparison", tmp_path)
    ge.compare(network("star"), methods="default", seeds=1, train_share=0.5, folder=folder, **PLANNED)
    assert "already holds 3 of these runs" in caplog.text
    assert "Training with" not in caplog.text


@pytest.mark.parametrize(
    ("name", "seen", "shaping"),
    [
        ("star-finished", 40, 0),
        ("line-finished", 40, 28),
        ("codes-of-line-finished", 40, 28),
        ("holdout", 32, 0),
        ("codes-of-holdout", 40, 0),  # it did not record the split, so all count
        ("spectral-finished", 0, 0),
        ("lqanr-finished", 0, 0),
    ],
)
def test_the_labels_that_a_run_saw_are_derived(name, seen, shaping):
    run = ge.load(FOLDER / name)
    record = run._result.seen
    assert (len(record.ids), len(record.shaping)) == (seen, shaping)
    if name == "holdout":
        assert not record.among(run.labels.split(0.2)[0].ids).any()
