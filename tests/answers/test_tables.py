"""Ordinary tables on which a confidence or an interval is easily wrong."""

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from gpu_embed.answers.examples import Unit
from gpu_embed.answers.learners import mlp, trees
from gpu_embed.tasks.numbers import wild

pytestmark = pytest.mark.filterwarnings("ignore:.*gives the label away")
QUICK = {"policy": "start", "dim": 8}


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(mlp, "_STEPS", (20, 40))
    monkeypatch.setitem(trees._SETTINGS, "max_iter", 30)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def covered(answers, truth):
    return np.mean((answers["low"].to_numpy() <= truth) & (truth <= answers["high"].to_numpy()))


def shop(rng, keyed, law, fewest=1):
    """A run on 300 customers, then 200 further ones and their orders."""
    orders = pd.DataFrame({"customer": np.repeat(np.arange(500), rng.integers(fewest, 6, 500))})
    orders = orders.assign(amount=rng.uniform(10, 90, len(orders)), order=range(len(orders)))
    y = orders.groupby("customer")["amount"].agg(law).reindex(range(500), fill_value=0) + rng.normal(size=500)
    customers = pd.DataFrame({"customer": range(500), "city": rng.integers(0, 6, 500), "y": y.to_numpy()})
    old = orders[orders["customer"] < 300]
    tables = {"customers": (customers[:300], "customer"), "orders": (old, "order") if keyed else old}
    roles = {"label": "y", "category": "city", "number": "orders.amount"}
    graph = ge.read_graph(tables, join={"orders.customer": "customers"}, target="customers", **roles)
    return ge.MetaPaths(task="regression", **QUICK).fit(graph), customers[300:], orders[orders["customer"] >= 300]


@pytest.mark.parametrize(("keyed", "law", "fewest"), [(True, "max", 1), (False, "sum", 0), (False, "min", 1)])
def test_a_linked_tables_totals_are_learnt_and_rows_without_it_get_wide_intervals(rng, keyed, law, fewest, caplog):
    model, new, orders = shop(rng, keyed, law, fewest)
    truth, rows = new["y"].to_numpy(), new.drop(columns="y")
    answers = model.predict(nodes={"customers": rows, "orders": orders}, explain=True)
    assert np.mean((answers["value"] - truth) ** 2) < 0.05 * truth.var()
    assert answers["because"].str.contains("orders.amount").mean() > 0.9
    assert model.summary["predictor"]["score"] > 0.95
    assert covered(model.predict(nodes=rows), truth) == pytest.approx(0.8, abs=0.08)
    assert (model.summary["predictor"]["without"], model.summary["predictor"]["score"] < 0.1) == (["orders"], True)
    assert "200 nodes have nothing in orders" in caplog.text


def test_a_cell_that_was_never_blank_is_not_taken_for_a_usual_value(rng):
    table = pd.DataFrame({"id": range(590), "x": rng.normal(size=590), "k": rng.integers(0, 4, 590)})
    table["y"] = 10 * table["x"] + table["k"] + rng.normal(size=590)
    network = ge.read_star(table[:190], id="id", label="y", number="x", category="k")
    new = table[190:].assign(x=table["x"].where(table["id"] % 2 == 0))
    answers = ge.Curriculum(task="regression", steps=1, dim=8).fit(network).predict(nodes=new.drop(columns="y"))
    for half in slice(0, None, 2), slice(1, None, 2):
        assert covered(answers[half], new["y"].to_numpy()[half]) == pytest.approx(0.8, abs=0.09)
    assert (answers["high"] - answers["low"])[::2].max() < 6


def test_a_new_row_gets_one_answer_alone_and_among_many(rng):
    table = pd.DataFrame({"id": range(1200), "x": rng.normal(size=1200), "k": rng.integers(0, 30, 1200)})
    table["y"] = table["x"] + table["k"] % 7 + rng.normal(size=1200)
    graph = ge.read_graph(table[:190], id="id", label="y", number="x", category="k")
    model, new = ge.MetaPaths(task="regression", **QUICK).fit(graph), table[190:].drop(columns="y").assign(k=3)
    together = model.predict(nodes=new)
    assert model.summary["predictor"]["label_hops"]
    pd.testing.assert_frame_equal(model.predict(nodes=new[:1]), together[:1], atol=0.05)


def test_two_labels_a_class_are_enough_where_a_column_holds_the_answer(rng):
    classes = np.tile(np.arange(40), 3)
    table = pd.DataFrame({"id": range(120), "k": classes * 3, "z": rng.integers(0, 4, 120)})
    labels = {row: f"c{each}" for row, each in enumerate(classes[:80])}
    answers = ge.Curriculum(steps=1, dim=8).fit(ge.read_star(table, id="id", category=["k", "z"]), labels).predict()
    assert answers["label"].tolist() == [f"c{each}" for each in range(40)]
    assert answers["confidence"].mean() > 0.7


