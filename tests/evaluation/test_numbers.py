"""Labels that are numbers get R² and MAE, and are never taken for classes."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, r2_score

import gpu_embed as ge
from gpu_embed.tasks.metrics import errors
from gpu_embed.tasks.numbers import NUMBERS

RANDOM = np.random.default_rng(0)
KINDS = RANDOM.integers(6, size=240)
TABLE = pd.DataFrame({"id": range(240), "kind": [f"k{each}" for each in KINDS], "other": RANDOM.integers(5, size=240)})
TABLE["price"] = 1000.0 * KINDS + RANDOM.normal(0, 300, 240)
ROLES = {"id": "id", "label": "price", "category": ["kind", "other"]}
SMALL = {"dim": 10, "steps": 2, "simulations": 3, "task": "regression"}


@pytest.fixture(scope="module", params=["star", "graph"])
def job(request):
    model, read = (ge.Curriculum, ge.read_star) if request.param == "star" else (ge.MetaPaths, ge.read_graph)
    network = read(TABLE, **ROLES)
    return network, ge.fit_with_holdout(model(**SMALL), network)


def test_the_scores_are_scikit_learns():
    truth, predicted = RANDOM.normal(size=(2, 50))
    assert errors(truth, predicted) == pytest.approx(
        (r2_score(truth, predicted), mean_absolute_error(truth, predicted))
    )
    assert errors(np.ones(3), np.zeros(3)) == (0, 1)
    assert [NUMBERS.second.text(value) for value in (12345.6, 0.0012345, 0)] == ["12,346", "0.00123", "0.00"]


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_a_number_in_the_vectors_length_is_found_at_any_scale(scale):
    lengths = RANDOM.uniform(1, 9, 60)
    vectors, labels = ge.Embedding(range(60), scale * lengths[:, None]), ge.read_labels(dict(enumerate(lengths)))
    assert NUMBERS.score(vectors.vectors, vectors.ids, *labels.split(0.5)).r2 > 0.999


@pytest.mark.filterwarnings("error:The codes have collapsed")  # the table has only 30 different rows, which is no fault
def test_a_run_keeps_its_task_in_holdout_evaluate_and_codes(job):
    scores = job[1].summary["holdout"]["scores"]
    assert scores["this run"]["r2"] > 0.9 > 0.01 > scores["mean value"]["r2"]
    assert 150 < scores["this run"]["mae"] < 400
    for model in (job[1], ge.SpectralCodes(dim=10).fit(job[1])):
        table = ge.evaluate(model, ratios=[0.5], repeats=2)
        assert list(table) == ["ratio", "r2", "r2_std", "mae", "mae_std", "mean"]
        assert table.r2[0] > 0.7


def test_compare_scores_numbers_and_continues(job, tmp_path):
    first, again = (ge.compare(job[0], seeds=1, folder=tmp_path, **SMALL) for _ in range(2))
    pd.testing.assert_frame_equal(first.runs, again.runs)
    table = first.table.set_index("method")
    assert table.r2.iloc[0] > 0.8 > 0.01 > table.r2["mean"]
    assert table.difference["mean"] == pytest.approx(table.r2["mean"] - table.r2.iloc[0])
    assert first.render().split()[:3] == ["method", "MAE", "R²"]
    with pytest.raises(ge.InputError, match="its `task` is regression"):
        ge.compare(job[0], seeds=1, folder=tmp_path, **SMALL | {"task": "classification"})


@pytest.mark.parametrize("job", ["graph"], indirect=True)
def test_the_report_shows_no_classes(job, tmp_path):
    page = ge.write_report(job[1], tmp_path / "page.html").read_text(encoding="utf-8")
    assert float(re.search(r'this run</th><td class="number">[\d,.]+</td><td class="number">([\d.]+)<', page)[1]) > 0.9
    assert not re.search("F1<|Confusion|majority|SVM", page)
    figure = ge.plot_map(job[1], nodes=30)
    assert (figure.legends, figure.axes[1].get_ylabel()) == ([], "Label")


def test_the_commands(cli, tmp_path):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    TABLE[["id", "price"]].set_axis(["id", "label"], axis=1).to_csv(tmp_path / "y.csv", index=False)
    roles = "--id", "id", "--label", "price", "--category", "kind", "--task", "regression", "--policy", "start"
    said = cli("graph", tmp_path / "t.csv", *roles, "--dim", 8, "--holdout", "-o", tmp_path / "run").out
    assert re.search(r"R² on 48 labels .*: this run 0\.9\d, .*\n +MAE: this run \d{3},", said)
    cli("export", tmp_path / "run", "-o", tmp_path / "v.npz")
    command = "evaluate", tmp_path / "v.npz", "--labels", tmp_path / "y.csv", "--ratio", 0.5, "--repeats", 1
    assert json.loads(cli(*command, "--task", "regression", "--json").out)[0]["r2"] > 0.9
    assert "pass --task regression" in cli(*command).err
    assert "--task must be" in cli(*command, "--task", "numbers").err
    assert "--protocol is for classes" in cli(*command, "--task", "regression", "--protocol", "rows").err
