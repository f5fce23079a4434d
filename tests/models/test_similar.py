"""Filters of `similar`, and what a run keeps of added rows, for a table and for related tables."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from tests.toy import Toy, film_table, star

pytestmark = pytest.mark.filterwarnings("ignore:The confidences")
NUMBERS = np.arange(60)
FILMS = film_table(0, 60).assign(year=1960 + NUMBERS, land=np.array(["UK", "USA", "FR"])[NUMBERS % 3])
FILMS["studio"] = np.minimum(NUMBERS // 10, 4)
STUDIOS = pd.DataFrame({"studio": range(5), "owner": ["Ann", "Ann", "Bo", "Bo", "Cy"]})
NEW = film_table(60, 2).assign(tags=["t0.1|t0.2|novel", "t1.1|t1.2"], year=2030, land="NZ", studio=[5, 0])
ROLES = {"label": "genre", "list": "tags", "number": "year"}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("similar")
    ge.Curriculum(dim=16, steps=1).fit(ge.read_star(FILMS, id="film", category="land", **ROLES), run=folder / "star")
    tables = {"film": (FILMS, "film"), "studio": (STUDIOS, "studio")}
    graph = ge.read_graph(tables, target="film", join="film.studio=studio", category=["land", "studio.owner"], **ROLES)
    ge.MetaPaths(dim=16, policy="start").fit(graph, run=folder / "graph")
    return folder


def found(model, *ids, **filters):
    return set(model.similar(*ids, k=100, **filters)["id"])


@pytest.mark.parametrize("kind", ["star", "graph"])
@pytest.mark.parametrize(
    ("where", "query"),
    [
        ({"land": "UK"}, "land == 'UK'"),
        ({"land": ["UK", "FR"], "genre": "g1"}, "land != 'USA' and genre == 'g1'"),
        (["land=UK", "land=FR", "year>=1990", "year<2001"], "land != 'USA' and 1990 <= year < 2001"),
        ({"year": 1975}, "year == 1975"),
        ("tags=t1.3", "tags.str.contains('t1.3')"),
    ],
)
def test_where_keeps_the_rows_that_pandas_would(runs, kind, where, query):
    assert found(ge.load(runs / kind), "f1", where=where) == set(FILMS.query(query)["film"]) - {"f1"}


def test_filters_apply_before_the_top_k_and_with_among(runs, cli):
    rows = json.loads(cli("similar", runs / "star", "f0", "-k", 3, "--where", "genre=g1", "--json").out)
    assert [int(row["id"][1:]) % 2 for row in rows] == [1, 1, 1]
    among = FILMS[:7].rename(columns={"film": "id"})
    assert found(ge.load(runs / "star"), "f0", where="land=UK", among=among) == {"f3", "f6"}


def test_min_count_leaves_out_rare_attributes(runs, cli):
    counts = FILMS["tags"].str.split("|").map(set).explode().value_counts()
    rows = json.loads(cli("similar", runs / "star", "f0", "--to", "tags", "--min-count", 8, "-k", 99, "--json").out)
    assert set() < {row["id"] for row in rows} == set(counts.index[counts >= 8]) < set(counts.index)
    assert found(ge.load(runs / "graph"), "f0", to="studio", min_count=11) == {"4"}


def test_a_graphs_own_types_are_taken_however_far_from_the_target(runs):
    model = ge.load(runs / "graph")
    assert model.similar("f0", type="film").equals(model.similar("f0", type="center"))
    assert found(model, "Ann") == found(model, "Ann", type="studio.owner") == {"Bo", "Cy"}
    assert found(model, "f0", where={"studio.owner": "Bo"}) == set(FILMS["film"][20:40])
    assert found(model, "f0", where="film.studio=2") == set(FILMS["film"][20:30])
    assert found(model, "0", type="studio", where="year>2005") == {"4"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--where", "lnd=UK"], "Did you mean 'land'?"),
        (["--where", "land=US"], "land has no value 'US'. Did you mean 'USA'?"),
        (["--where", "land>3"], "needs a column with the role"),
        (["--where", "land"], "COLUMN=VALUE"),
        (["--min-count", "-1"], "--min-count must be"),
    ],
)
def test_a_bad_filter_gets_one_message(runs, cli, flags, message):
    result = cli("similar", runs / "star", "f0", *flags)
    assert (result.status, message in result.err) == (2, True), result.err


def test_a_cited_paper_is_looked_up_as_a_paper():
    model = Toy().fit(star({name: {"cites": [*set("abc") - {name}]} for name in "abcd"}))
    assert model.similar("a").equals(model.similar("a", type="center"))
    assert found(model, "a", type="cites") == {"b", "c"}


@pytest.mark.parametrize("kind", ["star", "graph"])
def test_added_rows_keep_their_attributes_and_labels_until_replaced(runs, kind, cli, run, tmp_path):
    shutil.copytree(runs / kind, run)
    NEW.assign(genre=["g0", ""]).to_csv(new := tmp_path / "new.csv", index=False)
    assert cli("embed", run, new, "--add").status == 0
    model = ge.load(run)
    assert model.similar("novel", k=1, to="center")["id"].tolist() == ["f60"]
    assert found(model, "f0", where=["land=NZ", "year>2025"]) == {"f60", "f61"}
    assert "land: NZ" in model.similar("f60", among=["f61"])["shared"][0]
    assert dict(zip(*model.labels.pairs(), strict=True))["f60"] == "g0"
    assert model.predict()[["id", "label"]].to_numpy().tolist() == [["f61", "g1"]]

    assert "--replace" in cli("embed", run, new, "--add").err
    NEW.assign(film=["f60", "f1"], land="FR", genre="").to_csv(new, index=False)
    (labels := tmp_path / "labels.csv").write_text("id,label\nf1,g2\n")
    assert cli("embed", run, new, "--replace", "--labels", labels).status == 0
    model = ge.load(run)
    assert found(model, "f0", where="land=NZ") == {"f61"}
    assert "f1" in found(model, "f0", where="land=FR") - found(model, "f0", where="land=USA")
    assert found(model, "f0", where="genre=g2") == {"f1"}
    model.remove("f61")
    assert "NZ" not in model._result.graph.edges().target.tolist()


def test_embed_takes_several_new_tables_and_later_rows_join_them(runs, cli, run, tmp_path):
    shutil.copytree(runs / "graph", run)
    NEW.to_csv(tmp_path / "films.csv", index=False)
    (tmp_path / "studios.csv").write_text("studio,owner\n5,Cy\n")
    tables = ["--table", f"film={tmp_path}/films.csv", "--table", f"studio={tmp_path}/studios.csv"]
    assert [row["label"] for row in json.loads(cli("predict", run, *tables, "--json").out)] == ["g0", "g1"]
    assert "is an input" in cli("embed", run, *tables, "-o", tmp_path / "films.csv").err
    assert "graph run" in cli("embed", runs / "star", *tables, "-o", tmp_path / "new.npz").err
    assert "Give the new rows" in cli("embed", run, "--add").err
    assert "Embedded 2 nodes" in cli("embed", run, *tables, "--add").out
    model = ge.load(run)
    model.add(film_table(70, 1).assign(year=2000, land="UK", studio=5))
    assert found(model, "f0", where={"studio.owner": "Cy"}) == {*FILMS["film"][40:], "f60", "f70"}


def test_embed_takes_new_edges_with_features_by_type(cli, run, tmp_path):
    graph = ge.generate_graph(200, features=4)
    model = ge.MetaPaths(dim=16, policy="start").fit(graph, run=run)
    edges, author = graph.edges(), graph.ids[0]
    own_edges = edges[(edges["source"] == author) | (edges["target"] == author)]
    own_edges.replace(author, "new").to_csv(tmp_path / "new.csv", index=False)
    own = graph.features["author"]
    pd.DataFrame(own.dense()[:1], pd.Index(["new"], name="id"), own.names.tolist()).to_csv(tmp_path / "own.csv")
    result = cli("embed", run, tmp_path / "new.csv", "--features", f"author={tmp_path}/own.csv", "--add")
    assert result.status == 0, result.err
    assert np.array_equal(ge.load(run).embedding.select("new"), model.embedding.vectors[:1])
    assert ge.load(run).similar(author, k=1)["id"].tolist() == ["new"]


def test_vectors_and_codes_become_frames_and_arrays():
    values = [[1, -1], [0, 1]]
    for rows in ge.Embedding(["a", "7"], values), ge.Codes.from_values(["a", "7"], values, levels=3):
        assert rows.to_frame().to_dict("index") == {"a": {"v0": 1, "v1": -1}, "7": {"v0": 0, "v1": 1}}
        assert np.asarray(rows, float).tolist() == values
        np.array(rows)[:] = 0
        assert rows.vectors.tolist() == values
