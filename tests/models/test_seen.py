"""The record of which labels a result has seen."""

import pytest

import gpu_embed as ge
from gpu_embed.models.fitting import TrainingData
from gpu_embed.models.seen import SeenLabels
from tests.toy import Toy


def test_training_and_validation_labels_both_count_and_the_record_is_saved(films):
    validation = ge.Labels.from_pairs(["alien", "1"], "ab")
    seen = SeenLabels.from_bundle(SeenLabels.of(films.labels, None, validation, shaping=films.ids[:1]).bundle())
    assert films.ids[seen.among(films.ids)] == ["alien", "aliens", "amelie", "1"]
    assert seen.shaping == ["alien"]
    without, given = (TrainingData.of(films, "star", None, each).checksums() for each in (None, validation))
    assert given.keys() - without.keys() == {"validation labels"}


@pytest.mark.filterwarnings("ignore:The codes have collapsed")
def test_codes_inherit_what_their_vectors_saw_whatever_labels_they_are_given(films, run):
    other = ge.Labels.from_pairs(["avatar", "1"], "ab")
    star = Toy().fit(films)
    ge.SpectralCodes(dim=4).fit(star, other, run=run)
    assert ge.load(run)._result.seen.ids == films.labels.ids
    assert not len(ge.SpectralCodes(dim=4).fit(star.embedding, other)._result.seen.ids)


def test_a_holdout_is_not_seen_and_is_what_evaluate_tests_on(run, caplog):
    network = ge.generate_star(100, classes=2)
    ge.fit_with_holdout(Toy(), network, run=run)
    for model in (ge.load(run), ge.SpectralCodes(dim=16).fit(run)):
        assert set(model._result.seen.ids) == set(network.labels.split(0.2)[1].ids)
        caplog.clear()
        assert ge.evaluate(model, repeats=1)["micro_f1"].notna().all()
        assert "Left 80 nodes out" in caplog.text