def test_repeated_rows_give_confidence_only_about_their_own_copies(rng):
    rows = pd.DataFrame({name: rng.integers(0, 30, 245) for name in "abcde"}).assign(y=rng.choice([*"ab"], 245))
    table = pd.concat([rows[:45]] * 4).assign(id=range(180))
    model = ge.MetaPaths(policy="start").fit(ge.read_graph(table, id="id", label="y", category=[*"abcde"]))
    answers = model.predict(nodes=rows.drop(columns="y").assign(id=range(1000, 1245)))
    assert answers["confidence"][45:].mean() < 0.7 < 0.9 < answers["confidence"][:45].mean()
    assert answers["label"][:45].tolist() == rows["y"][:45].tolist()


def test_a_wild_label_is_left_out_and_prices_stay_positive(rng):
    x = rng.normal(size=490)
    prices = np.exp(x + rng.normal(size=490) / 3)
    network = ge.read_star(pd.DataFrame({"id": range(490), "x": x}), id="id", number="x")
    model = ge.Curriculum(task="regression", steps=1, dim=8).fit(network, dict(enumerate([-9999, *prices[1:190]])))
    with pytest.warns(ge.QualityWarning, match="such as the -9999 of '0'"):
        answers = model.predict()
    assert np.median(np.abs(answers["value"] - prices[190:])) < 0.4
    assert answers["low"].min() > 0


def test_a_long_tail_and_rare_sales_are_not_wild(rng):
    assert not wild(rng.lognormal(0, 1, 2000)).any()
    assert not wild(np.r_[np.zeros(198), 50, 60]).any()
    assert wild(np.r_[rng.normal(size=300), 999, 999]).sum() == 2


def test_answers_stay_on_a_scale_of_ratings_and_keep_their_sign(rng):
    far = np.array([-1e3, 1e3])
    assert Unit.of(rng.integers(1, 6, 200).astype(float)).numbers(far).tolist() == [1, 5]
    assert Unit.of(-rng.lognormal(size=200)).numbers(far).max() < 0
    assert np.abs(Unit.of(rng.normal(size=200)).numbers(far)).min() > 500


@pytest.mark.parametrize(("model", "read"), [(ge.Curriculum, ge.read_star), (ge.MetaPaths, ge.read_graph)])
def test_a_value_that_the_run_never_saw_gets_the_interval_of_a_blank(rng, model, read):
    stores = np.r_[rng.integers(0, 30, 150), rng.integers(30, 130, 200)]
    table = pd.DataFrame({"id": range(350), "store": stores, "size": rng.integers(0, 4, 350)})
    table["y"] = rng.normal(size=130)[stores] + rng.normal(size=350) / 3
    known = read(table[:150], id="id", label="y", category=["store", "size"])
    answers = model(task="regression", steps=1, dim=8).fit(known).predict(nodes=table[150:].drop(columns="y"))
    assert 0.65 < table.y[150:].reset_index(drop=True).between(answers.low, answers.high).mean() < 0.95


@pytest.mark.parametrize("how", ["new", "unlabelled", "joined", "joined and new"])
def test_visits_of_other_patients_get_a_confidence_that_was_tested_on_whole_patients(rng, how):
    patients = pd.DataFrame({"patient": range(160), "height": rng.random(160), "weight": rng.random(160)})
    visits = patients.assign(ill=rng.choice(["no", "yes"], 160)).loc[np.arange(800) // 5].assign(id=range(800))
    visits = visits.assign(pulse=rng.random(800)).reset_index(drop=True)
    known = visits[:500] if "new" in how else visits.assign(ill=visits.ill[:500])
    if "joined" in how:
        tables = {"visits": (known, "id"), "patients": (patients, "patient")}
        reading = {"join": ["visits.patient=patients"], "target": "visits", "number": ["pulse", "patients.height"]}
        model = ge.MetaPaths(**QUICK).fit(ge.read_graph(tables, label="ill", **reading))
    else:
        star = ge.read_star(known, id="id", label="ill", category="patient", number=["height", "weight", "pulse"])
        model = ge.Curriculum(dim=8, steps=1).fit(star)
    answers = model.predict(nodes=visits[500:].drop(columns="ill") if "new" in how else None)
    assert answers["confidence"].mean() < 0.62
    assert model.summary["predictor"]["score"] < 0.65
    assert model.summary["predictor"]["held_out"] == 100


@pytest.mark.parametrize("kind", [ge.Curriculum, ge.MetaPaths])
def test_numbers_far_outside_the_labelled_ones_are_named(kind, rng, recwarn):
    rows = pd.DataFrame({"area": rng.uniform(20, 100, 150), "noise": rng.random(150)})
    read = ge.read_star if kind is ge.Curriculum else ge.read_graph
    data = read(rows.assign(price=3 * rows["area"] + rng.normal(size=150)), number=list(rows), label="price")
    model = kind(task="regression", dim=8, steps=1).fit(data)
    model.predict(nodes=pd.DataFrame({"area": [105, np.nan], "noise": [9, 0.5]}))
    assert not [each for each in recwarn if "far outside" in str(each.message)]
    with pytest.warns(ge.QualityWarning, match="1 nodes have a value of area far outside"):
        model.predict(nodes=pd.DataFrame({"area": [400, 50], "noise": [0.5, 0.5]}))
