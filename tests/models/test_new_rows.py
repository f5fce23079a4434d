"""What every real model promises about rows that arrive after a reload."""

import numpy as np
import pytest

import gpu_embed as ge
from tests.toy import film_table

MODELS = {
    "Curriculum": ("read_star", {"steps": 2, "simulations": 2, "step_samples": 2000}),
    "LQANR": ("read_attributed", {}),
    "SpectralCodes": ("read_attributed", {}),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_hundred_new_rows_after_a_reload(name, run, caplog):
    reader, options = MODELS[name]
    network = getattr(ge, reader)(film_table(0, 150), id="film", label="genre", list=["tags"])
    trained = getattr(ge, name)(dim=16, **options).fit(network, run=run)
    rows = film_table(150, 100)
    genres = rows.pop("genre")
    rows.loc[99, "tags"] = "never seen"
    model = ge.load(run)
    caplog.clear()

    new = model.transform(rows)
    assert "unknown" in caplog.text.lower()
    assert "Training" not in caplog.text
    assert new.evidence.tolist() == [True] * 99 + [False]
    np.testing.assert_array_equal(model.transform(rows[7:8]).vectors, new.vectors[7:8])
    np.testing.assert_array_equal(trained.transform(rows).vectors, new.vectors)
    assert (model.predict(nodes=new)["label"] == genres).mean() > 0.9

    model.remove("f0")
    model.add(new)
    model.save(run)
    edited = ge.load(run)
    np.testing.assert_array_equal(edited.embedding.vectors[:149], trained.embedding.vectors[1:])
    np.testing.assert_array_equal(edited.transform(rows).vectors, new.vectors)


def test_confidences_on_cora_match_the_accuracy(real_data):
    graph = ge.read_attributed("cora")
    train, test = graph.labels.split(0.2, seed=0)
    frame = ge.SpectralCodes().fit(graph, train).predict()
    right = frame["label"] == frame["id"].map(dict(zip(*test.pairs(), strict=True)))
    assert right.mean() > 0.83
    assert frame["confidence"].mean() == pytest.approx(right.mean(), abs=0.04)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("stars", [[1.0, 2.0, 2.5], [1.0, 2.0, 3.0]])
def test_a_whole_number_is_known_whatever_else_its_column_holds(name, stars, tmp_path):
    reader, options = MODELS[name]
    table = film_table(0, 60).assign(stars=stars * 20)
    network = getattr(ge, reader)(table, id="film", list="tags", category="stars")
    model = getattr(ge, name)(dim=16, **options).fit(network)
    new = film_table(60, 2).assign(stars=[2.0, 2.5])
    new[:1].to_csv(tmp_path / "alone.csv", index=False)
    together = model.transform(new).vectors[0]
    assert not np.array_equal(together, model.transform(new.assign(stars=7)).vectors[0])
    for alone in new[:1], tmp_path / "alone.csv":
        assert np.array_equal(model.transform(alone).vectors[0], together)
