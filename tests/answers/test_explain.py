import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import gpu_embed as ge
from gpu_embed.answers.learners import mlp, trees
from gpu_embed.tasks.metrics import ranking_scores
from gpu_embed.tasks.splits import Split

ROLES = {"id": "id", "number": ["a", "b"], "category": ["p", "q"]}


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(mlp, "_STEPS", (20, 40))
    monkeypatch.setitem(trees._SETTINGS, "max_iter", 20)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    columns = {name: rng.normal(size=600) for name in "ab"} | {name: rng.integers(0, 8, 600) for name in "pq"}
    return pd.DataFrame({"id": range(600), **columns, "noise": rng.normal(size=600)})


@pytest.mark.filterwarnings("error::gpu_embed.QualityWarning")
@pytest.mark.parametrize(
    ("cause", "law", "task"),
    [
        ("q", lambda rows: np.where(rows.noise > 1, 0, rows.q % 3), "classification"),
        ("b", lambda rows: (rows.b.abs() + rows.noise / 4 > 1.5).astype(int), "classification"),
        ("a", lambda rows: 3 * rows.a + rows.noise, "regression"),
    ],
)
def test_a_planted_cause_is_named_for_nine_rows_in_ten(table, cause, law, task, run):
    labels = dict(enumerate(np.asarray(law(table))[:400]))
    model = ge.Curriculum(task=task, steps=1, dim=16).fit(ge.read_star(table, **ROLES), labels, run=run)
    answers = model.predict(explain=True)
    assert (answers["because"].str.split("; ").str[0] == cause).mean() >= 0.9
    assert next(iter(model.summary["predictor"]["because"])) == cause
    pd.testing.assert_frame_equal(ge.load(run).predict(explain=True), answers)


def test_each_row_gets_its_own_reason(table):
    first = table["id"] % 2 == 0  # `a` varies only in these rows, and `b` only in the others
    rows = table.assign(a=np.sign(table["a"]) * first, b=np.sign(table["b"]) * ~first)
    labels = (rows["a"] + rows["b"] + rows["noise"] / 4)[:190].to_dict()
    model = ge.Curriculum(task="regression", steps=1, dim=8).fit(ge.read_star(rows, **ROLES), labels)
    named = model.predict(explain=True)["because"].str[0]
    assert np.mean(named.to_numpy() == np.where(first, "a", "b")[190:]) > 0.9


def test_a_column_of_a_joined_table_that_gives_the_label_away_draws_a_warning(table):
    rows = table[:150].assign(y=table["noise"] > 0)
    notes = pd.DataFrame({"note": range(150), "row": range(150), "outcome": np.where(rows["y"], "paid", "lost")})
    tables = {"rows": (rows, "id"), "notes": (notes, "note")}
    graph = ge.read_graph(tables, join={"notes.row": "rows"}, target="rows", label="y", category=["p", "notes.outcome"])
    with pytest.warns(ge.QualityWarning, match="notes.outcome alone gives the label away"):
        ge.fit_with_holdout(ge.MetaPaths(policy="start", dim=8), graph)


def test_the_holdout_scores_predict_and_ranks_a_rare_class(table, cli, tmp_path, run):
    rows = table.assign(y=np.where(table["a"] * table["b"] + table["noise"] / 4 > 1.2, "fraud", "fine"))
    rows.to_csv(tmp_path / "t.csv", index=False)
    roles = [
        "--id",
        "id",
        "--label",
        "y",
        "--number",
        "a",
        "--number",
        "b",
        "--category",
        "p",
        "--steps",
        "1",
        "--dim",
        "8",
        "--holdout",
    ]
    said = cli("star", tmp_path / "t.csv", *roles, "-o", run).out
    assert all(each in said for each in ("AUC on 120 labels", "Average precision: this run", "Because:"))
    model = ge.load(run)
    train, test = Split.of(model._result.graph).divide(model.labels, 0.2, hold=True)
    chances, truth = model.predict_proba(train)["fraud"], rows["y"][[*map(int, test.ids)]] == "fraud"
    scores = model.summary["holdout"]["scores"]
    assert scores["this run"]["auc"] == pytest.approx(100 * roc_auc_score(truth, chances))
    assert min(scores["this run"]["auc"], scores["boosted trees on its own columns"]["auc"]) > 85
    assert scores["majority class"]["auc"] == 50
    told = cli("predict", run, "--new", tmp_path / "t.csv", "--explain")
    assert ("because" in told.out, "its average precision" in told.err) == (True, True)
    assert '<table id="because">' in ge.write_report(run, tmp_path / "page.html").read_text()


def test_ranking_scores_are_scikit_learns_also_with_ties():
    rng = np.random.default_rng(0)
    scores = rng.integers(0, 9, 300)
    truth = rng.random(300) < scores / 20
    expected = roc_auc_score(truth, scores), average_precision_score(truth, scores)
    assert tuple(ranking_scores(truth, scores).values()) == pytest.approx(expected)
