"""A model's answers, in Python and on the command line."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from benchmarks.harness.writers import write_labels, write_star
from gpu_embed.data.ids import Ids
from tests.toy import FILMS, Toy, star

pytestmark = pytest.mark.filterwarnings("ignore:The confidences")
NEW = star({"alien3": FILMS["alien"], "odd": {"actor": ["Nobody"]}})


@pytest.fixture
def new_file(tmp_path):
    write_star(NEW, tmp_path / "new.tsv")
    return tmp_path / "new.tsv"


def test_similar_names_the_shared_attributes_rarest_first(saved):
    shared = ge.load(saved).similar("alien").set_index("id")["shared"].to_dict()
    in_space = "actor: Weaver; word: space; word: film"
    assert shared == {"aliens": in_space, "avatar": in_space, "amelie": "word: film", "1": ""}
    assert ge.load(saved).similar("blank").empty


def test_similar_crosses_types(saved):
    model = ge.load(saved)
    assert set(model.similar("Weaver")["id"]) == {"Hurt", "Biehn", "Tautou", "1"}
    assert set(model.similar("Tautou", k=2, to="center")["id"]) == {"amelie", "1"}
    assert set(model.similar("1", k=2, type="center", to="actor")["id"]) == {"1", "Tautou"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["1"], "several types: center, actor, word. Choose one with --type"),
        (["Waever"], "Did you mean 'Weaver'?"),
        (["alien", "Weaver"], "different types"),
        (["alien", "--to", "actors"], "Did you mean 'actor'?"),
        (["alien", "-k", "0"], "at least 1"),
        ([], "Give an id"),
    ],
)
def test_a_bad_look_up_gets_one_message(saved, cli, arguments, message):
    result = cli("similar", saved, *arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_similar_takes_batches_and_a_filter_from_files(saved, cli, tmp_path):
    (tmp_path / "ids").write_bytes(b"\xef\xbb\xbfaliens\r\n\r\n")
    (tmp_path / "among").write_text("amelie\n")
    rows = json.loads(
        cli("similar", saved, "alien", "--ids", tmp_path / "ids", "--among", tmp_path / "among", "--json").out
    )
    assert [(row["query"], row["id"]) for row in rows] == [("alien", "amelie"), ("aliens", "amelie")]
    assert cli("similar", saved, "alien").out.split()[:3] == ["id", "score", "shared"]


def test_titles_are_saved_shown_and_accepted(films, run):
    Toy().fit(replace(films, titles=Ids(name.upper() + "!" for name in films.ids)), run=run)
    model = ge.load(run)
    assert model.similar("AMELIE!", among=["alien"])["title"].tolist() == ["ALIEN!"]
    assert model.predict()["title"].tolist() == ["AVATAR!", "1!", "BLANK!"]
    model.add(model.transform(replace(NEW, titles=Ids(["Alien 3", "Odd"]))))
    assert model.similar("alien", k=1)["title"].tolist() == ["Alien 3"]


def test_predict_writes_a_table_from_the_runs_labels_or_others(saved, cli, tmp_path, new_file):
    labels, output = tmp_path / "labels.tsv", tmp_path / "out.csv"
    assert cli("predict", saved, "-o", output).status == 0
    assert pd.read_csv(output).columns.tolist() == ["id", "label", "confidence"]
    write_labels(ge.Labels.from_pairs(["alien", "amelie", "1"], ["=A1", "b", "b"]), labels)
    cli("predict", saved, "--labels", labels, "--new", new_file, "-o", output)
    assert pd.read_csv(output, keep_default_na=False, index_col="id")["label"].to_dict() == {
        "alien3": "'=A1",
        "odd": "",
    }
    assert "is an input" in cli("predict", saved, "--labels", labels, "-o", labels).err


def test_new_rows_come_from_the_saved_model_and_leave_it_alone(saved, cli, tmp_path, new_file):
    assert "2 nodes (1 without evidence)" in cli("embed", saved, new_file, "-o", tmp_path / "new.npz").out
    cli("export", saved, "-o", tmp_path / "old.npz")
    with np.load(tmp_path / "new.npz") as new, np.load(tmp_path / "old.npz") as old:
        assert old["ids"].tolist() == list(FILMS)
        assert (new["vectors"][new["ids"] == "alien3"] == old["vectors"][0]).all()
        assert new["fingerprint"] == old["fingerprint"] != ""


def test_attribute_vectors_are_exported_by_type(saved, cli, tmp_path):
    assert json.loads(cli("export", saved, "--type", "actor", "-o", tmp_path / "a.tsv", "--json").out)["nodes"] == 5


def test_a_saved_result_is_edited_by_id(saved, cli, new_file):
    assert cli("embed", saved, new_file, "--add").status == 0
    assert "--replace" in cli("embed", saved, new_file, "--add").err
    assert cli("embed", saved, new_file, "--replace").status == 0
    assert cli("remove", saved, "aliens", "odd").status == 0
    assert cli("remove", saved, "avatar", "nobody").status == 2
    model = ge.load(saved)
    assert model.embedding.ids == ["alien", "avatar", "amelie", "1", "blank", "alien3"]
    shared = model.similar("alien").set_index("id")["shared"]
    assert (shared["alien3"], shared["amelie"]) == ("actor: Hurt; actor: Weaver; word: space; word: film", "word: film")


def test_a_replaced_node_does_not_show_its_old_attributes(saved):
    model = ge.load(saved)
    model.add(model.transform(star({"aliens": FILMS["amelie"]})), replace=True)
    model.save(saved)
    assert ge.load(saved).similar("alien", among=["aliens"])["shared"].tolist() == ["word: film"]


def test_rows_of_another_fit_are_refused(films, saved):
    foreign = Toy(seed=1).fit(films).transform(NEW)
    for use in (ge.load(saved).add, lambda nodes: ge.load(saved).predict(nodes=nodes)):
        with pytest.raises(ge.InputError, match="different models"):
            use(foreign)


def test_a_model_shows_its_state(films):
    model = Toy(dim=8)
    assert repr(model) == "Toy(dim=8), not fitted"
    for use in (model.predict, lambda: model.similar("alien")):
        with pytest.raises(ge.InputError, match="not fitted"):
            use()
    model.fit(replace(films, name="<script>"))
    assert "6 nodes, 8 dimensions" in repr(model)
    assert "&lt;script&gt;" in model._repr_html_()
    assert "<script>" not in model._repr_html_()


def test_spaces_around_an_id_are_trimmed_as_they_were_in_reading(saved, cli, tmp_path):
    (tmp_path / "ids.txt").write_text("amelie \n \n")
    padded = cli("similar", saved, " alien", "--ids", tmp_path / "ids.txt")
    assert (padded.status, padded.out) == (0, cli("similar", saved, "alien", "amelie").out)


def test_no_output_replaces_a_runs_own_files(saved):
    model = ge.load(saved)
    for file in [*saved.glob("result-*"), saved / "gpu-embed-run.json"]:
        with pytest.raises(ge.InputError, match="run's own files"):
            model.embedding.export(file, "csv")
    assert np.array_equal(ge.load(saved).embedding.vectors, model.embedding.vectors)
