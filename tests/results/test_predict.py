import numpy as np
import pytest

from gpu_embed import Codes, Embedding, InputError, Labels
from gpu_embed.answers.predict import predict
from gpu_embed.data.ids import Ids
from gpu_embed.errors import QualityWarning
from tests.toy import Toy

NOBODY = Ids([])


def blobs(count=6000, classes=5, gap=0.3):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, classes, count)
    return truth, gap * rng.normal(size=(classes, 32))[truth] + rng.normal(size=(count, 32))


def calibration_error(confidence, right):
    fifths = np.array_split(np.argsort(confidence.to_numpy()), 5)
    return np.mean([abs(confidence.to_numpy()[rows].mean() - np.asarray(right)[rows].mean()) for rows in fifths])


def outcome(frame, truth):
    return frame["label"].astype(int).to_numpy() == truth[frame["id"].astype(int)]


@pytest.mark.parametrize("as_codes", [False, True])
def test_confidences_match_the_accuracy_on_held_out_labels(as_codes):
    truth, vectors = blobs()
    nodes = Codes.from_values(range(6000), np.sign(vectors), 2) if as_codes else Embedding(range(6000), vectors)
    frame = predict(nodes, Labels.from_pairs(range(1000), truth[:1000]), None, NOBODY, 0)
    assert frame["id"].tolist() == list(map(str, range(1000, 6000)))
    assert outcome(frame, truth).mean() > 0.55
    assert calibration_error(frame["confidence"], outcome(frame, truth)) < 0.04


def test_vectors_that_say_nothing_get_no_confidence():
    truth, vectors = blobs(2000, gap=0)
    frame = predict(Embedding(range(2000), vectors), Labels.from_pairs(range(300), truth[:300]), None, NOBODY, 0)
    assert frame["confidence"].mean() < 0.27


def test_labels_that_shaped_the_vectors_do_not_calibrate():
    truth, vectors = blobs()
    vectors[:700] += 1.2 * np.array([vectors[truth == each].mean(axis=0) for each in range(5)])[truth[:700]]
    nodes, labels = Embedding(range(6000), vectors), Labels.from_pairs(range(1000), truth[:1000])
    honest, naive = (predict(nodes, labels, None, shaping, 0) for shaping in (Ids(range(700)), NOBODY))
    errors = [calibration_error(frame["confidence"], outcome(frame, truth)) for frame in (honest, naive)]
    assert errors[0] < 0.05 < errors[1], errors


def test_several_labels_a_node_each_get_a_row_and_a_confidence():
    rng = np.random.default_rng(0)
    truth = rng.random((4000, 4)) < 0.3
    truth[~truth.any(axis=1), 0] = True
    vectors = truth @ rng.normal(size=(4, 16)) * 0.6 + rng.normal(size=(4000, 16))
    frame = predict(Embedding(range(4000), vectors), Labels.from_pairs(*truth[:1000].nonzero()), None, NOBODY, 0)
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
