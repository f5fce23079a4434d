"""Edits change the stored data, and all else follows it."""

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from gpu_embed.data.interactions import LOG

pytestmark = pytest.mark.filterwarnings("ignore::gpu_embed.QualityWarning")
SMALL = {"dim": 4, "device": "cpu"}
START = SMALL | {"policy": "start"}
ROLES = {"label": "kind", "title": "name", "category": ["city", "code"], "number": ["age"]}
MODELS = {
    "star": (lambda: ge.Curriculum(steps=1, simulations=2, **SMALL), ge.read_star),
    "graph": (lambda: ge.MetaPaths(**START), ge.read_graph),
    "codes": (lambda: ge.SpectralCodes(**SMALL), ge.read_attributed),
}


def person(name, random):
    """Its title, its code and, at times, its class are its own. Any cell but these may be blank."""
    own = f"{name}-{random.integers(1e9)}"
    cells = {"city": f"city{random.integers(4)}", "age": float(random.integers(90))}
    cells["kind"] = random.choice(["a", "b", f"class-{own}"], p=[0.45, 0.45, 0.1])
    return {"id": name, "name": f"title-{own}", "code": f"code-{own}"} | {
        column: None if random.random() < 0.2 else value for column, value in cells.items()
    }


def children(name, random):
    return [(name, f"user{random.integers(6)}", float(random.integers(1, 10**6))) for _ in range(random.integers(1, 4))]


def frames(rows, events):
    return pd.DataFrame(rows).astype({"age": float}), pd.DataFrame(events, columns=["id", "user", "amount"])


def fit(job, rows, events, run):
    table, log = frames(rows, events)
    if job == "index":
        matrix = np.random.default_rng(0).normal(size=(len(table), 4))
        ge.compress(matrix, table.id, bytes=4, device="cpu", run=run)
        return ge.load(run, device="cpu")
    if job == "log":
        log = log.rename(columns={"id": "item", "amount": "weight"})
        return ge.Recommender(**START).fit(log, table, id="id", title="name", category=ROLES["category"], run=run)
    if job == "orders":
        roles = ROLES | {"category": [*ROLES["category"], "o.user"], "number": ["age", "o.amount"]}
        graph = ge.read_graph({"c": (table, "id"), "o": log}, join={"o.id": "c"}, **roles)
        return ge.MetaPaths(**START).fit(graph, run=run)
    model, read = MODELS[job]
    return model().fit(read(table, id="id", **ROLES), run=run)


def transformed(job, model, rows, events):
    table, log = frames(rows, events)
    if job == "index":
        return model.transform(np.ones((len(table), 4)), ids=table.id)
    return model.transform({"c": table, "o": log} if job == "orders" else table)


def assert_stored(job, model, rows, events):
    graph = model._result.graph
    assert model.embedding.ids == graph.ids
    assert sorted(graph.ids) == sorted(rows)
    if job == "index":
        return
    assert dict(zip(graph.ids, model.embedding.titles, strict=True)) == {key: row["name"] for key, row in rows.items()}
    if job != "log":
        labels = {key: row["kind"] for key, row in rows.items() if row["kind"]}
        assert dict(zip(*model.labels.pairs(), strict=True)) == labels
    if job == "codes":
        return
    edges = graph.edges()
    for column in ROLES["category"]:
        found = edges[edges.target_type.str.endswith(column)]
        assert sorted(zip(found.source, found.target, strict=True)) == sorted(
            (key, row[column]) for key, row in rows.items() if row[column]
        )
    if job == "log":
        log = graph.records[LOG]
        ends = (graph.nodes[kind][log.joins[kind].nodes] for kind in ("item", "user"))
        assert sorted(zip(*ends, log.numbers.matrix[:, 0], strict=True)) == sorted(events)
        return
    table, log = frames([rows[key] for key in graph.ids], events)
    means = [table.age, *([table.id.map(log.groupby("id").amount.mean())] if job == "orders" else [])]
    np.testing.assert_allclose(graph.numbers[graph.target].matrix, np.column_stack(means), rtol=1e-6)
    if job == "orders":
        assert len(graph.records["o"]) == len(events)
        found = edges[edges.target_type == "o.user"]
        assert set(zip(found.source, found.target, strict=True)) == {event[:2] for event in events}


