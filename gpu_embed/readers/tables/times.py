"""What `time`, `horizon`, `as_of` and `forecast` say of related tables, and the reading of their times."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from gpu_embed.data.clock import FORECASTS, Clock, Forecast, date_text, inherited, joins_of, parse_duration, table_times
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.numbers import CellError
from gpu_embed.errors import InputError, warn
from gpu_embed.readers.assembly import Coded
from gpu_embed.readers.names import name_key
from gpu_embed.readers.options import GraphOptions
from gpu_embed.readers.sheets.dates import parse_dates
from gpu_embed.readers.sheets.sheet import Sheet
from gpu_embed.readers.tables.schema import Schema, known_table

NONE = "none"
KEPT = "time", "horizon", "as_of", "forecast"  # the options that a run keeps for new rows


def is_dated(options: GraphOptions, earlier: dict[str, Any] | None) -> bool:
    """It refuses options of time that do not go together, or with the recipe of `earlier` tables."""
    for name in KEPT if earlier and "clock" not in earlier else ("horizon", "forecast") if earlier else ():
        if earlier and (getattr(options, name) or None) not in (earlier["options"].get(name), (NONE,)):
            raise InputError(f"`{name}` is settled when a run is trained. Leave it out, or train again.")
    if NONE in options.time and len(set(options.time)) > 1:
        raise InputError("`time='none'` says that no date matters. For one table, write NAME.none.")
    dated = any(text.rpartition(".")[2] != NONE for text in options.time)
    if options.forecast and not dated:
        table = options.forecast.partition(":")[2].partition(".")[0] or "NAME"
        raise InputError(f"`forecast` needs to know when each row of {table} happened: add `time='{table}.COLUMN'`.")
    if not dated and (given := [name for name in KEPT[1:] if getattr(options, name)]):
        raise InputError(f"`{given[0]}` is for dated tables. Name each table's column of times with `time`.")
    if dated and options.edges:
        raise InputError("`edges` have no times. With `time`, give that file as a `table`, with a `join` for each end.")
    return dated


def time_columns(schema: Schema) -> dict[str, tuple[str, str]]:
    """By table, the column of its times and their format, which may be blank. The column may be NONE."""
    found: dict[str, tuple[str, str]] = {}
    for text in (text for text in schema.options.time if text != NONE):
        table, rest = schema.owner(text)
        column, *form = re.split(r":(%[A-Za-z].*)$", rest)
        if found.setdefault(table, (column, "".join(form)))[0] != column:
            raise InputError(f"`time` names {found[table][0]} and {column} for {table}, whose rows have one time each.")
    return found


def named_columns(schema: Schema, table: str) -> list[str]:
    """Those of its joins and of its times."""
    column, _ = time_columns(schema).get(table, (NONE, ""))
    return [*(join.column for join in schema.joins if join.table == table), *[column] * (column != NONE)]


def with_forecast_role(schema: Schema) -> Schema:
    """The column whose sum or mean is forecast is a number, whether or not the user says so."""
    forecast = _forecast(schema)
    if not forecast or not forecast.column or _number_named(schema, forecast.table, forecast.column):
        return schema
    return replace(schema, options=replace(schema.options, number=(*schema.options.number, forecast.column)))


def clock_of(schema: Schema, like: Graph | None) -> Clock:
    """`like` is the graph that these tables are to join."""
    options, forecast, target = schema.options, _forecast(schema), schema.target
    dated = {table for table, (column, _) in time_columns(schema).items() if column != NONE}
    joins = [(join.table, join.other) for join in schema.joins]
    if forecast:
        if options.label:
            raise InputError("`forecast` makes the labels itself. Leave out `label`.")
        if not options.horizon:
            raise InputError("`forecast` needs to know how far to look ahead, such as `horizon='30d'`.")
        if forecast.table not in dated | inherited(joins, dated - {target}).keys() or forecast.table == target:
            raise InputError(
                f"`forecast` counts the rows of {forecast.table} that come after a date, and they have no time. "
                f"Add `time='{forecast.table}.COLUMN'`."
                if forecast.table != target
                else f"`forecast` names a table whose rows belong to those of {target}, and not {target} itself."
            )
    elif target not in dated | inherited(joins, dated).keys() and not options.as_of:
        raise InputError(
            f"The rows of {target} have no time at which to describe them. Name their column with "
            f"`time='{target}.COLUMN'`, give them all one with `as_of`, or ask for a `forecast`."
        )
    as_of, old = None if options.as_of is None else _date(options.as_of), like and Clock.of(like)
    if like and old and forecast and as_of is not None:
        latest = np.nanmax(table_times(like, forecast.table), initial=-np.inf) if old.as_of is None else old.as_of
        if as_of < latest:
            raise InputError(
                f"The run has learnt from rows up to {date_text(latest)}, so it cannot answer `as_of` an earlier "
                "date. Train another run with that date."
            )
    return Clock(as_of, forecast)


def horizon_of(options: GraphOptions) -> float | None:
    return None if options.horizon is None else parse_duration(options.horizon)


def read_times(
    schema: Schema, clock: Clock, name: str, sheet: Sheet, learned: dict[str, Any], new: bool
) -> np.ndarray | None:
    """(rows,): a table's own times, NaN where blank. `learned` keeps their format, which settles doubts in new rows."""
    column, form = time_columns(schema).get(name, (NONE, ""))
    joins = [(join.table, join.other) for join in schema.joins]
    default = clock.as_of if name == schema.target and not clock.forecast else None
    dated = [table for table, (each, _) in time_columns(schema).items() if each != NONE]
    if column == NONE or (new and default is not None and sheet.find(column) is None):
        return None if default is None or name in inherited(joins, dated) else np.full(len(sheet), default)
    if "." in column and sheet.find(column) is None:
        known_table(column.partition(".")[0], schema.keys)
    days, learned["time"] = sheet.dates(sheet.require(column), form, learned.get("time", ""))
    if not (blank := np.isnan(days)).any():
        return days
    if default is not None:
        return np.where(blank, default, days)
    fault = f"{sheet.where(int(blank.argmax()))}: {column} is blank, in {blank.sum():,} of {len(sheet):,} rows in all."
    if name == schema.target or (blank.all() and not new):
        advice = ", or give such rows one with `as_of`" if name == schema.target and not clock.forecast else ""
        raise InputError(f"{fault} Fill in when each became known{advice}.")
    warn(f"{fault} Nothing says when those became known, so they are never read.")
    return days


