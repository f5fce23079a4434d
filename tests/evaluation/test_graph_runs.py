"""What works on a star run works on a graph run."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from benchmarks.harness.writers import write_labels
from gpu_embed.evaluation import scoreboard
from gpu_embed.evaluation.baselines import tfidf_svd
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.shapes import needs_graph
from gpu_embed.tasks.classes import CLASSES, classify

SMALL = {"dim": 8, "steps": 1, "simulations": 3, "without": ["line", "smooth"]}
FLAGS = "--dim", 8, "--seeds", 1, "--method", "start", "--json"


def test_a_holdout_is_seen_by_neither_the_planner_nor_the_classifier(graph_run):
    graph, model = graph_run.graph, ge.load(graph_run.folder)
    test, train = graph.labels.split(0.2)
    assert set(model._result.seen.ids) == {*train.ids, *graph.validation.ids}
    scores = model.summary["holdout"]["scores"]
    assert scores["this run"] == CLASSES.judge(scoreboard.tested(model, CLASSES, train, test).expected, train, test)
    assert scores["this run"]["micro"] > scores["majority class"]["micro"] + 10
    assert len(model.labels) == len(graph.labels)


def test_evaluate_tests_on_no_training_or_validation_label(graph_run, cli, tmp_path):
    graph = graph_run.graph
    write_labels(ge.generate_graph(600, features=6, classes=3).labels, tmp_path / "all.tsv")
    result = cli("evaluate", graph_run.folder, "--labels", tmp_path / "all.tsv", "--ratio", 0.5, "--json")
    assert f"Left {len(graph.labels.split(0.2)[1]) + len(graph.validation)} nodes out" in result.err
    (row,) = json.loads(result.out)
    assert row["micro_f1"] > row["majority"] + 10


def test_export_similar_and_codes(graph_run, cli, tmp_path):
    folder, vectors = graph_run.folder, graph_run.model.embedding
    assert cli("export", folder, "-o", tmp_path / "a.npz").status == 0
    with np.load(tmp_path / "a.npz") as stored:
        assert stored["ids"].tolist() == graph_run.graph.ids.tolist()
        assert np.array_equal(stored["vectors"], vectors.vectors)
    papers = json.loads(cli("export", folder, "--type", "paper", "-o", tmp_path / "p.npz", "--json").out)
    assert papers["nodes"] == len(graph_run.graph.nodes["paper"])
    near = json.loads(cli("similar", folder, vectors.ids[0], "-k", 3, "--json").out)
    assert [row["id"] for row in near] == vectors.similar(vectors.ids[0], k=3)["id"].tolist()
    assert cli("codes", folder, "--dim", 12, "-o", tmp_path / "codes").status == 0
    codes = ge.load(tmp_path / "codes")
    assert set(codes._result.seen.ids) == set(graph_run.model._result.seen.ids)
    table = ge.evaluate(codes, ratios=[0.5], repeats=3)
    assert table.micro_f1[0] > table.majority[0] + 10


def test_compare_runs_each_policy_on_the_training_and_validation_labels(graph_run, monkeypatch):
    graph, fits, fit = graph_run.graph, [], ge.MetaPaths.fit
    monkeypatch.setattr(ge.MetaPaths, "fit", lambda model, *given: fits.append(model) or fit(model, *given))
    scores = ge.compare(graph, methods=["paper", "label-free"], seeds=1, **SMALL).table.set_index("method").micro_f1
    policies = {name: model.options.policy for name, model in zip(scores.index, fits, strict=False)}
    assert policies == {name: name for name in ("drl", "greedy", "random", "start")} | {
        "drl-p": "planning",
        "drl-l": "learning",
        "drl-shuf": "drl",
        "label-free": "drl",
    }
    assert not fits.pop()._result.seen.ids
    train, test = graph.labels.split(0.2)
    assert all(set(model._result.seen.ids) == {*train.ids, *graph.validation.ids} for model in fits)
    assert scores["drl"] == pytest.approx(classify(fits[0].embedding.vectors, graph.ids, train, test).micro, abs=1e-3)


def test_a_run_that_saw_the_test_labels_as_validation_is_flagged(graph_run):
    graph, own = graph_run.graph, {"methods": [], "vectors": graph_run.folder, "seeds": 1, "train_share": 0.5}
    with pytest.warns(ge.QualityWarning, match="test labels"):
        ge.compare(replace(graph, labels=graph.validation, validation=None), **own)


def test_a_folder_is_not_continued_with_other_validation_labels(graph_run, tmp_path):
    ge.compare(graph_run.graph, methods=[], folder=tmp_path)
    with pytest.raises(ge.InputError, match="other validation labels"):
        ge.compare(replace(graph_run.graph, validation=None), methods=[], folder=tmp_path)


def test_the_command_takes_typed_edges_and_features(graph_run, cli, tmp_path):
    graph, edges, labels = graph_run.graph, tmp_path / "edges.csv", tmp_path / "labels.tsv"
    graph.edges().to_csv(edges, index=False)
    write_labels(graph.labels, labels)
    telling = pd.DataFrame(graph.labels.matrix.toarray() * 0.5, pd.Index(graph.labels.ids.tolist(), name="id"))
    telling.add_prefix("x").to_csv(tmp_path / "x.csv")
    plain, helped = (
        json.loads(cli("compare", edges, "--labels", labels, *FLAGS, *more).out)["table"]
        for more in ([], ["--target", "author", "--features", f"author={tmp_path / 'x.csv'}"])
    )
    assert [row["method"] for row in plain] == ["start", "tfidf-svd", "majority"]
    assert plain[1]["micro_f1"] < 90 < helped[1]["micro_f1"]
    assert "--preset is for star networks" in cli("compare", edges, "--labels", labels, "--preset", "paper").err


def test_the_command_takes_related_tables(cli, tmp_path):
    pd.DataFrame({"id": range(40), "style": [f"s{n % 2}" for n in range(40)]}).to_csv(tmp_path / "a.csv", index=False)
    tracks = pd.DataFrame({"id": range(80), "album": np.arange(80) // 2, "genre": np.arange(80) // 2 % 2})
    tracks.to_csv(tmp_path / "t.csv", index=False)
    tables = "--table", f"track={tmp_path / 't.csv'}:id", "--table", f"album={tmp_path / 'a.csv'}:id"
    roles = "--join", "track.album=album", "--category", "album.style", "--target", "track", "--label", "genre"
    start, baseline, _ = json.loads(cli("compare", *tables, *roles, *FLAGS).out)["table"]
    assert start["micro_f1"] > baseline["micro_f1"] + 15, "only the graph reaches the album's style"


@pytest.mark.parametrize(
    ("header", "with_features", "expected"),
    [
        ("source,target", False, False),
        ("source,target", True, True),
        ("center,attribute", True, False),
        ("source,source_type,target,target_type", False, True),
    ],
)
def test_what_could_be_a_star_network_stays_one(header, with_features, expected, tmp_path):
    (tmp_path / "edges.csv").write_text(f"{header}\n{','.join('abcd'[: header.count(',') + 1])}\n")
    assert needs_graph(tmp_path / "edges.csv", ReadOptions(), with_features=with_features) == expected
    assert [needs_graph(name) for name in ("imdb", "cora")] == [False, True]


def test_the_baseline_takes_blank_and_constant_numbers():
    rows = pd.DataFrame({"id": range(20), "size": [None, *range(19)], "same": 3.5})
    vectors = tfidf_svd(ge.read_graph(rows, id="id", number=["size", "same"]), 4)
    assert vectors.shape == (20, 4)
    assert np.isfinite(vectors).all()
