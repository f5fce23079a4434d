import json

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from benchmarks.harness.writers import write_labels, write_star
from gpu_embed.tasks.classes import classify

QUICK = "--dim", 16, "--steps", 3, "--simulations", 4, "--step-samples", 20_000


@pytest.fixture
def files(planted, split, tmp_path):
    write_star(planted, tmp_path / "edges.tsv")
    write_labels(split[0], tmp_path / "train.tsv")
    return tmp_path / "edges.tsv", "--labels", tmp_path / "train.tsv"


def test_train_replay_and_export(cli, files, actions, tmp_path):
    first = cli("star", *files, *QUICK, "--actions", actions, "-o", tmp_path / "first", "--json")
    summary = json.loads(first.out)
    assert (first.status, summary["steps"], summary["resumed_from_step"]) == (0, 3, 0)
    second = cli("star", *files, "--replay", tmp_path / "first", "-o", tmp_path / "second")
    assert all(part in second.out for part in ("Curriculum:", f"{summary['reward']:.4f}", "Time:"))
    for name in ("first", "second"):
        cli("export", tmp_path / name, "-o", tmp_path / f"{name}.npz")
    assert np.array_equal(np.load(tmp_path / "first.npz")["vectors"], np.load(tmp_path / "second.npz")["vectors"])


def test_the_holdout_is_never_seen_and_stands_beside_the_baselines(cli, files, split, tmp_path):
    summary = json.loads(cli("star", *files, *QUICK, "--holdout", "-o", tmp_path / "run", "--json").out)
    scores = {method: each["micro"] for method, each in summary["holdout"]["scores"].items()}
    assert summary["data"]["labelled"] + summary["holdout"]["labels"] == len(split[0])
    assert min(scores["this run"], scores["TF-IDF + SVD"]) > 70 > scores["majority class"]
    loaded = ge.load(tmp_path / "run")
    assert (loaded.summary["holdout"], len(loaded.labels)) == (summary["holdout"], len(split[0]))
    warning = cli("evaluate", tmp_path / "run", "--repeats", 1).err
    assert f"held-out ones, Micro-F1 is {scores['this run']:.1f}." in warning
    refused = cli("star", files[0], "--holdout", "-o", tmp_path / "other")
    assert (refused.status, "--labels" in refused.err) == (2, True)


def test_the_demo_runs_both_jobs_on_data_that_it_calls_generated(cli):
    result = cli("demo")
    assert result.status == 0
    assert all(part in result.out for part in ("generated", "Curriculum:", "LQANR", "bytes"))


def test_movielens_reaches_genres_and_similar_films_in_three_commands(cli, real_data, tmp_path):
    folder, run = real_data / "raw" / "ml-latest-small", tmp_path / "run"
    roles = "--id", "movieId", "--title", "title", "--label", "genres", "--missing", "(no genres listed)"
    further = "--edges", f"{folder / 'tags.csv'}:tag", "--edges", f"{folder / 'ratings.csv'}:userId"
    assert cli("star", folder / "movies.csv", *roles, "--text", "title", *further, "--steps", 2, "-o", run).status == 0
    assert cli("predict", run, "-o", tmp_path / "genres.csv").status == 0
    assert pd.read_csv(tmp_path / "genres.csv")["id"].nunique() == 34
    assert "Return of the Jedi" in cli("similar", run, 260, "--type", "center").out


@pytest.mark.parametrize(("name", "floor"), [("imdb", 63.0), ("acm", 90.6)])
def test_the_defaults_beat_the_best_peer_on_real_networks(real_data, name, floor):
    folder = real_data / "star" / name
    train, test = ge.read_labels(folder / "labels.tsv.gz").split(0.2, 0)
    embedding = ge.Curriculum().fit(ge.read_star(folder / "edges.tsv.gz"), train).embedding
    assert classify(embedding.vectors, embedding.ids, train, test).micro > floor
