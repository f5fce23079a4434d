import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

import gpu_embed as ge
from gpu_embed.evaluation import scoreboard
from gpu_embed.report.answers import ClassAnswers, answers_on
from gpu_embed.report.scoring import plan_trial


def answered(truth, given, confidence=0.5):
    answers = pd.DataFrame({"id": [str(node) for node in range(len(given))], "label": given, "confidence": confidence})
    return ClassAnswers.of(ge.read_labels(dict(enumerate(truth))), answers)


def test_the_scores_and_the_matrix_are_scikit_learns():
    truth, given = np.random.default_rng(0).choice(list("abcd"), (2, 200), p=[0.1, 0.2, 0.3, 0.4])
    found = answered(truth, given)
    table, (classes, counts) = pd.DataFrame(found.by_class()), found.confusion()
    assert classes == table["name"].tolist() == list("dcba")
    assert np.array_equal(counts, confusion_matrix(truth, given, labels=classes))
    expected = np.array(precision_recall_fscore_support(truth, given, labels=classes)).T * [100, 100, 100, 1]
    assert table[["precision", "recall", "f1", "nodes"]].to_numpy() == pytest.approx(expected)


def test_calibration_counts_the_right_answers_at_each_confidence():
    bins = answered(list("aaaa"), ["a", "b", "a", None], [0.61, 0.65, 1.0, 0]).calibration()
    assert bins.to_numpy() == pytest.approx(np.array([[2, 0.63, 0.5], [1, 1, 1]]))


def test_many_classes_are_bounded_and_several_a_node_have_no_matrix():
    found = answered([f"c{node % 100}" for node in range(300)], ["c0"] * 300)
    classes, counts = found.confusion()
    assert (len(found.by_class()), len(classes), counts.shape, counts[-1, 0]) == (30, 12, (13, 13), 88 * 3)
    assert found.by_class()[1]["precision"] is None
    several = answered(["a|b", "a"], ["b", "a"])
    assert several.confusion() is None
    assert [row["recall"] for row in several.by_class()] == [50, 100]


def test_predict_learns_from_no_test_label_and_stores_nothing(star, network, tmp_path):
    star.save(tmp_path)
    model, files = ge.load(tmp_path), set(tmp_path.iterdir())
    trial = plan_trial(model, model.embedding, network.labels)
    found = answers_on(trial, scoreboard.tested(model, trial.scoring, trial.train, trial.test).answers).given
    assert set(tmp_path.iterdir()) == files
    plain = model.predict().set_index("id").loc[found["id"]]
    assert found["confidence"].to_numpy() == pytest.approx(plain["confidence"].to_numpy(), abs=1e-5)
