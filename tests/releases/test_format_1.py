"""Runs saved by earlier releases, on a generated film table. They must keep giving the answers that they gave."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import gpu_embed as ge

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.mark.parametrize("name", ["star", "line", "unfinished", "spectral", "lqanr", "star-codes", "edited"])
def test_a_run_in_format_1_opens_whole(name, tmp_path):
    copy = shutil.copytree(FORMAT_1, tmp_path / "copy")  # predict stores its predictor in the run
    model, answers = ge.load(copy / name), np.load(FORMAT_1 / "answers.npz")
    assert model.embedding.ids == answers[f"{name}.ids"].tolist()
    assert np.array_equal(model.embedding.vectors, answers[f"{name}.vectors"])
    assert model.transform(FORMAT_1 / "new.csv").vectors == pytest.approx(answers[f"{name}.new"], abs=1e-4)
    assert set(model.predict()["label"]) <= {"comedy", "drama"}
    assert len(model.similar("film 0", k=3)) == 3


def test_a_checkpoint_in_format_1_continues(tmp_path):
    run = shutil.copytree(FORMAT_1 / "unfinished", tmp_path / "run")
    network = ge.read_star(FORMAT_1 / "films.csv", id="film", label="genre", list="cast", text="plot", number="year")
    model = ge.Curriculum(dim=8, steps=3, simulations=3, actions="line", step_samples=5000)
    earlier = ge.load(run).tree
    assert not model.fit(network, run=run).summary["stopped_early"]
    assert all(model.tree.nodes[path].score == node.score for path, node in earlier.nodes.items())
