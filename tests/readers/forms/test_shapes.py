"""Tables that are laid out otherwise: without an id, with a key of two columns, as a matrix, with vectors or units."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
import torch

import gpu_embed as ge
from gpu_embed.readers.new_rows import read_like

pytestmark = pytest.mark.filterwarnings("ignore::gpu_embed.QualityWarning")
DRAW = np.random.default_rng(0)
CELLS = (
    DRAW.integers(0, 6, (12, 11)) * (DRAW.random((12, 11)) < 0.4) + np.eye(12, 11, dtype=int) + np.eye(12, 11, -1, int)
)
VECTORS = DRAW.normal(size=(40, 12)).astype(np.float32)
NAMES = [f"d{row}" for row in range(40, 0, -1)]
TITLES = ["Up", "Heat", "Player", "Time", "It", "Us", "Jaws", "Alien", "Big", "Her", "Elf"]


@pytest.mark.parametrize(
    "items", [[f"product {n}" for n in range(11)], TITLES, [*range(100, 111)], TITLES[:2]], ids=str
)
@pytest.mark.parametrize("corner", ["customer_id", "name"])
@pytest.mark.parametrize("form", ["file", "blanks", "frame", "columns"])
def test_a_user_by_item_table_is_refused_until_its_layout_is_named(write, items, corner, form):
    users = pd.Index(range(1, 13) if corner == "customer_id" else [*"abcdefghijkl"], name=corner)
    wide = pd.DataFrame(CELLS[:, : len(items)], users, items)
    sources = {"frame": wide, "columns": wide.reset_index()}
    source = sources[form] if form in sources else write((wide if form == "file" else wide[wide > 0]).to_csv())
    for read in ge.read_interactions, ge.read_graph, ge.read_star:
        with pytest.raises(ge.InputError, match="layout='matrix'"):
            read(source)
    log = ge.read_interactions(source, layout="matrix")
    held = wide.loc[wide.any(axis=1)]
    cells = log.matrix.toarray()[log.users.rows(held.index)][:, log.items.rows(items)]
    assert np.array_equal(cells, held)


def test_a_log_with_one_row_a_user_is_no_matrix():
    rows = pd.DataFrame({"user_id": range(5), "item_id": [1, 2, 1, 2, 3], "age": 30, "price": 2.5})
    assert ge.read_interactions(rows).items == ["1", "2", "3"]
    assert ge.read_interactions(rows.rename(columns={"item_id": "dish"}), item="dish").items == ["1", "2", "3"]


def test_an_array_of_rows_is_no_matrix():
    rows = np.column_stack([np.arange(20) % 5, np.arange(20) + 100.0, np.full(20, 3.5)])
    assert len(ge.read_interactions(rows[:, :2]).items) == 20
    with pytest.raises(ge.InputError, match="Give rows as a DataFrame"):
        ge.read_interactions(rows)


def vector_file(form, folder):
    frame = pd.DataFrame({"doc_id": NAMES, "text": "x", "embedding": list(VECTORS)})
    if form in ("npz", "parquet", "csv", "tsv", "word2vec", "word2vec-binary"):
        ge.Embedding(NAMES, VECTORS).export(path := folder / f"own.{form}", form)
        return path
    if form == "rows.parquet":
        frame.to_parquet(folder / form)
    elif form == "json.csv":
        frame.assign(embedding=VECTORS.tolist()).to_csv(folder / form, index=False)
    elif form == "numpy.csv":
        frame.to_csv(folder / form)
    elif form == "rows.jsonl":
        frame.to_json(folder / form, orient="records", lines=True)
    else:
        columns = pd.DataFrame(VECTORS, NAMES, [*"zyxwvutsrqpo"])
        return {"frame": frame, "tensors": frame.assign(embedding=[*torch.tensor(VECTORS)]), "columns": columns}[form]
    return folder / form


FORMS = "npz parquet csv tsv word2vec word2vec-binary rows.parquet json.csv numpy.csv rows.jsonl frame tensors columns"


@pytest.mark.parametrize("form", FORMS.split())
def test_vectors_in_any_form_are_features_and_can_be_compressed(form, tmp_path):
    source = vector_file(form, tmp_path)
    star = ge.read_star(pd.DataFrame({"doc_id": NAMES[::-1], "c": "a"}), id="doc_id", category="c", features=source)
    assert np.allclose(np.sort(star.features.dense()), np.sort(VECTORS[::-1]), atol=1e-6)
    index = ge.compress(source, bytes=12)
    assert index.ids == NAMES
    assert np.corrcoef(index.vectors.ravel(), VECTORS.ravel())[0, 1] > 0.9


@pytest.mark.parametrize("header", [True, False])
def test_a_first_dimension_is_not_taken_for_ids(write, header):
    index = ge.compress(write(pd.DataFrame(VECTORS).add_prefix("v").to_csv(index=False, header=header)), bytes=12)
    assert (index.dim, index.ids[39]) == (12, "39")


def test_a_tables_own_column_of_vectors_is_named_as_features(cli, tmp_path):
    frame = pd.DataFrame({"id": NAMES, "c": ["a", "b"] * 20, "embedding": list(VECTORS)})
    frame.to_parquet(path := tmp_path / "rows.parquet")
    assert np.array_equal(ge.read_graph(frame, "embedding", id="id").features["center"].dense(), VECTORS)
    command = shlex.split(json.loads(cli("info", path, "--json").out)["command"])
    assert json.loads(cli("info", *command[2:-2], "--json").out)["features"] == 12
    for role in "list", "number", "category":
        with pytest.raises(ge.InputError, match="`features`"):
            ge.read_star(frame, id="id", **{role: "embedding"})


@pytest.mark.parametrize(
    ("cell", "message"),
    [("[1.5, 2]", "line 4, v: expected 3 numbers"), ("", "found none"), ("[1 ... 3]", "printed only part")],
)
def test_a_faulty_vector_is_named(write, cell, message):
    with pytest.raises(ge.InputError, match=message):
        ge.compress(write(f'id,v\na,"[1.5, 2, 3]"\nb,"[1.5, 2, 3]"\nc,"{cell}"\n'))


@pytest.mark.parametrize("kind", ["star", "graph", "codes", "related"])
def test_a_table_without_an_id_is_numbered_and_new_rows_count_on(kind):
    table = pd.DataFrame({"c": [*"abc"] * 10, "y": [*"xyz"] * 10}, index=range(30, 0, -1))
    read = {"star": ge.read_star, "codes": ge.read_attributed}.get(kind, ge.read_graph)
    network = read({"t": table} if kind == "related" else table, category="c", label="y")
    assert network.ids == [*map(str, range(30))]
    make = {"star": ge.Curriculum, "codes": ge.SpectralCodes}.get(kind, ge.MetaPaths)
    model = make(dim=2, **({} if kind == "codes" else {"steps": 1})).fit(network)
    model.add(model.transform(table[:2]))
    assert model.transform(table[:1]).ids == ["32"]


def test_an_index_that_names_the_rows_is_their_id():
    table = pd.DataFrame({"c": [*"aab"]}, index=[*"pqr"])
    assert ge.read_star(table, category="c").ids == ["p", "q", "r"]
    assert ge.read_star(table.set_axis(pd.Index([5, 6, 7], name="n")), category="c").ids == ["5", "6", "7"]


def test_a_file_of_labels_is_not_joined_to_row_numbers_by_chance(write):
    table, labels = write("user_id,c\n1,a\n2,a\n3,b\n"), write("id,label\n1,x\n2,y\n", "labels.csv")
    with pytest.raises(ge.InputError, match="Pass `id` user_id"):
        ge.read_star(table, category="c", labels=labels)
    assert ge.read_star(table, id="(row)", category="c", labels=labels).labels.ids == ["1", "2"]


WEEKS = pd.DataFrame({"store": ["a", "a+1", "a"], "week": ["1+2", "2", "3"], "offer": [*"xxy"]})


def test_a_key_of_two_columns_names_rows_labels_and_features(write):
    labels = write("week,store,label\n3.0,a,yes\n")
    features = WEEKS[["week", "store"]].assign(x=[1.0, 2, 3])[::-1]
    star = ge.read_star(WEEKS, id="store+week", category="offer", labels=labels, features=features)
    assert star.ids == [r"a+1\+2", r"a\+1+2", "a+3"]
    assert (star.labels.ids, star.features.dense().ravel().tolist()) == (["a+3"], [1, 2, 3])
    by_index = WEEKS.set_index(["store", "week"])
    assert ge.read_star(by_index, category="offer", labels=by_index.offer).labels.ids == sorted(
        star.ids, key=lambda id: (len(id), id)
    )
    assert ge.read_star(WEEKS, id=["store", "week"], category="offer").ids == star.ids
    assert "a+3" in ge.read_interactions(WEEKS, user="store+week", item="offer").users
    assert read_like(WEEKS[2:], star.recipe, features=features).ids == ["a+3"]


@pytest.mark.parametrize("join", ["sales.store+week", "sales.week+sales.store"])
def test_a_key_of_two_columns_joins(join, listed):
    sales = pd.DataFrame({"sale": [1, 2, 3], "store": ["a", "a", None], "week": [3.0, 2.0, 3.0]})
    tables = {"weeks": (WEEKS, "store+week"), "sales": (sales, "sale")}
    assert [edge[0:3:2] for edge in listed(ge.read_graph(tables, join={join: "weeks"}, target="sales"))] == [
        ("1", "a+3")
    ]
    with pytest.raises(ge.InputError, match="name 2 columns"):
        ge.read_graph(tables, join={"sales.store": "weeks"}, target="sales")


def numbers_of(cells, recipe=None):
    table = pd.DataFrame({"id": range(len(cells)), "x": cells})
    return read_like(table, recipe) if recipe else ge.read_star(table, id="id", number="x")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["74 bhp", "103.5 BHP", " bhp", "0", None], [74, 103.5, np.nan, 0, np.nan]),
        (["1 year", "2 years", "3years"], [1, 2, 3]),
        (["1.234,5 m²", "7 m²"], [1234.5, 7]),
        (["-3 °C", "20°C"], [-3, 20]),
        (["23.4 km/l", "1e2"], [23.4, 100]),
        (["90 min", "45 mins"], [90, 45]),
        (["1h 30min", "45 min", "2 hrs", ""], [5400, 2700, 7200, np.nan]),
        (["1:02:03", "2:03", "-0:30.5", "100:00:00"], [3723, 123, -30.5, 360_000]),
        (["PT1H2M", "P1DT1S", "1 day, 0:00:01"], [3720, 86_401, 86_401]),
        (pd.to_timedelta([90, -1, None], "s"), [90, -1, np.nan]),
    ],
    ids=lambda each: str(each[0]),
)
def test_numbers_may_have_one_unit_or_be_durations(cells, numbers):
    np.testing.assert_allclose(numbers_of(cells).numbers.matrix[:, 0], numbers, rtol=1e-6)


@pytest.mark.parametrize(
    "cells",
    [["74 bhp", "80 bhp", "55 kW"], ["1.2k", "3k", "300"], ["5 m", "3 km"], ["1,5 h", "3 min"], ["€5", "7", "$5"]],
)
def test_numbers_on_two_scales_are_refused(cells):
    with pytest.raises(ge.InputError, match=r"row \d, x: expected a number"):
        numbers_of(cells)


def test_new_rows_keep_the_unit():
    power, span = (numbers_of(cells).recipe for cells in (["74 bhp", "80 bhp"], ["1h 5min", "2h"]))
    assert numbers_of(["60", "70 bhp"], power).numbers.matrix.ravel().tolist() == [60, 70]
    assert numbers_of(["2h"], span).numbers.matrix.ravel().tolist() == [7200]
    with pytest.raises(ge.InputError, match="expected a number in bhp"):
        numbers_of(["55 kW"], power)


def test_info_suggests_numbers_for_units_and_no_id_for_a_measurement(cli, write):
    rows = [f"{row * 1.37:.2f},{70 + row} bhp,0:{10 + row},{row % 3}A" for row in range(30)]
    facts = json.loads(cli("info", write("\n".join(["mass,power,lap,seat", *rows])), "--json").out)
    assert [column["role"] for column in facts["columns"]] == ["number", "number", "number", "category"]
    assert "--id" not in facts["command"]
