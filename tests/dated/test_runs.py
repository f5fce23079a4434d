"""What a dated run answers, and what can be done with it afterwards."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import gpu_embed as ge
from benchmarks.harness import shop
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.models.compression import Compression
from gpu_embed.summaries.cases import Study
from gpu_embed.tasks.splits import Split
from tests.dated.conftest import QUICK, forecast, hidden_after, read

CUT = pd.Timestamp("2021-04-01")


@pytest.fixture(scope="module")
def whole(tables):
    return ge.MetaPaths(**QUICK).fit(read(hidden_after(tables, CUT)))


@pytest.fixture(scope="module")
def early(tables, tmp_path_factory):
    """The folder of a run on the rows up to CUT, and the later rows."""
    late = {name: tables[name].date > CUT for name in ("cases", "orders")}
    folder = tmp_path_factory.mktemp("dated") / "run"
    ge.MetaPaths(**QUICK).fit(read(tables | {name: tables[name][~mask] for name, mask in late.items()}), run=folder)
    return folder, {name: tables[name][mask].drop(columns="back", errors="ignore") for name, mask in late.items()}


def test_later_cases_are_predicted_from_their_history(tables, whole):
    chances = whole.predict_proba()
    assert roc_auc_score(tables["cases"].back[chances.index.astype(int)] == "yes", chances.yes) > 0.85
    assert "mean total of the last 10 orders" in whole.summary["signals"]
    assert "add number of orders in the last 60 days" in whole.summary["actions"]


def test_new_rows_get_the_answers_and_vectors_of_a_run_that_had_them(tables, whole, early):
    folder, late = early
    model = ge.load(folder)
    new = model.transform(late)
    np.testing.assert_allclose(new.vectors, whole.embedding.select(new.ids).vectors, atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(nodes=new), whole.predict_proba(), atol=1e-6)
    overlapping = model.transform(late | {"orders": tables["orders"]})
    np.testing.assert_allclose(overlapping.vectors, new.vectors, atol=1e-5)
    model.add(new)
    np.testing.assert_allclose(model.predict_proba(), whole.predict_proba(), atol=1e-6)


def test_cases_long_after_the_stored_events_need_the_newer_ones(tables, early):
    model, cases = ge.load(early[0]), early[1]["cases"]
    assert len(model.predict(nodes=cases[cases.date < CUT + pd.Timedelta(days=30)]))
    with pytest.raises(ge.InputError, match=r"rows of orders end \d+.* days before .*`table`"):
        model.predict(nodes=cases)
    with pytest.warns(ge.QualityWarning, match="rows of orders end"):
        model.predict(nodes={"cases": cases, "orders": tables["orders"][tables["orders"].date <= CUT]})


def test_a_new_case_does_not_get_the_vector_of_its_customers_later_case(tables, whole):
    case = tables["cases"].nlargest(1, "date")
    earlier = whole.transform(case.assign(case="new", date=shop.START + pd.Timedelta(days=30)))
    assert np.abs(earlier.vectors - whole.embedding.select(case.case.astype(str)).vectors).max() > 0.1


def test_new_rows_take_as_of_where_they_have_no_time(early):
    model, case = ge.load(early[0]), pd.DataFrame({"case": ["new"], "customer": [3]})
    given = model.transform(case.assign(date="2021-02-03")).vectors
    np.testing.assert_array_equal(model.transform(case, as_of="2021-02-03").vectors, given)
    with pytest.raises(ge.InputError, match="no column 'date'"):
        model.transform(case)
    with pytest.raises(ge.InputError, match="`horizon` is settled"):
        model.transform(case, horizon="1d")


def test_a_run_resumes_only_with_the_same_times(tables, tmp_path):
    def fit(**changes):
        return ge.MetaPaths(dim=8, policy="start").fit(forecast(tables, **changes), run=tmp_path / "run")

    assert fit().embedding.fingerprint == fit().embedding.fingerprint
    for changes in {"horizon": "61d"}, {"as_of": CUT}, {"what": "count:orders", "number": []}:
        with pytest.raises(ge.InputError, match=r"other|task"):
            fit(**changes)


@pytest.mark.parametrize("kind", ["any", "count", "sum", "mean"])
def test_a_forecasts_labels_are_what_happened_within_the_horizon(tables, kind):
    graph = forecast(tables, f"{kind}:orders" + ".total" * (kind in ("sum", "mean")), as_of=CUT)
    cases, labels = Study(graph, choose_backend("cpu", "torch")).known
    orders, given = tables["orders"], dict(zip(*labels.pairs(), strict=True))
    days = (orders.date - pd.Timestamp(0)) / pd.Timedelta(days=1)
    assert cases.times.max() + 60 == (CUT - pd.Timestamp(0)).days
    for name, row, time in [*zip(*cases, strict=True)][::9]:
        own = orders.total[(orders.customer == row) & days.between(time, time + 60, "right")]
        if kind == "any":
            assert given[name] == ("yes" if len(own) else "no")
        else:
            assert float(given[name]) == pytest.approx(own.agg(kind), rel=1e-5)


def test_a_forecast_answers_for_every_row_and_follows_further_events(tables):
    orders, model = tables["orders"], ge.MetaPaths(**QUICK)
    model.fit(forecast(tables | {"orders": orders[orders.date <= CUT]}, "count:orders"))
    coming = orders[orders.date.between(CUT, CUT + pd.Timedelta(days=60))]
    truth = coming.groupby("customer").size().reindex(tables["customers"].customer, fill_value=0)
    first = model.predict()
    assert np.corrcoef(first.value, truth)[0, 1] > 0.6
    later = model.predict(nodes={"customers": tables["customers"], "orders": coming})
    assert later.id.tolist() == first.id.tolist()
    assert not np.allclose(later.value, first.value)
    assert coming.customer.nunique() < len(later)
    pd.testing.assert_frame_equal(model.predict(nodes={"orders": coming}), later)
    with pytest.raises(ge.InputError, match="cannot answer `as_of` an earlier date"):
        model.transform(tables["customers"], as_of="2020-06-01")


@pytest.mark.filterwarnings("ignore:size alone gives")
@pytest.mark.parametrize("key", ["id", None])
def test_one_table_can_be_dated(key):
    random = np.random.default_rng(0)
    dates = shop.START + pd.to_timedelta(np.arange(300), "D")
    table = pd.DataFrame({"id": range(300), "day": dates, "size": random.random(300)})
    table["label"] = np.where(table["size"] > 0.5, "large", "small")
    known = table.assign(label=table.label.mask(table.id >= 250))
    model = ge.MetaPaths(**QUICK).fit(ge.read_graph(known, id=key, label="label", number="size", time="day"))
    assert (model.predict(nodes=table[250:]).label.to_numpy() == table.label[250:]).mean() > 0.9


@pytest.mark.parametrize("what", ["any:orders", "count:orders"])
def test_a_forecasts_holdout_is_the_run_of_one_horizon_earlier(tables, what, tmp_path):
    model = ge.fit_with_holdout(ge.MetaPaths(**QUICK), forecast(tables, what, as_of=CUT), run=tmp_path / "run")
    then, orders = CUT - pd.Timedelta(days=60), tables["orders"]
    answers = ge.MetaPaths(**QUICK).fit(forecast(tables, what, as_of=then)).predict().set_index("id")
    counts = orders.customer[orders.date.between(then, CUT, "right")].value_counts().rename(str)
    answers["truth"] = counts.reindex(answers.index, fill_value=0)
    held = model.summary["holdout"]
    if held["labels"] < len(answers):
        answers = answers.loc[orders.customer[orders.date <= then].unique().astype(str)]
    if what == "any:orders":
        key, wanted = "micro", 100 * ((answers.label == "yes") == (answers.truth > 0)).mean()
    else:
        key, wanted = "mae", (answers.value - answers.truth).abs().mean()
    assert held["scores"]["this run"][key] == pytest.approx(wanted, rel=1e-4)
    page = ge.write_report(tmp_path / "run", tmp_path / "report.html").read_text()
    assert "a horizon earlier" in page
    assert f"{then:%Y-%m-%d}</th>" in page.partition('id="periods"')[2]
    with pytest.raises(ge.InputError, match="forecast's rows have no labels yet"):
        ge.evaluate(model)


@pytest.mark.parametrize("flag", [("--as-of", "2021-02-03"), ("--horizon", "9d")])
def test_predict_does_not_pass_over_a_flag_of_time(cli, flag):
    assert f"{flag[0]} is for new rows" in cli("predict", "run", *flag).err


@pytest.mark.parametrize("kind", [ge.SpectralCodes, Compression])
def test_codes_of_a_dated_run_are_tested_on_later_cases(tables, early, tmp_path, kind):
    folder, late = early
    kind(**{"dim": 4} if kind is ge.SpectralCodes else {"bytes": 4}).fit(folder, run=tmp_path / "codes")
    codes, cases = ge.load(tmp_path / "codes"), tables["cases"]
    codes.add(codes.transform(late | {"cases": cases[cases.date > CUT]}))
    train, test = Split.of(codes._result.graph).divide(codes.labels, 0.8)
    first, second = (cases.date[[*map(int, each.ids)]] for each in (train, test))
    assert first.max() + pd.Timedelta(shop.READING["horizon"].upper()) <= second.min()
    assert second.max() == cases.date.max()
    codes.predict(nodes=codes.embedding.select("0"))
    assert codes.summary["predictor"]["periods"][-1]["to"] > CUT.timestamp() / 86_400
