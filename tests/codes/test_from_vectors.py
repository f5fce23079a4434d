"""Codes of a star run's vectors."""

import json
from dataclasses import replace

import numpy as np
import pytest

import gpu_embed as ge
from gpu_embed.data.generate import generate_star
from gpu_embed.errors import QualityWarning
from gpu_embed.models.compression import Compression
from gpu_embed.tasks.classes import classify

STAR = generate_star(400)
NEW = np.arange(400) < 60


@pytest.fixture(scope="module")
def star():
    train = STAR.labels.take(~NEW).split(0.3)[0]
    return ge.Curriculum(dim=32, steps=2, simulations=2, device="cpu").fit(STAR.take(~NEW), train)


def score(vectors, new):
    both = vectors.add(new)
    return classify(both.vectors, both.ids, STAR.labels.take(~NEW), STAR.labels.take(NEW)).micro


@pytest.mark.parametrize("dim", [16, 100])
def test_new_star_rows_go_through_the_star_run_and_then_the_quantiser(cli, star, tmp_path, dim):
    star.save(tmp_path / "star")
    assert cli("codes", tmp_path / "star", "--dim", dim, "-o", tmp_path / "codes").status == 0
    codes, floats = ge.load(tmp_path / "codes"), star.transform(STAR.take(NEW))
    new = codes.transform(STAR.take(NEW))
    assert score(codes.embedding, new) > score(star.embedding, floats) - 10
    assert codes.labels.ids == star.labels.ids

    (tmp_path / "star").rename(tmp_path / "moved")
    with pytest.raises(ge.InputError, match="no longer in"):
        codes.transform(STAR.take(NEW))
    assert np.array_equal(codes.transform(floats).vectors, new.vectors)


def test_codes_and_their_star_run_can_be_moved_together(star, tmp_path):
    star.save(tmp_path / "here" / "star")
    codes = ge.SpectralCodes(dim=16).fit(tmp_path / "here" / "star")
    codes.save(tmp_path / "here" / "codes")
    expected = codes.transform(STAR.take(NEW)).vectors
    (tmp_path / "here").rename(tmp_path / "there")
    assert np.array_equal(ge.load(tmp_path / "there" / "codes").transform(STAR.take(NEW)).vectors, expected)


def test_codes_keep_the_cosines_and_the_evidence_of_plain_vectors():
    values = np.random.default_rng(0).normal(size=(300, 12)).astype(np.float32)
    floats = ge.Embedding(range(300), values, fingerprint="one", evidence=np.arange(300) > 0)
    model = ge.SpectralCodes(levels=5).fit(floats)
    pairs = [np.corrcoef(each.vectors[1:]).ravel() for each in (floats, model.embedding)]
    assert np.corrcoef(pairs)[0, 1] > 0.9
    assert np.array_equal(model.embedding.evidence, floats.evidence)
    with pytest.raises(ge.InputError, match="another model"):
        model.transform(ge.Embedding(range(300), values, fingerprint="two"))
    with pytest.raises(ge.InputError, match="no vectors"):
        model.fit(ge.Embedding(range(300), 0 * values))


def test_labels_that_a_star_run_saw_are_not_tested_on(cli, star, tmp_path, caplog):
    for model in (star, ge.SpectralCodes().fit(star)):
        caplog.clear()
        ge.evaluate(model, STAR.labels, ratios=[0.5], repeats=1)
        assert f"Left {len(star.labels)} nodes out" in caplog.text
    with pytest.warns(QualityWarning, match="too high"):
        table = ge.evaluate(star, ratios=[0.5], repeats=1)
    star.save(tmp_path)
    assert json.loads(cli("evaluate", tmp_path, "--ratio", 0.5, "--repeats", 1, "--json").out) == table.to_dict(
        "records"
    )


@pytest.mark.parametrize("model", [ge.SpectralCodes(dim=32), Compression(bytes=4)], ids=["codes", "compressed"])
def test_the_runs_validation_labels_and_its_way_to_new_rows_are_kept(star, model, tmp_path):
    source, validation = star._apart(), STAR.labels.take(~NEW).without(star.labels.ids).take(np.arange(50))
    source._latest = replace(source._result, graph=replace(source._result.graph, validation=validation))
    source.remove(validation.ids[:1])
    source.save(tmp_path / "source")
    model.fit(tmp_path / "source", run=tmp_path / "small")
    small = ge.load(tmp_path / "small")
    assert set(small.predict()["id"]) == set(source.embedding.ids) - {*star.labels.ids, *validation.ids}
    by_hand = small.transform(source.transform(STAR.take(NEW)))
    np.testing.assert_array_equal(small.transform(STAR.take(NEW)).vectors, by_hand.vectors)
