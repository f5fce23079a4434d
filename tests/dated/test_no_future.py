"""Nothing that happens after a date reaches an answer before it."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import gpu_embed as ge
from benchmarks.harness import shop
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.summaries.cases import Study
from gpu_embed.summaries.summary import Route
from tests.dated.conftest import FLAGS, QUICK, forecast, hidden_after, read

LAST_LABEL, CUT = pd.Timestamp("2021-01-01"), pd.Timestamp("2021-05-01")


def three_hops(tables):
    """Orders take their time from their batch, have lines that name products, and belong to a store."""
    random, orders = np.random.default_rng(0), tables["orders"].rename_axis("order").reset_index()
    batches = pd.DataFrame({"batch": orders.order, "date": orders.date, "size": random.random(len(orders))})
    orders = orders.drop(columns="date").assign(batch=orders.order, store=random.integers(4, size=len(orders)))
    lines = pd.DataFrame({"order": orders.order.repeat(2)}).reset_index(drop=True)
    lines = lines.assign(product=random.integers(9, size=len(lines)), note=random.choice(["a b", "b c"], len(lines)))
    products = pd.DataFrame({"product": range(9), "price": random.random(9)})
    cases = tables["cases"].assign(weight=random.random(len(tables["cases"])))
    more = {"batches": batches, "lines": lines, "products": products, "stores": pd.DataFrame({"store": range(4)})}
    return hidden_after(tables | more | {"orders": orders, "cases": cases}, LAST_LABEL)


def answers(tables):
    keys = {"cases": "case", "customers": "customer", "orders": "order", "batches": "batch", "products": "product"}
    joins = ["orders.batch=batches", "orders.store=stores", "lines.order=orders", "lines.product=products"]
    reading = shop.READING | {
        "join": shop.READING["join"] + joins,
        "time": ["cases.date", "batches.date"],
        "number": ["orders.total", "batches.size", "products.price", "weight"],
        "text": "lines.note",
        "date": ["batches.date", "cases.date"],
    }
    graph = ge.read_graph(
        {name: (each, (keys | {"stores": "store"}).get(name)) for name, each in tables.items()}, **reading
    )
    model = ge.MetaPaths(**QUICK).fit(graph)
    early = tables["cases"].case[tables["cases"].date.between(LAST_LABEL, CUT, "right")].astype(str)
    return model.predict_proba().loc[early], model.embedding.select(early).vectors


@pytest.fixture(scope="module")
def before(tables):
    return (whole := three_hops(tables)), answers(whole)


@pytest.mark.filterwarnings("ignore::gpu_embed.errors.QualityWarning")
@settings(max_examples=4, phases=[Phase.generate])
@given(seed=st.integers(0, 10**6), deleted=st.sampled_from([0.3, 1.0, 0.0]))
def test_changing_all_later_rows_at_any_hop_moves_no_earlier_answer(before, seed, deleted):
    (tables, (chances, vectors)), random = before, np.random.default_rng(seed)
    late_orders = tables["batches"].date > CUT
    late = {"cases": tables["cases"].date > CUT, "batches": late_orders, "orders": late_orders}
    late["lines"] = tables["lines"].order.map(late_orders)
    changed = dict(tables)
    for name, mask in late.items():
        table = tables[name].copy()
        for column in table.columns.intersection(["customer", "store", "product", "date"]):
            table.loc[mask, column] = random.permutation(table.loc[mask, column].to_numpy())
        for column in table.columns.intersection(["total", "size", "weight"]):
            table.loc[mask, column] = random.choice([1e12, -1e9, np.nan], mask.sum())
        for column in table.columns.intersection(["channel", "note"]):
            table[column] = table[column].astype(str).mask(mask, "a new value")
        changed[name] = table[~mask | (random.random(len(table)) >= deleted)]
    other_chances, other_vectors = answers(changed)
    assert chances.yes.std() > 0.05
    np.testing.assert_allclose(other_chances, chances, atol=1e-6)
    np.testing.assert_allclose(other_vectors, vectors, atol=1e-5)


@pytest.mark.parametrize("what", ["any:orders", "sum:orders.total"])
def test_a_forecast_reads_nothing_after_its_date(tables, what):
    orders = tables["orders"]
    wild = orders.assign(total=orders.total.mask(orders.date > CUT, 1e15))
    first, second = (
        ge.MetaPaths(**QUICK).fit(forecast(tables | {"orders": each}, what, as_of=CUT)).predict()
        for each in (wild, orders[orders.date <= CUT])
    )
    assert len(first) == len(tables["customers"])
    pd.testing.assert_frame_equal(first, second)


def test_an_answer_does_not_depend_on_which_cells_later_cases_lack():
    random, names = np.random.default_rng(0), [*"abc"]
    table = pd.DataFrame(random.random((160, 3)), columns=names).assign(id=range(160))
    table["day"], table["label"] = shop.START + pd.to_timedelta(table.id, "D"), table[names].sum(axis=1) > 1.5
    model = ge.MetaPaths(dim=8, policy="start").fit(
        ge.read_graph(table[:150], id="id", label="label", number=names, time="day")
    )
    asked = table[150:].drop(columns="label")
    asked[names] = asked[names].mask(
        np.eye(3, dtype=bool)[[0, 1, 1, 1, 2, 2, 2, 1, 2, 1]] | np.eye(10, 3, -7, dtype=bool)
    )
    np.testing.assert_allclose(model.predict_proba(nodes=asked)[:1], model.predict_proba(nodes=asked[:1]), atol=1e-6)


def coin_flips(count=900):
    """Each case has a customer of its own, whose order on the next day tells the label."""
    random = np.random.default_rng(0)
    dates = shop.START + pd.to_timedelta(random.integers(700, size=count), "D")
    back = random.choice(["yes", "no"], count)
    cases = pd.DataFrame({"case": range(count), "customer": range(count), "date": dates, "back": back})
    earlier = pd.DataFrame({"date": dates - pd.Timedelta(days=3), "total": random.random(count), "channel": "web"})
    later = pd.DataFrame({"date": dates + pd.Timedelta(days=1), "total": 100.0 * (back == "yes"), "channel": back})
    orders = pd.concat([each.assign(customer=range(count)) for each in (earlier, later)], ignore_index=True)
    customers = pd.DataFrame({"customer": range(count), "region": random.choice(["east", "west"], count)})
    return {"cases": cases, "customers": customers, "orders": orders}


def score(tables, **changes):
    """The AUC on the cases after LAST_LABEL, and the model."""
    model = ge.MetaPaths(**QUICK).fit(read(hidden_after(tables, LAST_LABEL), **changes))
    chances = model.predict_proba()
    return roc_auc_score(tables["cases"].set_index("case").back[chances.index.astype(int)] == "yes", chances.yes), model


def test_labels_that_show_only_in_later_rows_score_at_chance():
    auc, model = score(tables := coin_flips())
    assert abs(auc - 0.5) < 0.09
    assert model.summary["reward"] < 0.65
    assert model.summary["predictor"]["score"] < 0.65
    assert score(tables | {"cases": tables["cases"].assign(date=tables["cases"].date + pd.Timedelta(days=1))})[0] > 0.99


@pytest.mark.filterwarnings("ignore::gpu_embed.errors.QualityWarning")
def test_a_run_of_which_nothing_was_known_says_so_and_answers_the_prior():
    tables = coin_flips(200)
    tables["orders"] = tables["orders"][200:]
    with pytest.warns(ge.QualityWarning, match="Nothing was known"):
        auc, _ = score(tables, category=[])
    assert auc == 0.5


@pytest.mark.parametrize(("horizon", "low", "high"), [(None, 0.4, 0.6), ("10d", 0.95, 1), ("11d", 0.4, 0.6)])
def test_another_rows_label_is_read_once_its_horizon_has_passed(horizon, low, high):
    """A customer's second case comes ten days after the first, with the same label."""
    tables = coin_flips(700)
    first = tables["cases"]
    second = first.assign(case=first.case + 700, date=first.date + pd.Timedelta(days=10))
    asked = second.date > second.date.quantile(0.5)
    cases = pd.concat([first, second.assign(back=second.back.mask(asked))])
    graph = read(tables | {"cases": cases, "orders": tables["orders"][:700]}, horizon=horizon, category=[])
    chances = ge.MetaPaths(**QUICK).fit(graph).predict_proba().loc[second.case[asked].astype(str)]
    assert low <= roc_auc_score(second.back[asked] == "yes", chances.yes) <= high


