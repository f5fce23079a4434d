"""Columns beside a table shape a star run's vectors, and those of new rows."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import gpu_embed as ge
from gpu_embed.data.features import Features
from gpu_embed.data.ids import Ids
from gpu_embed.tasks.classes import classify

LATE = np.arange(600) % 5 == 0


def with_features(planted, kind, types=("noise",)):
    """Only the features know the classes. The wide ones lie far from zero, as sentence embeddings do."""
    generator, width = np.random.default_rng(0), {"narrow": 6, "wide": 200, "sparse": 200}[kind]
    values = planted.labels.matrix @ generator.normal(size=(len(planted.labels.classes), width))
    values = values + generator.normal(size=values.shape) * (0.5 if kind == "narrow" else 2)
    matrix = sparse.csr_array(values * (abs(values) > 3), dtype="f") if kind == "sparse" else (values + 9).astype("f")
    kept = {name: planted.types[name] for name in types}
    return replace(planted, types=kept, features=Features(matrix, Ids.numbered(width)))


@pytest.mark.parametrize(("kind", "actions"), [("narrow", "all"), ("wide", "all"), ("sparse", "all"), ("wide", "line")])
def test_old_and_new_rows_are_classified_by_their_features(planted, quick, kind, actions, run):
    network = with_features(planted, kind)
    known, late = planted.labels.take(~LATE), planted.labels.take(LATE)
    trained = quick(actions=actions, steps=3, simulations=4).fit(network.take(~LATE), known, run=run)
    assert {"more:features", "line:features"} & set(trained.summary["actions"])
    model = ge.load(run)
    new = model.transform(network.take(LATE))
    both = model.embedding.add(new)
    assert classify(both.vectors, both.ids, known, late).micro > 85
    assert np.array_equal(trained.transform(network.take([5])).vectors, new.vectors[[1]])
    assert "features" not in " ".join(model.similar(both.ids[0], type="center")["shared"])


def test_the_planner_weighs_features_like_an_edge_type(planted, quick, split):
    network = with_features(planted, "wide")
    less, model = (
        quick(replay=["spectral", *[f"{way}:features"] * 4]).fit(network, split[0]) for way in ("less", "more")
    )
    assert model.summary["reward"] > less.summary["reward"] + 0.05
    with pytest.warns(ge.QualityWarning, match="new ones have none"):
        model.transform(replace(network, features=None))


def test_constant_features_are_left_out(planted, quick, caplog):
    same = replace(planted, features=Features(np.ones((600, 70), "f"), Ids.numbered(70)))
    assert np.array_equal(quick(steps=1).fit(same).embedding, quick(steps=1).fit(planted).embedding)
    assert "same in every row" in caplog.text
    with pytest.raises(ge.InputError, match="no edges"):
        quick().fit(replace(same, types={}))