def by_node(sheet: Sheet, days: np.ndarray, nodes: Coded, ids: Ids) -> np.ndarray:
    """(ids,): the one time of each node's rows."""
    nodes, times = Coded(ids, nodes.rows_in(ids)), np.empty(len(ids))
    times[nodes.codes] = days
    if (differ := ~np.isclose(times[nodes.codes], days, 0, 0, equal_nan=True)).any():
        row = int(differ.argmax())
        raise InputError(
            f"{sheet.where(row)}: the key {nodes.ids[int(nodes.codes[row])]!r} comes again with another time. "
            "To keep each row apart, give the table no key, or one that differs in every row."
        )
    return times


def check_inherited(graph: Graph) -> None:
    """Tell of the rows that should take their time from a row that they do not name."""
    dated = [*graph.times, *(name for name, each in graph.records.items() if each.times is not None)]
    for name, parents in inherited(joins_of(graph), dated).items():
        for each in (each for each in graph.relations if each.source == name and each.target in parents):
            if (several := np.diff(each.matrix.indptr) > 1).any():
                raise InputError(
                    f"The key {graph.nodes[name][int(several.argmax())]!r} of {name} comes with several rows of "
                    f"{each.target}, so it has no one time. To keep each row apart, give the table no key."
                )
        if name != graph.target and (lost := np.count_nonzero(np.isnan(table_times(graph, name)))):
            warn(
                f"{lost:,} row(s) of {name} get no time from {' and '.join(sorted(parents))}, since a join or a time "
                "is blank or unknown. They are never read."
            )


def _forecast(schema: Schema) -> Forecast | None:
    if (text := schema.options.forecast) is None:
        return None
    kind, _, subject = text.partition(":")
    table, column = (subject, "") if subject in schema.keys else schema.owner(subject, subject.partition(".")[0])
    if kind not in FORECASTS or not subject or bool(column and column != table) != (kind in FORECASTS[2:]):
        raise InputError(f"`forecast` takes any:NAME, count:NAME, sum:NAME.COLUMN or mean:NAME.COLUMN, not {text!r}.")
    known_table(table, schema.keys)
    return Forecast(kind, table, _number_named(schema, table, subject) or subject if column else None)


def _number_named(schema: Schema, table: str, column: str) -> str | None:
    """As its role spells it."""
    given = (name.strip() for text in schema.options_of(table).number for name in text.rpartition("=")[2].split("+"))
    return next((f"{table}.{name}" for name in given if name_key(f"{table}.{name}") == name_key(column)), None)


def _date(text: str) -> float:
    try:
        (days,), _ = parse_dates(pa.array([text.strip()], pa.large_string()))
    except CellError:
        days = np.nan
    if np.isnan(days):
        raise InputError(f"`as_of` takes a date such as 2024-12-31 or '2024-12-31 18:00', not {text!r}.")
    return float(days)