def test_rows_of_one_date_do_not_read_each_others_labels():
    tables = coin_flips(600)
    cases = tables["cases"].drop(columns="date").assign(customer=lambda each: each.case // 2)
    known = cases.assign(back=cases.back.mask(cases.case >= 300))
    graph = read(tables | {"cases": known}, time="orders.date", as_of="2019-01-01")
    model = ge.MetaPaths(**QUICK).fit(graph)
    model.predict()
    assert model.summary["predictor"]["score"] < 0.65


def test_a_later_date_in_a_row_without_a_time_is_not_read(caplog):
    tables = coin_flips()
    cases = tables["cases"]
    last_seen = cases.date + pd.to_timedelta(np.where(cases.back == "yes", 20, -20), "D")
    tables["customers"] = tables["customers"].assign(last_seen=last_seen)
    assert abs(score(tables, date="customers.last_seen")[0] - 0.5) < 0.09
    assert "Left out customers.last_seen" in caplog.text


def test_no_command_prints_a_score_that_later_rows_gave(cli, files):
    """The orders have a key here, so a plain hop from a case would reach the one that tells its label."""
    tables = coin_flips(700)
    given = files(**tables | {"orders": tables["orders"].rename_axis("order").reset_index()})
    given[given.index("orders=orders.csv")] += ":order"
    given += ["--join", "orders.customer=cases", "--category", "orders.channel", "--horizon", "10d"]
    given += ["--time", "cases.date", "--time", "orders.date"]
    held = json.loads(cli("graph", *given, *FLAGS, "--holdout", "--json", "-o", "run").out)["holdout"]
    assert held["labels"] == np.sum(tables["cases"].date >= tables["cases"].date.quantile(0.8, "higher"))
    assert max(each["micro"] for each in held["scores"].values()) < 63
    assert json.loads(cli("evaluate", "run", "--ratio", 0.7, "--repeats", 1, "--json").out)[0]["micro_f1"] < 63
    assert cli("report", "run", "-o", "report.html").status == 0
    periods = Path("report.html").read_text().partition('id="periods"')[2].partition("</table>")[0]
    assert [float(each) < 0.68 for each in re.findall(r">(\d\.\d{3})<", periods)] == [True] * 3


@pytest.mark.parametrize(("hour", "seen"), [(0, 2), (9, 1)])
def test_a_bare_date_may_come_after_a_case_of_that_day_with_an_hour(hour, seen):
    days = pd.date_range("2024-01-01", periods=40)
    cases = pd.DataFrame({"case": range(40), "customer": range(40), "date": days + pd.Timedelta(hours=hour)})
    customers = pd.DataFrame({"customer": range(40), "date": days})
    orders = pd.concat([customers, customers.assign(date=days - pd.Timedelta(days=1))])
    given = {"cases": (cases, "case"), "customers": (customers, "customer"), "orders": orders}
    joins, times = ["cases.customer=customers", "orders.customer=customers"], [f"{name}.date" for name in given]
    study = Study(ge.read_graph(given, join=joins, target="cases", time=times), choose_backend("cpu", "torch"))
    (up,), (down,) = study.tables.links("cases", False), study.tables.links("orders", False)
    assert study.history(study.cases).reach(Route((up,), (down.reverse(),)))[1].count.tolist() == [seen] * 40
