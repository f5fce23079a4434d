"""Frames of other libraries, and SQLite files."""

import json
import shlex
import sqlite3
import unicodedata
import uuid
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather

import gpu_embed as ge

pytestmark = pytest.mark.filterwarnings("ignore::gpu_embed.QualityWarning")
WORDS = "Café Noir", "São Paulo", "한국", "Zoë", "plain", "007", "a+b"
ROLES = {"id": "id", "label": "y", "category": ["city", "code", "member", "shop"], "list": "tags", "text": "note"}
ROLES |= {"number": ["size", "wait"], "date": "day"}


def random_table(draw, rows):
    def some(values):
        return [None if draw.random() < 0.15 else values[place] for place in draw.integers(len(values), size=rows)]

    return pd.DataFrame(
        {
            "id": draw.permutation(1000)[:rows],
            "city": some(WORDS),
            "code": pd.array(some([1, 20, 10**12]), "Int64"),
            "member": pd.array(some([True, False]), "boolean"),
            "shop": some([str(uuid.UUID(int=number)) for number in range(3)]),
            "tags": some(["Zoë|plain", "plain", "한국|São Paulo|007"]),
            "note": some(["Un café, São Paulo", "plain 한국", "Zoë's 2 cafés"]),
            "size": pd.array(some([-1.5, 0.0, 2.0, 1234.25]), float),
            "wait": pd.to_timedelta(some([5, 61, 3700, 90_000]), "s"),
            "day": pd.to_datetime(some(["2023-12-31", "2024-02-03", "2024-07-14"])),
            "y": pd.array([0, *some([0, 1, 2])[1:]], "Int64"),
        }
    )


def on_texts(change, *names):
    return lambda table: table.assign(**{name: table[name].map(change, na_action="ignore") for name in names})


SPELLINGS = {
    "floats": lambda table: table.astype(dict.fromkeys(["id", "code", "y"], float)),
    "texts": lambda table: table.astype(dict.fromkeys(["id", "code", "y"], "string")),
    "decomposed": on_texts(lambda text: unicodedata.normalize("NFD", text), "city", "tags", "note"),
    "no-break": on_texts(lambda text: text.replace(" ", "\xa0") + " ", "city", "tags", "note"),
    "capitals": on_texts(lambda truth: str(bool(truth)).upper(), "member"),
    "unit": on_texts(lambda size: f"{size} kg", "size"),
    "categorical": lambda table: table.astype({"city": "category"}),
    "days": on_texts(lambda day: day.date(), "day"),
}


def saved(name, save):
    def container(table, folder):
        save(table, folder / name)
        return folder / name

    return container


def to_sqlite(table, path):
    with closing(sqlite3.connect(path)) as connection:
        kinds = {"member": "BOOLEAN"} if table.member.dtype == "boolean" else {}
        spelt = table.assign(wait=table.wait.map(str, na_action="ignore"), day=table.day.map(str, na_action="ignore"))
        spelt.astype(object).to_sql("rows", connection, index=False, dtype=kinds)


def arrow(table):
    return pa.Table.from_pandas(table, preserve_index=False)


def to_polars(table):
    return pl.from_arrow(arrow(table))


def with_objects(table, _):
    table = on_texts(uuid.UUID, "shop")(table)
    return on_texts(lambda tags: tags.split("|"), "tags")(table).astype(object)


CONTAINERS = {
    "pandas": lambda table, _: table,
    "indexed": lambda table, _: table.set_index("id"),
    "objects": with_objects,
    "arrow": lambda table, _: arrow(table),
    "stream": lambda table, _: arrow(table).to_reader(max_chunksize=7),
    "polars": lambda table, _: to_polars(table).with_columns(pl.col("tags").str.split("|")),
    "duckdb": lambda table, _: duckdb.from_arrow(arrow(table)).select("* REPLACE (shop::UUID AS shop)"),
    "csv": saved("t.csv", lambda table, path: table.to_csv(path)),
    "tsv.gz": saved("t.tsv.gz", lambda table, path: table.to_csv(path, sep="\t", index=False)),
    "duckdb csv": saved("d.csv", lambda table, path: duckdb.from_arrow(arrow(table)).write_csv(str(path))),
    "parquet": saved("t.parquet", lambda table, path: table.to_parquet(path)),
    "polars parquet": saved("p.parquet", lambda table, path: to_polars(table).write_parquet(path)),
    "feather": saved("t.arrow", lambda table, path: feather.write_feather(arrow(table), path)),
    "jsonl": saved("t.jsonl", lambda table, path: table.to_json(path, orient="records", lines=True, date_format="iso")),
    "sqlite": saved("t.db", to_sqlite),
}