def held(folder):
    """All the text of a run's files."""
    return b"".join(
        pd.read_parquet(file).to_csv().encode() if file.suffix == ".parquet" else file.read_bytes()
        for file in folder.iterdir()
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("job", ["star", "graph", "orders", "log", "codes", "index"])
def test_any_sequence_of_edits_leaves_the_data_that_a_plain_list_of_rows_has(job, seed, run):
    random = np.random.default_rng(seed)
    # A shorter id would turn up by chance in the bytes of the vectors.
    rows = {(key := f"<row {place}>"): person(key, random) for place in range(24)}
    events = [event for key in rows for event in children(key, random)]
    first, erased = ([*rows.values()], [*events]), []
    model = fit(job, *first, run)
    steps = random.permutation(["add", "replace", "remove", "load", "rerun", "child"] * 3)
    for step, edit in enumerate(steps):
        some = [str(key) for key in random.choice(sorted(rows), 2, replace=False)]
        if edit in ("add", "replace"):
            keys = some if edit == "replace" else [f"<new {step}>", *(key for key in erased[:1] if key not in rows)]
            new = {key: person(key, random) for key in keys}
            more = [event for key in keys for event in children(key, random)] if job == "orders" else []
            again = [event for event in events if event[0] == keys[0]]  # a row may come again with its old orders
            unused = person("<left out>", random)
            vectors = transformed(job, model, [*new.values(), unused], [*more, *again, *children(unused["id"], random)])
            model.add(vectors.select(keys), replace=edit == "replace")
            rows, events = rows | new, events + more
        elif edit == "child" and job == "orders":
            more = [*children(some[0], random), events[0]]  # alone, a copy of an old order is one more order
            model.add(model.transform({"o": frames([*rows.values()], more)[1]}), replace=True)
            events = events + more
        elif edit == "child" and job == "log":
            model.remove(user := events[0][1])
            events = [event for event in events if event[1] != user]
        elif edit == "remove":
            model.remove(some)
            erased += some
            rows, events = {key: rows[key] for key in rows.keys() - some}, [e for e in events if e[0] not in some]
        elif edit in ("load", "rerun"):
            vectors = model.embedding.vectors
            model.save(run)
            model = ge.load(run, device="cpu") if edit == "load" else fit(job, *first, run)
            assert np.array_equal(model.embedding.vectors, vectors)
        assert_stored(job, model, rows, events)
    model.save(run)
    text = held(run)
    assert all(key.encode() in text for key in rows)
    # A row's own values all hold its id.
    assert not [key for key in {*erased, "<left out>"} - rows.keys() if key.encode() in text]


@pytest.fixture
def shop():
    random = np.random.default_rng(0)
    rows = [person(f"<{place}>", random) for place in range(24)]
    return rows, [event for row in rows for event in children(row["id"], random)]


@pytest.mark.parametrize("job", ["star", "graph", "orders", "log", "codes"])
def test_a_removal_leaves_the_vectors_of_new_rows_that_share_nothing_with_it(job, shop, run):
    rows, events = shop
    rows[0] |= {"city": None, "age": None}
    events = [("<0>", "loner", 1.0), *(event for event in events if event[0] != "<0>")]
    model, new = fit(job, rows, events, run), [rows[-1] | {"id": "new", "age": 7.0, "city": "city1"}]
    before = transformed(job, model, new, []).vectors
    model.remove("<0>")
    assert before.any()
    assert transformed(job, model, new, []).vectors == pytest.approx(before, abs=0.05 * float(np.abs(before).max()))


@pytest.mark.parametrize("model", [ge.SpectralCodes, ge.LQANR])
def test_codes_of_links_alone_serve_new_nodes_after_edits(model):
    ring = pd.DataFrame({"source": range(30), "target": [(node + 1) % 30 for node in range(30)]})
    codes, new = model(**SMALL).fit(ring), pd.DataFrame({"source": ["new"] * 2, "target": [20, 21]})
    before = codes.transform(new)
    codes.remove(["3", "4"])
    assert np.array_equal(codes.transform(new).vectors, before.vectors)
    codes.add(before)
    assert codes.transform(pd.DataFrame({"source": ["next"] * 2, "target": ["new", 20]})).ids == ["next"]


@pytest.mark.parametrize("job", ["star", "codes"])
def test_a_removed_paper_is_no_longer_cited(job, run):
    papers = [f"paper{place}x" for place in range(12)]
    table = pd.DataFrame({"id": papers, "cites": [f"{papers[at - 1]}|{papers[at - 2]}" for at in range(12)]})
    model, read = MODELS[job]
    model = model().fit(read(table, id="id", list="cites"))
    model.remove("paper3x")
    model.save(run)
    assert b"paper3x" not in held(run)
    assert model.transform(pd.DataFrame({"id": ["new"], "cites": ["paper4x"]})).evidence.all()


@pytest.fixture
def firm():
    """Staff in departments, each of which has a manager, and their orders with their lines. All have keys."""
    staff = pd.DataFrame({"id": [f"<s{at}>" for at in range(8)], "unit": ["<d0>", "<d1>"] * 4})
    units = pd.DataFrame({"unit": ["<d0>", "<d1>"], "manager": staff.id[:2]})
    orders = pd.DataFrame({"order": [f"<o{at}>" for at in range(16)], "id": [*staff.id] * 2})
    lines = pd.DataFrame({"line": [f"<l{at}>" for at in range(16)], "order": orders.order, "what": ["own", *"abc" * 5]})
    tables = {"s": (staff, "id"), "d": (units, "unit"), "o": (orders, "order"), "l": (lines, "line")}
    joins = {"l.order": "o", "o.id": "s", "s.unit": "d", "d.manager": "s"}
    return ge.MetaPaths(**START).fit(ge.read_graph(tables, join=joins, target="s", category="l.what"))


def test_rows_with_a_key_go_with_the_row_that_they_join(firm):
    def sizes():
        return [len(firm._result.graph.nodes[kind]) for kind in ("s", "d", "o", "l", "l.what")]

    firm.remove("<s0>")
    assert sizes() == [7, 2, 14, 14, 3]
    firm.remove("<d1>", type="d")
    firm.remove("<o1>", type="o")
    assert sizes() == [7, 1, 13, 13, 3]


def test_a_row_that_names_no_target_is_replaced_too(firm):
    firm.add({"l": pd.DataFrame({"line": ["<l0>"], "order": ["<o0>"], "what": [None]})}, replace=True)
    assert "own" not in firm.embedding_of("l.what").ids
    assert len(firm.embedding) == 8


@pytest.mark.parametrize("job", ["star", "graph", "codes"])
def test_a_row_of_blanks_loses_all_its_values(job, shop, run):
    model, row = fit(job, *shop, run), shop[0][0]
    model.add(frames([row | dict.fromkeys(["city", "code", "age"])], [])[0], replace=True)
    model.save(run)
    assert not model.embedding.evidence[0]
    assert row["code"].encode() not in held(run)


@pytest.mark.parametrize("job", ["star", "graph", "log", "codes"])
def test_an_emptied_run_takes_rows_again(job, shop, run):
    model = fit(job, *shop, run)
    model.remove(model.embedding.ids)
    model.add(frames(*shop)[0])
    assert len(model.embedding) == 24


def test_a_replaced_item_keeps_what_its_pairs_taught(shop, run):
    model = fit("log", *shop, run)
    before, offered = model.embedding.vectors.copy(), set(model.recommend("nobody", 24).item)
    model.add(frames(*shop)[0].assign(city=None, code=None), replace=True)
    assert np.array_equal(model.embedding.vectors, before)
    assert set(model.recommend("nobody", 24).item) == offered


def test_an_id_of_both_a_user_and_an_item_needs_its_type():
    log = pd.DataFrame({"user": np.repeat(range(8), 3), "item": np.arange(24) % 7 + 5})
    model = ge.Recommender(**START).fit(log)
    with pytest.raises(ge.InputError, match="several types: user, item"):
        model.remove(5)
    model.remove(5, type="user")
    model.remove(11)
    assert "5" in model.embedding.ids
    assert "5" not in model.interactions.users
    assert "11" not in {*model.recommend(k=9).item}


def test_a_value_is_erased_only_under_its_type(shop, run):
    model = fit("graph", *shop, run)
    with pytest.raises(ge.InputError, match="no node 'city1'"):
        model.remove("city1")
    model.remove("city1", type="city")
    assert "city1" not in model.embedding_of("city").ids
    assert len(model.embedding) == 24


def test_a_label_stays_unless_its_column_comes_blank(shop, run):
    model = fit("graph", *shop, run)
    row = frames([next(row for row in shop[0] if row["kind"])], [])[0]
    model.add(row.drop(columns="kind"), replace=True)
    assert row.id[0] in model.labels.ids
    model.add(row.assign(kind=None), replace=True)
    assert row.id[0] not in model.labels.ids


def test_other_rows_with_the_same_means_are_another_run(shop, run):
    rows, events = shop
    fit("orders", rows, events, run)
    with pytest.raises(ge.InputError, match="other rows"):
        fit("orders", rows, events * 2, run)


def test_a_rerun_with_a_holdout_keeps_added_labels(shop, run):
    table = frames(*shop)[0].assign(kind=["a", "b"] * 12)
    network = ge.read_graph(table[:20], id="id", **ROLES)
    model = ge.fit_with_holdout(ge.MetaPaths(**START), network, run=run)
    model.add(table[20:])
    model.save(run)
    again = ge.fit_with_holdout(ge.MetaPaths(**START), network, run=run)
    assert len(again.labels) == len(ge.load(run).labels) == 24
    assert again.summary["holdout"] == model.summary["holdout"]


def test_a_stopped_run_with_edits_is_not_continued(shop, run):
    network = ge.read_graph(frames(*shop)[0], id="id", **ROLES)
    stopped = ge.MetaPaths(time_limit=0, **SMALL).fit(network, run=run)
    stopped.remove("<1>")
    stopped.save(run)
    with pytest.raises(ge.InputError, match="would undo the edits"):
        ge.MetaPaths(**SMALL).fit(network, run=run)
    assert "<1>" not in ge.load(run).embedding.ids
    assert "<1>" in ge.MetaPaths(time_limit=0, **SMALL).fit(network, run=run, overwrite=True).embedding.ids
