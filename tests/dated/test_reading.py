"""The safe default, `info`'s suggestion, and the messages for times that cannot be used."""

import json
import re
import shlex
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from gpu_embed.data.clock import Clock, parse_duration, table_times
from tests.dated.conftest import FLAGS, QUICK, forecast, read

TIMES = "--time", "cases.date", "--time", "orders.date"


@pytest.mark.filterwarnings("ignore::gpu_embed.errors.QualityWarning")
def test_later_rows_are_refused_and_each_reading_runs(cli, files):
    command = "graph", *files(), *FLAGS, "--without", "line", "-o", "run", "--overwrite"
    refused = cli(*command)
    assert refused.status == 2
    readings = re.findall(r"^  (--time.*)", refused.err, re.MULTILINE)
    assert [readings[0], readings[2]] == [" ".join(TIMES), "--time none"]
    assert [cli(*command, *shlex.split(each)).status for each in readings] == [0, 0, 0]


@pytest.mark.parametrize("role", [{}, {"date": ["cases.date", "orders.date"]}])
@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%d/%m/%Y", "%b %d, %Y", "%Y-%m"])
def test_the_refusal_needs_no_role_and_no_iso_dates(tables, role, form):
    written = {name: tables[name].assign(date=tables[name].date.dt.strftime(form)) for name in ("cases", "orders")}
    if not role:
        written["orders"].loc[:20, "date"] = "unknown"
    with pytest.raises(ge.InputError, match=r"dated later, in orders\.date"):
        read(tables | written, time=[], horizon=None, **role)


@pytest.mark.parametrize("form", ["%Y%m%d", "%s", "%s000"])
def test_the_refusal_knows_dates_of_plain_digits_under_any_name(tables, form):
    def written(name):
        digits = {each: tables[each].date.dt.strftime(form) for each in ("cases", "orders")}
        return tables | {each: tables[each].drop(columns="date").assign(**{name: digits[each]}) for each in digits}

    with pytest.raises(ge.InputError, match=r"dated later, in orders\.created"):
        read(written("created"), time=[], horizon=None)
    assert read(written("account"), time=[], horizon=None).labels


def test_the_refusal_finds_a_date_three_joins_away(tables):
    orders = tables["orders"].assign(day=tables["orders"].index)
    given = {"cases": (tables["cases"], "case"), "customers": (tables["customers"], "customer")}
    given |= {"orders": orders.drop(columns="date"), "days": (orders[["day", "date"]], "day")}
    joins = ["cases.customer=customers", "orders.customer=customers", "orders.day=days"]
    with pytest.raises(ge.InputError, match=r"`time='cases\.date'` `time='days\.date'`"):
        ge.read_graph(given, join=joins, target="cases")
    graph = ge.read_graph(given, join=joins, target="cases", time=["date", "days.date"])
    np.testing.assert_array_equal(table_times(graph, "orders"), graph.times["days"])


@pytest.mark.parametrize("own_dates", [True, False])
def test_a_target_with_its_parents_date_is_refused_and_each_reading_is_read(tables, own_dates):
    cases, orders = (tables[name].assign(day=tables[name].date.dt.strftime("d%y%j")) for name in ("cases", "orders"))
    days = pd.concat([cases, orders])[["day", "date"]].drop_duplicates("day")
    given = {"cases": (cases.drop(columns="date"), "case"), "customers": (tables["customers"], "customer")}
    given |= {"days": (days, "day"), "orders": orders if own_dates else orders.drop(columns="date")}
    joins = ["cases.customer=customers", "cases.day=days", "orders.customer=customers"]
    reading = {"join": joins + ["orders.day=days"] * (not own_dates), "target": "cases"}
    assert Clock.of(ge.read_graph(given, **reading)) is None
    with pytest.raises(ge.InputError, match=r"days\.date holds dates for the rows of cases") as refused:
        ge.read_graph(given, **reading, label="back")
    dated = []
    for line in re.findall(r"^  `time.*", str(refused.value), re.MULTILINE):
        times, as_of = re.findall(r"time='(.*?)'", line), re.search(r"as_of='(.*?)'", line)
        dated.append(
            bool(Clock.of(ge.read_graph(given, **reading, label="back", time=times, as_of=as_of and as_of[1])))
        )
    assert dated == [True] * (1 + own_dates) + [False]


