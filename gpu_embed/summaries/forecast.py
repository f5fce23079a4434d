"""A forecast's labelled cases: the target rows at past dates, each with what happened within the horizon."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_embed.algebra.aggregates import ticks
from gpu_embed.algebra.dense import upload
from gpu_embed.data.clock import ALWAYS, Clock, Forecast, date_text, duration_text
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, warn
from gpu_embed.summaries.history import Cases, History
from gpu_embed.summaries.summary import Link, Route
from gpu_embed.summaries.tables import Tables

WANTED_CASES = 50_000  # as many as a predictor learns from
FEWEST_DATES, MOST_DATES = 6, 120
OVERLAP = 3  # dates within one horizon, at most


def present(tables: Tables, clock: Clock) -> float:
    """The time to answer for: `as_of`, or else that of the last row of the forecast's table or of the target's."""
    assert clock.forecast
    if clock.as_of is not None:
        last = _dates(tables, clock.forecast.table, clock.as_of).max()
        if clock.as_of - last > (tables.graph.horizon or 0):
            warn(
                f"`as_of` is {duration_text(clock.as_of - last)} after the last row of {clock.forecast.table}, of "
                f"{date_text(last)}, so every row looks long silent. Give the newer rows, or an earlier date."
            )
        return clock.as_of
    last = np.nanmax(tables.times[tables.target], initial=ALWAYS)
    return float(max(_dates(tables, clock.forecast.table, np.inf).max(), last))


def past(now: History, clock: Clock, horizon: float) -> tuple[Cases, Labels]:
    """`now` has each target row at the present. Nothing later is read."""
    forecast = clock.forecast
    assert forecast
    tables, as_of, there = now.tables, now.cases.times[0], now.cases.rows >= 0
    route, events = _route_to(tables, forecast.table), _dates(tables, forecast.table, as_of)
    # The days after the table's last row are not known to be empty, so no outcome may rest on many of them.
    end = as_of if as_of - events.max() <= horizon / 10 else events.max()
    dates = _past_dates(events.min(), end, horizon, int(there.sum()), forecast.table)
    # Where each row has a history by now, one that had none at a past date was not yet there to be asked about.
    since = seen if np.isfinite((seen := _first_seen(now))[there]).all() else tables.times[tables.target]
    random, most = np.random.default_rng(0), 2 * WANTED_CASES // len(dates)
    groups = [np.sort(random.permutation(np.flatnonzero(since <= date))[:most]) for date in dates]
    rows, places = np.concatenate(groups), np.arange(len(dates)).repeat([*map(len, groups)])
    marks, nothing = Ids(f" as of {date_text(date)}" for date in dates)[places], pa.scalar("", pa.large_string())
    cases = Cases(
        Ids(pc.binary_join_element_wise(now.cases.ids[rows].array, marks.array, nothing)), rows, dates[places]
    )
    outcomes = _outcomes(History(tables, cases, now.backend), route, forecast, horizon)
    cases, outcomes = cases.take(known := np.flatnonzero(~np.isnan(outcomes))), outcomes[known]
    if len(np.unique(outcomes := outcomes if forecast.numeric else np.where(outcomes > 0, "yes", "no"))) < 2:
        raise InputError(
            f"`forecast` {forecast} has the same outcome within {duration_text(horizon)} for all {len(known):,} past "
            "cases, so there is nothing to learn. Try another `horizon`."
        )
    return cases, Labels.from_pairs(cases.ids, Ids(pa.array(outcomes)))


def _dates(tables: Tables, table: str, until: float) -> np.ndarray:
    dates = tables.times[table]
    if not len(dates := dates[np.isfinite(dates) & (dates <= until)]):
        before = f" by {date_text(until)}, the `as_of`" if np.isfinite(until) else ""
        raise InputError(f"`forecast` learns from the past rows of {table}, and none is known{before}.")
    return dates


def _route_to(tables: Tables, table: str) -> Route:
    """The shortest path from the target to the table. It leads to many rows first, and then to what they name."""
    paths: list[tuple[Link, ...]] = [(link,) for link in tables.links(tables.target, backward=True)]
    for _ in range(3):
        if found := [path for path in paths if path[-1].end == table]:
            if found[1:]:
                joins = " and by ".join(", ".join(link.relation for link in path) for path in found[:2])
                raise InputError(f"`forecast` could reach {table} by {joins}. Leave out one `join`.")
            return Route((), found[0])
        ways = ((path, way) for path in paths for way in ([True, False] if path[-1].backward else [False]))
        paths = [(*path, link) for path, way in ways for link in tables.links(path[-1].end, way)]
        paths = [path for path in paths if path[-1] != path[-2].reverse()]
    raise InputError(f"`forecast` needs rows of {table} that belong to those of {tables.target}. No `join` says so.")


def _past_dates(first: float, end: float, horizon: float, rows: int, table: str) -> np.ndarray:
    """Ascending, each with a whole horizon after it. The first is a horizon before the last, which can so test it."""
    if (room := end - horizon - first) < horizon:
        raise InputError(
            f"The `horizon` of {duration_text(horizon)} is too long for {table}, which covers "
            f"{duration_text(end - first)}, from {date_text(first)} to {date_text(end)}. A forecast needs one horizon "
            "to learn from and a later one to test on, so choose less than half of that."
        )
    room = max(horizon, room - min(horizon, room / 3))  # the first date should have some history
    count = int(np.clip(WANTED_CASES / max(rows, 1), FEWEST_DATES, MOST_DATES))
    within = int(np.clip(np.ceil(count * horizon / room), 1, OVERLAP))
    horizons, parts = np.divmod(np.arange(min(count, int(room / horizon * within) + 1)), within)
    back = parts * horizon / within
    back = np.round(back) if horizon >= within else back  # at the same hour as the forecast itself
    return (end - horizon * (1 + horizons) - back)[::-1]


def _first_seen(now: History) -> np.ndarray:
    """(target rows,): each one's own time, or else that of the first dated row that names it, or else inf."""
    tables = now.tables
    seen = np.where((born := tables.times[tables.target]) == ALWAYS, np.inf, born)
    for link in tables.links(tables.target, backward=True) if np.isinf(seen).any() else ():
        lines, spans = now.reach(Route((), (link,)))
        first = np.append(tables.times[link.end], np.inf)[lines.latest(spans.earliest()).cpu().numpy()]
        seen = np.minimum(seen, np.where(np.isfinite(first), first, np.inf))
    return seen


def _outcomes(history: History, route: Route, forecast: Forecast, horizon: float) -> np.ndarray:
    """(cases,): what happened after each one's time, up to the horizon's end. The mean of no row is NaN."""
    tables, (_, rows, times), device = history.tables, history.cases, history.device
    window = upload(ticks(times + horizon), device), upload(ticks(times), device)
    spans = (lines := history.reach(route)[0]).spans(upload(rows, device), *window)
    if forecast.column is None:
        return spans.count.double().cpu().numpy()
    numbers = tables.numbers(forecast.table)
    assert numbers
    values = numbers.matrix[:, numbers.names.rows([forecast.column])].astype(np.float32)
    values[~(tables.times[forecast.table] <= times.max(initial=ALWAYS) + horizon)] = (
        np.nan
    )  # else they set the rounding
    return (lines.sums if forecast.kind == "sum" else lines.means)(upload(values, device), spans)[:, 0].cpu().numpy()
