import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.tasks.classes import CLASSES, classify

IDS = Ids(range(300))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("protocol", "axis", "cost"), [("rows", 1, 1), ("columns", 0, 5)])
def test_scores_are_those_of_scikit_learn(classes, protocol, axis, cost):
    random = np.random.default_rng(0)
    truth = random.integers(classes, size=300)
    vectors = random.normal(size=(classes, 8))[truth] + 2 * random.normal(size=(300, 8))
    rows = normalize(vectors, axis=axis)
    predicted = LinearSVC(C=cost, dual=False).fit(rows[:100], truth[:100]).predict(rows[100:])
    train, test = Labels.from_pairs(IDS[:100], truth[:100]), Labels.from_pairs(IDS[100:], truth[100:])
    expected = [100 * f1_score(truth[100:], predicted, average=average) for average in ("micro", "macro")]
    assert classify(vectors, IDS, train, test, protocol=protocol) == pytest.approx(expected)


def test_several_labels_a_node_are_all_predicted():
    members = np.array([[1, 0, 0], [0, 1, 1], [1, 1, 0], [0, 0, 1]] * 75)
    labels = Labels.from_pairs(*members.nonzero())
    assert classify(members, IDS, labels.take(np.arange(100)), labels.take(np.arange(100, 300))) == (100, 100)


def test_a_class_that_training_never_saw_counts_as_missed():
    train, test = Labels.from_pairs("01", "aa"), Labels.from_pairs("2345", "aaab")
    expected = pytest.approx((75, 100 * (6 / 7) / 2))
    assert classify(np.eye(300), IDS, train, test) == expected
    assert CLASSES.guess(train, test) == expected
