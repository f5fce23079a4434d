"""A predictor is fitted once, and never outlives what it was fitted on."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import gpu_embed as ge
from gpu_embed.answers import fitting
from tests.toy import FILMS, Toy, star

pytestmark = pytest.mark.filterwarnings("ignore:The confidences")
TABLE = Path(__file__).parents[1] / "fixtures" / "format-1" / "films.csv"
OTHER = ge.Labels.from_pairs(["alien", "aliens", "amelie"], ["old", "old", "new"])


@pytest.fixture
def fits(monkeypatch):
    calls, fit = [], fitting.fit
    monkeypatch.setattr(fitting, "fit", lambda *given: calls.append(given) or fit(*given))
    return calls


def test_it_is_fitted_at_the_first_call_and_stored(films, run, tmp_path, fits):
    model = Toy().fit(films, run=run)
    assert not fits
    assert "predictor" not in model.summary
    first = model.predict()
    assert ge.load(run).summary["predictor"] == model.summary["predictor"]
    ge.load(run).save(tmp_path / "copy")
    for again in (model, ge.load(run), Toy().fit(films, run=run), ge.load(tmp_path / "copy")):
        assert_frame_equal(again.predict(), first, check_exact=True)
    assert len(fits) == 1
    assert_frame_equal(Toy().fit(films).predict(), first, check_exact=True)


def test_codes_store_theirs_too(saved, tmp_path, fits):
    ge.SpectralCodes(dim=2).fit(saved, run=tmp_path / "codes").predict()
    ge.load(tmp_path / "codes").predict()
    assert len(fits) == 1


def test_other_labels_get_another_and_leave_the_runs_own(saved, fits):
    for _ in range(2):
        assert ge.load(saved).predict()["label"][0] == "scifi"
        assert ge.load(saved).predict(OTHER)["label"][0] == "old"
    assert len(fits) == 2
    assert ge.load(saved).predict(ge.Labels.from_pairs(OTHER.ids, ["new", "new", "old"]))["label"][0] == "new"


def test_an_edit_gets_another_and_stores_it_only_with_the_edit(saved, fits):
    (model := ge.load(saved)).predict()
    model.remove("aliens")
    assert "predictor" not in model.summary
    model.predict()
    assert [each.summary["predictor"]["labels"] for each in (model, ge.load(saved))] == [2, 3]
    model.save(saved)
    assert_frame_equal(ge.load(saved).predict(), model.predict())
    assert len(fits) == 2


def test_another_run_in_the_folder_starts_without_one(films, saved):
    ge.load(saved).predict()
    Toy(seed=1).fit(films, run=saved, overwrite=True)
    assert not list(saved.glob("predictor*"))


@pytest.mark.parametrize("damage", [lambda content: content[:40], lambda content: content[:-12] + b"\x7f" * 12])
def test_a_damaged_one_is_fitted_again(saved, fits, damage):
    first, file = ge.load(saved).predict(), saved / "predictor.safetensors"
    file.write_bytes(damage(file.read_bytes()))
    assert_frame_equal(ge.load(saved).predict(), first)
    assert len(fits) == 2


def test_a_folder_that_cannot_be_written_still_answers(saved, monkeypatch, caplog):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(tempfile, "mkdtemp", refuse)  # a folder's mode would not stop root
    assert ge.load(saved).predict()["label"][0] == "scifi"
    assert "Could not store the predictor" in caplog.text


def test_added_and_replaced_nodes_are_answered_from_their_vectors(saved):
    model = ge.load(saved)
    model.add(model.transform(star({"alien3": FILMS["alien"], "avatar": FILMS["amelie"]})), replace=True)
    labels = model.predict().set_index("id")["label"]
    assert (labels["alien3"], labels["avatar"]) == ("scifi", "comedy")
    assert model.predict(ge.Labels.from_pairs(["alien3", "amelie"], "ab")).set_index("id")["label"]["alien"] == "a"


def test_new_rows_come_as_a_frame_a_file_or_vectors_and_each_stands_alone():
    roles = {"id": "film", "label": "genre", "list": "cast", "text": "plot", "category": "year"}
    model, file = Toy(dim=4).fit(ge.read_star(TABLE, **roles)), TABLE.with_name("new.csv")
    rows = pd.read_csv(file).assign(year=pd.read_csv(TABLE)["year"][0])
    expected = model.predict_proba(nodes=rows)
    assert_frame_equal(model.predict_proba(nodes=model.transform(rows)), expected)
    assert_frame_equal(model.predict_proba(nodes=rows[1:2]), expected[1:2], atol=1e-5)
    assert_frame_equal(model.predict_proba(nodes=rows.assign(year=rows["year"].astype(float).astype(str))), expected)
    assert model.predict(nodes=file)["id"].tolist() == expected.index.tolist()


def test_a_copy_of_a_fitted_row_gets_that_rows_answer():
    network = ge.generate_star(150)
    del network.types["citation"]  # nobody cites a new row
    model = Toy(dim=4).fit(network, network.labels.take(np.arange(100)))
    assert_frame_equal(model.predict(nodes=network.take(np.arange(100, 150))), model.predict(), atol=1e-4)