@pytest.mark.parametrize("way", ["table", "column", "star", "related", "codes", "codes of a column"])
def test_later_edges_are_refused(tables, tmp_path, way):
    cases, path = tables["cases"], tmp_path / "bought.csv"
    source, reading = cases, {"id": "case", "label": "back", "edges": f"{path}{':item' * ('column' in way)}"}
    if way == "related":
        source = {"cases": (cases, "case"), "customers": (tables["customers"], "customer")}
        reading |= {"id": None, "target": "cases", "join": ["cases.customer=customers"], "node_types": "customers,item"}
    key, reader = "customer" if way == "related" else "case", ge.read_star if way == "star" else ge.read_graph
    reader = ge.read_attributed if "codes" in way else reader
    edges = pd.DataFrame({key: cases[key], "item": [f"i{row % 7}" for row in range(len(cases))]})
    edges.assign(time=cases.date.min()).to_csv(path, index=False)
    assert reader(source, **reading).labels
    edges.assign(time=cases.date + pd.Timedelta(days=1)).to_csv(path, index=False)
    with pytest.raises(ge.InputError, match=r"(?s)`edges` are dated later, in time of .*`table`.*`time='none'`"):
        reader(source, **reading)
    assert ge.read_graph(source, **reading, time="none").labels


@pytest.mark.parametrize("order", [1, -1])
def test_later_edges_are_refused_beyond_another_file_of_edges(tables, tmp_path, order):
    def write(name, source, target, kinds, **more):
        ends = dict(zip(("source_type", "target_type"), kinds, strict=True))
        pd.DataFrame({"source": source, "target": target, **ends, **more}).to_csv(tmp_path / name, index=False)
        return str(tmp_path / name)

    def graph(day):
        owners = tables["customers"].customer
        cards = [f"card{each}" for each in owners]
        files = [write("a.csv", owners, cards, ("customers", "card"))]
        files += [write("b.csv", cards, "shop", ("card", "shop"), time=day)]
        given = {"cases": (tables["cases"], "case"), "customers": (tables["customers"], "customer")}
        return ge.read_graph(given, target="cases", join=["cases.customer=customers"], edges=files[::order])

    assert "shop" in graph("2001-01-01").nodes
    with pytest.raises(ge.InputError, match=r"dated later, in time of .*b\.csv"):
        graph("2031-01-01")


def test_a_spreadsheets_serial_numbers_are_dates_where_the_name_says_so(tables):
    def written(name):
        days = {each: (tables[each].date - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1) for each in dated}
        return tables | {each: tables[each].drop(columns="date").assign(**{name: days[each]}) for each in dated}

    dated = "cases", "orders"
    with pytest.raises(ge.InputError, match=r"dated later, in orders\.OrderDate"):
        read(written("OrderDate"), time=[], horizon=None)
    for name in "candidate_pay", "lap_time":
        assert read(written(name), time=[], horizon=None).labels
    np.testing.assert_allclose(read(written("date")).times["cases"], read(tables).times["cases"], 0, 1 / 86_400)


def test_tables_whose_linked_rows_are_all_earlier_are_read_as_before(tables):
    cases = tables["cases"].assign(date=pd.Timestamp("2030-01-01"))
    assert Clock.of(read(tables | {"cases": cases}, time=[], horizon=None)) is None


def test_a_forgotten_time_is_refused_unless_the_user_says_there_is_none(tables):
    with pytest.raises(ge.InputError, match=r"Add `time='orders\.date'`.*`time='orders\.none'`"):
        read(tables, time="cases.date")
    assert read(tables, time=["cases.date", "orders.none"]).records["orders"].times is None


def test_info_suggests_the_times_and_no_later_column(cli, files, tables):
    files(orders=tables["orders"].assign(shipped=tables["orders"].date + pd.Timedelta(days=3)))
    found = json.loads(cli("info", "cases.csv", "customers.csv", "orders.csv", "--label", "back", "--json").out)
    assert found["possible_times"] == ["cases.date", "orders.date"]
    assert " ".join(TIMES) in found["command"]
    assert "--date" not in found["command"]
    assert cli(*shlex.split(found["command"])[1:], *FLAGS).status == 0


def with_cell(tables, name, value):
    table = tables[name].assign(date=tables[name].date.astype(str))
    table.loc[7, "date"] = value
    return tables | {name: table}


def test_a_blank_time_is_never_taken_as_known(tables):
    with pytest.raises(ge.InputError, match=r"cases, row 8: date is blank.*`as_of`"):
        read(with_cell(tables, "cases", ""))
    assert read(with_cell(tables, "cases", ""), as_of="1970-01-11").times["cases"][7] == 10
    with pytest.warns(ge.QualityWarning, match="orders, row 8: date is blank.*never read"):
        blank = read(with_cell(tables, "orders", ""))
    without = read(tables | {"orders": tables["orders"].drop(7)})
    first, second = (ge.MetaPaths(dim=8, policy="start").fit(each).embedding.vectors for each in (blank, without))
    np.testing.assert_array_equal(first, second)


