import re
import warnings

import numpy as np
import pandas as pd
import pytest
import torch

from gpu_embed import Codes, Embedding, InputError, Labels
from gpu_embed.answers import choice
from gpu_embed.answers.blend import Blend
from gpu_embed.answers.learners import linear, mlp
from gpu_embed.data.ids import Ids
from gpu_embed.errors import QualityWarning
from gpu_embed.tasks.numbers import NUMBERS
from tests.answers.asking import ask, calibration_error, outcome
from tests.toy import Toy


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(mlp, "_STEPS", (40, 80))


def blobs(count=6000, classes=5, gap=0.3):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, classes, count)
    return truth, gap * rng.normal(size=(classes, 32))[truth] + rng.normal(size=(count, 32))


@pytest.mark.parametrize("as_codes", [False, True])
def test_confidences_match_the_accuracy_on_held_out_labels(as_codes):
    truth, vectors = blobs()
    nodes = Codes.from_values(range(6000), np.sign(vectors), 2) if as_codes else Embedding(range(6000), vectors)
    frame = ask(nodes, Labels.from_pairs(range(1000), truth[:1000])).table()
    assert frame["id"].tolist() == list(map(str, range(1000, 6000)))
    assert outcome(frame, truth).mean() > 0.55
    assert calibration_error(frame["confidence"], outcome(frame, truth)) < 0.04


def test_vectors_that_say_nothing_get_no_confidence():
    truth, vectors = blobs(2000, gap=0)
    frame = ask(Embedding(range(2000), vectors), Labels.from_pairs(range(300), truth[:300])).table()
    assert frame["confidence"].mean() < 0.27


def test_labels_that_shaped_the_vectors_do_not_calibrate():
    truth, vectors = blobs()
    vectors[:700] += 1.2 * np.array([vectors[truth == each].mean(axis=0) for each in range(5)])[truth[:700]]
    nodes, labels = Embedding(range(6000), vectors), Labels.from_pairs(range(1000), truth[:1000])
    honest, naive = (ask(nodes, labels, shaping=shaping).table() for shaping in (Ids(range(700)), Ids([])))
    errors = [calibration_error(frame["confidence"], outcome(frame, truth)) for frame in (honest, naive)]
    assert errors[0] < 0.05 < errors[1], errors


def test_several_labels_a_node_each_get_a_row_and_a_confidence():
    rng = np.random.default_rng(0)
    truth = rng.random((4000, 4)) < 0.3
    truth[~truth.any(axis=1), 0] = True
    vectors = truth @ rng.normal(size=(4, 16)) * 0.6 + rng.normal(size=(4000, 16))
    frame = ask(Embedding(range(4000), vectors), Labels.from_pairs(*truth[:1000].nonzero())).table()
    right = truth[frame["id"].astype(int), frame["label"].astype(int)]
    assert frame["id"].nunique() == 3000 < len(frame)
    assert right.mean() > 0.75
    assert calibration_error(frame["confidence"], right) < 0.04
    assert (frame.groupby("id")["confidence"].diff().dropna() <= 0).all()


def test_a_node_without_evidence_gets_no_class_and_three_labels_give_no_certainty(films):
    with pytest.warns(QualityWarning, match="only 3 labels"):
        frame = Toy().fit(films).predict().set_index("id")
    assert frame["label"].isna().to_dict() == {"avatar": False, "1": False, "blank": True}
    assert frame["confidence"]["blank"] == 0
    assert frame["confidence"].max() < 0.9
    assert frame["label"]["avatar"] == "scifi"


def test_a_model_names_the_labels_that_may_calibrate(films):
    model = Toy()
    model.shaping = films.labels.ids
    model.fit(films)
    with pytest.warns(QualityWarning, match="Every label shaped"):
        model.predict()


@pytest.mark.filterwarnings("ignore:The confidences")
def test_odd_labels_get_an_answer_or_a_clear_refusal(films, caplog):
    model = Toy().fit(films)
    assert model.predict(Labels.from_pairs(films.ids, "aabbcc")).empty
    assert "nothing to predict" in caplog.text
    with pytest.raises(InputError, match="two classes"):
        model.predict(Labels.from_pairs(["alien", "blank"], "ab"))
    with pytest.raises(InputError, match="`labels`"):
        Toy().fit(films.take(np.arange(4))).predict()