@pytest.mark.parametrize("seed", range(4))
def test_one_table_gives_one_graph_in_each_container_and_spelling(tmp_path, seed):
    """Two seeds share a random choice of spellings, which one takes and the other leaves, so that each is tried."""
    draw = np.random.default_rng(seed)
    table = random_table(draw, draw.integers(8, 40))
    expected = ge.read_graph(table, **ROLES)
    for change, chosen in zip(
        SPELLINGS.values(), np.random.default_rng(seed // 2).integers(2, size=len(SPELLINGS)), strict=True
    ):
        table = change(table) if chosen == seed % 2 else table
    for name, container in CONTAINERS.items():
        graph = ge.read_graph(container(table, tmp_path), **ROLES)
        assert {kind: ids.tolist() for kind, ids in graph.nodes.items()} == {
            kind: ids.tolist() for kind, ids in expected.nodes.items()
        }, name
        assert (graph.digest(), graph.labels.digest()) == (expected.digest(), expected.labels.digest()), name


def test_every_argument_may_be_another_librarys_frame(listed):
    table = pd.DataFrame({"id": [3, 4, 5, 6], "c": [*"abab"], "y": [*"xyxy"]})
    links, values = pd.DataFrame({"id": [3, 4], "likes": [*"pp"]}), pd.DataFrame({"u": [0.5, 1, 2, 3], "v": 1.0})

    def read(make):
        arguments = {"labels": make(table)["y"], "edges": {"likes": make(links)}}
        return ge.read_graph(make(table), make(values), id="id", category="c", **arguments)

    graph, expected = read(pl.from_pandas), read(pd.DataFrame)
    assert (graph.digest(), graph.labels.digest()) == (expected.digest(), expected.labels.digest())


def test_a_model_takes_them_too():
    table = pd.DataFrame({"id": range(30), "c": [*"abc"] * 10, "y": [*"xyz"] * 10})
    model = ge.MetaPaths(dim=4, policy="start").fit(ge.read_graph(table, id="id", category="c", label="y"))
    new = pl.DataFrame({"id": [77], "c": ["b"]})
    assert model.predict(nodes=new).label.tolist() == ["y"]
    assert model.embedding.select(pl.Series([2.0, 1.0])).ids == ["2", "1"]
    log = pd.DataFrame({"user": [1, 1, 2, 2, 3], "item": [*"abbca"]})
    recommender = ge.Recommender(dim=2, policy="start").fit(duckdb.from_df(log))
    assert recommender.recommend(pl.Series([3]), k=1).item.tolist() == ["b"]
    assert recommender.recommend(history=pl.DataFrame({"item": ["a"]}), k=1).item.tolist() == ["b"]


def test_a_table_given_twice_still_gives_no_label_away():
    table = pl.DataFrame({"id": range(4), "y": [*"abab"]})
    with pytest.raises(ge.InputError, match="is the label"):
        ge.read_graph({"a": (table, "id"), "b": (table, "id")}, join={"a.id": "b"}, label="a.y", category="b.y")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame(), "has no columns"),
        (pl.DataFrame({"a": [1]}).lazy(), r"polars's LazyFrame. Call its collect\(\)"),
        (pd.Series([1, 2]), "reset_index"),
        ({"a": [1, 2], "b": [3, 4]}, "dict of columns"),
        (7, "found int"),
    ],
)
def test_a_refusal_says_what_was_found(source, message):
    with pytest.raises(ge.InputError, match=message):
        ge.read_star(source, category="a")


@pytest.mark.parametrize("start", [b"\x80\x04\x95\0", b"\x89HDF\r\n\0", b"12345678DUCK@\0\0", b"\xd0\xcf\x11\xe0\0"])
def test_a_binary_file_is_not_blamed_on_its_encoding(write, start):
    with pytest.raises(ge.InputError, match="files are not read"):
        ge.read_graph(write(start, "data"))