def test_a_row_whose_join_gives_no_time_is_counted(tables):
    lines = pd.DataFrame({"order": [0, 1, 10**6], "customer": [0, 1, 2]})
    given = {"cases": (tables["cases"], "case"), "customers": (tables["customers"], "customer"), "lines": lines}
    given["orders"] = tables["orders"].rename_axis("order")
    joins = ["cases.customer=customers", "lines.customer=customers", "lines.order=orders"]
    with pytest.warns(ge.QualityWarning, match=r"1 row\(s\) of lines get no time from orders"):
        ge.read_graph(given, join=joins, target="cases", time=["date", "orders.date"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"horizon": "soon"}, "such as 30d"),
        ({"horizon": "0d"}, "such as 30d"),
        ({"horizon": "3m"}, "such as 30d"),
        ({"as_of": "last week"}, "`as_of` takes a date"),
        ({"time": []}, "`horizon` is for dated tables"),
        ({"time": ["none", "orders.date"]}, "NAME.none"),
        ({"time": "orders.date"}, "rows of cases have no time"),
        ({"time": ["date", "order.date"]}, "names date and order.date"),
        ({"time": ["order.date"], "as_of": "2021-01-01"}, "no table 'order'.*'orders'"),
        ({"time": ["date", "orders.when"]}, "no column 'when'"),
        ({"time": ["date", "orders.total"]}, "orders, row .*expected a date"),
        ({"forecast": "any:orders"}, "Leave out `label`"),
    ],
)
def test_options_that_cannot_be_used_are_named(tables, changes, message):
    with pytest.raises(ge.InputError, match=message):
        read(tables, **changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"horizon": "5y"}, "`horizon` of 1,825 days is too long for orders, which covers"),
        ({"horizon": None}, "how far to look ahead"),
        ({"time": []}, "when each row of orders happened"),
        ({"time": "customers.since"}, "rows of orders .* have no time"),
        ({"as_of": "2010-01-01"}, "none is known by 2010-01-01"),
        ({"forecast": "sum:orders"}, "takes any:NAME"),
        ({"forecast": "any:orders.total"}, "takes any:NAME"),
        ({"forecast": "any:order"}, "no table 'order'"),
        ({"forecast": "sum:orders.price"}, "no column 'price'"),
        ({"forecast": "any:customers"}, "not customers itself"),
    ],
)
def test_a_forecast_that_cannot_be_made_says_why(tables, changes, message):
    customers = tables["customers"].assign(since="2019-01-01")
    with pytest.raises(ge.InputError, match=message):
        ge.MetaPaths(**QUICK).fit(forecast(tables | {"customers": customers}, **changes))


def test_an_unreadable_time_and_a_long_horizon_are_refused(tables):
    with pytest.raises(ge.InputError, match=r"orders, row 8, date: expected a date .*'yesterday'"):
        read(with_cell(tables, "orders", "yesterday"))
    with pytest.raises(ge.InputError, match="`horizon` of 3650 days"):
        ge.MetaPaths(**QUICK).fit(read(tables, horizon="10y"))


def test_a_key_with_two_times_is_refused(tables):
    cases = pd.concat([tables["cases"], tables["cases"][:1].assign(date=pd.Timestamp("2021-06-01"))])
    with pytest.raises(ge.InputError, match="the key '0' comes again with another time"):
        read(tables | {"cases": cases})


def test_python_may_give_dates_and_durations(tables):
    graph = forecast(tables, as_of=date(1970, 2, 1), horizon=timedelta(hours=36))
    assert (Clock.of(graph).as_of, graph.horizon) == (31, 1.5)
    assert [parse_duration(each) for each in ("30d", "2 weeks", "720min", "1y")] == [30, 14, 0.5, 365]


def test_time_is_for_tables():
    with pytest.raises(ge.InputError, match="`time` is for tables"):
        ge.read_graph(pd.DataFrame({"source": [1], "target": [2], "day": ["2020-01-01"]}), time="day")


def test_times_keep_their_milliseconds_and_their_zone(tables):
    orders = tables["orders"][:2].assign(date=["1970-01-01T00:00:00.250Z", "1970-01-02T01:00:00+01:00"])
    np.testing.assert_allclose(read(tables | {"orders": orders}).records["orders"].times * 86_400, [0.25, 86_400])