def test_a_boundary_that_no_line_follows_goes_to_the_mlp():
    vectors = np.random.default_rng(0).normal(size=(2000, 4))
    truth = (vectors[:, 0] * vectors[:, 1] > 0).astype(int)
    request = ask(Embedding(range(2000), vectors), Labels.from_pairs(range(100), truth[:100]))
    assert outcome(request.table(), truth).mean() < 0.65
    validation = Labels.from_pairs(range(100, 300), truth[100:300])
    request = ask(request.known.vectors, request.labels, validation=validation)
    assert outcome(frame := request.table(), truth).mean() > 0.9
    assert len(frame) == 1700
    assert (request.summary["labels"], request.summary["held_out"], request.summary["on_validation"]) == (
        300,
        200,
        True,
    )
    assert request.summary["chosen"]["MLP on vectors"] > 0.9


def test_a_model_that_says_the_same_of_all_nodes_gets_no_share():
    truth = torch.randn(1, 200, generator=torch.Generator().manual_seed(0))
    blend = Blend.fit({"halved": truth / 2 + truth.flip(1) / 20, "blind": 0 * truth}, truth, NUMBERS)
    assert blend.weights == {"halved": pytest.approx(2, abs=0.1)}


def test_many_classes_are_fitted_in_small_batches(monkeypatch):
    monkeypatch.setattr(choice, "MOST_SCORES", 1000)
    monkeypatch.setattr(choice, "_FOR_CURVES", 10**6)
    monkeypatch.setattr(linear, "_minimise", None)
    truth, vectors = blobs(3000, classes=40, gap=0.7)
    frame = ask(Embedding(range(3000), vectors), Labels.from_pairs(range(1500), truth[:1500])).table()
    assert outcome(frame, truth).mean() > 0.8
    assert calibration_error(frame["confidence"], outcome(frame, truth)) < 0.04


@pytest.mark.filterwarnings("ignore:The confidences")
def test_probabilities_have_a_column_for_each_class(films, run, cli, tmp_path):
    names = ['a,"b"', 'a,"b"', "c\td", "only blank"]
    model = Toy().fit(films, Labels.from_pairs(["alien", "aliens", "amelie", "blank"], names), run=run)
    frame, chances = model.predict(probabilities=True), model.predict_proba()
    assert frame.columns.tolist() == ["id", "label", "confidence", *(f"p:{name}" for name in names[1:])]
    assert (chances.index.tolist(), chances.columns.tolist()) == (["avatar", "1"], names[1:])
    assert np.array_equal(frame.iloc[:, 3:], chances)
    assert chances.sum(axis=1).tolist() == pytest.approx([1, 1])
    assert (chances.max(axis=1).tolist(), chances.idxmax(axis=1).tolist()) == (
        *frame[["confidence", "label"]].T.to_numpy().tolist(),
    )
    assert model.predict_proba(nodes=model.embedding.select("blank")).to_numpy().tolist() == [[0.5, 0.25, 0.25]]
    assert "Predictor: " in cli("predict", run, "--probabilities", "-o", tmp_path / "out.csv").err
    assert pd.read_csv(tmp_path / "out.csv").columns.tolist() == frame.columns.tolist()


@pytest.mark.parametrize("count", [60, 1000])
def test_a_score_has_the_margin_that_its_labels_allow(count):
    truth, vectors = blobs(1100)
    request = ask(Embedding(range(1100), vectors), Labels.from_pairs(range(count), truth[:count]))
    request.table()
    score, held, margin = (request.summary[name] for name in ("score", "held_out", "margin"))
    assert margin == pytest.approx(2 * np.sqrt(score * (1 - score) / held), rel=0.35)


def test_few_labels_that_chose_the_plan_point_to_a_holdout(cli, tmp_path):
    truth = np.arange(90) % 2
    table = pd.DataFrame({"id": range(90), "tag": truth + 2 * (np.arange(90) % 5), "kind": np.array(["a", "b"])[truth]})
    table.assign(kind=table.kind[:60]).to_csv(data := tmp_path / "rows.csv", index=False)
    table[["id", "kind"]][60:].to_csv(others := tmp_path / "others.csv", index=False)
    train = "star", data, "--id", "id", "--category", "tag", "--label", "kind", "--dim", 8, "--steps", 1, "--overwrite"
    with warnings.catch_warnings(action="ignore"):
        assert cli(*train, "-o", tmp_path / "run").status == 0
        assert re.search(r" is \d\.\d+ ± 0\.\d+.* --holdout", cli("predict", tmp_path / "run").err)
        assert "--holdout" not in cli("predict", tmp_path / "run", "--labels", others).err
        assert cli(*train, "--holdout", "-o", tmp_path / "run").status == 0
        assert "--holdout" not in cli("predict", tmp_path / "run").err