SHOP = """
CREATE TABLE "Cust omer" (
    id INTEGER PRIMARY KEY, city TEXT, kind TEXT, boss INTEGER REFERENCES "cust omer", photo BLOB);
CREATE TABLE weeks (store INT, week INT, offer BOOLEAN, PRIMARY KEY (store, week));
CREATE TABLE orders (
    number INTEGER PRIMARY KEY AUTOINCREMENT, buyer REFERENCES "Cust omer"(id), w, s, amount REAL,
    FOREIGN KEY (w, s) REFERENCES weeks(week, store));
CREATE TABLE products (sku TEXT, colour TEXT);
CREATE TABLE lines (number REFERENCES orders, sku REFERENCES products(sku), PRIMARY KEY (number, sku));
CREATE TABLE returns (number REFERENCES orders);
CREATE VIEW bought AS SELECT buyer AS user, sku AS item FROM orders JOIN lines USING (number);
INSERT INTO "Cust omer" VALUES (1, 'Rome', 'a', NULL, x'ff00'), (2, 'Oslo', 'b', 1, NULL), (3, 'Rome', 'a', 1, NULL);
INSERT INTO weeks VALUES (1, 2, 1), (2, 1, 0);
INSERT INTO orders VALUES (10, 1, 2, 1, 5.5), (11, 3.0, 1, 2, 7), (12, 3, 2, 1, 7);
INSERT INTO products VALUES ('p', 'red'), ('q', 'red');
INSERT INTO lines VALUES (10, 'p'), (11, 'p'), (11, 'q');
"""


@pytest.fixture
def shop(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "my shop?.db")) as connection:
        connection.executescript(SHOP)
    return path


def test_a_database_is_read_with_its_keys_and_joins(shop, listed, caplog):
    before = shop.read_bytes()
    graph = ge.read_graph(shop, label="Cust omer.kind", category="weeks.offer")
    assert (graph.target, len(graph.labels), graph.nodes["weeks"]) == ("Cust omer", 3, ["1+2", "2+1"])
    edges = {(relation, source, target) for source, _, target, _, relation, _ in listed(graph)}
    assert edges == {
        *(("Cust omer.boss", each, "1") for each in "23"),
        *(("orders.buyer", *each) for each in [("10", "1"), ("11", "3"), ("12", "3")]),
        *(("orders.s+w", *each) for each in [("10", "1+2"), ("11", "2+1"), ("12", "1+2")]),
        *(("lines", *each) for each in [("10", "p"), ("11", "p"), ("11", "q")]),
        *(("weeks-weeks.offer", *each) for each in [("1+2", "True"), ("2+1", "False")]),
    }
    assert "left out returns" in caplog.text
    assert (shop.read_bytes(), [file.path for file in graph.inputs]) == (before, [str(shop)])


def test_the_command_that_info_suggests_for_a_database_runs(shop, cli, monkeypatch, tmp_path):
    facts = json.loads(cli("info", shop, "--label", "kind", "--json").out)
    assert {each["table"]: each["key"] for each in facts["tables"]} == {
        **{"Cust omer": "id", "weeks": "store+week", "orders": "number", "products": "sku", "lines": ""}
    }
    assert {"join": "orders.s+w=weeks", "unmatched_rows": 0} in facts["joins"]
    monkeypatch.chdir(tmp_path)
    assert cli(*shlex.split(facts["command"])[1:], "--policy", "start", "--dim", 2).status == 0
    model = ge.load("run")
    assert model.embedding.ids == ["1", "2", "3"]
    assert np.array_equal(model.transform(shop).select(["1"]).vectors.shape, (1, 2))


def test_joins_that_a_database_does_not_declare_are_guessed(cli, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "plain.sqlite")) as connection:
        pd.DataFrame({"album_id": range(4), "year": [1, 1, 2, 2]}).to_sql("album", connection, index=False)
        pd.DataFrame({"track_id": range(8), "album_id": [0, 1, 2, 3] * 2}).to_sql("track", connection, index=False)
    command = shlex.split(json.loads(cli("info", path, "--target", "track", "--json").out)["command"])
    assert json.loads(cli("info", *command[2:-2], "--json").out)["edges"] == 12


def test_one_table_of_a_database_is_named_as_a_file_in_a_folder(shop):
    assert ge.read_interactions(shop / "bought").edge_count == 3
    assert ge.read_star(shop / "Cust omer", category="city").ids == ["1", "2", "3"]
    with pytest.raises(ge.InputError, match=r"holds 6 tables.*Name one, as in"):
        ge.read_interactions(shop)
    with pytest.raises(ge.InputError, match="Did you mean 'orders'"):
        ge.read_interactions(shop / "order")
