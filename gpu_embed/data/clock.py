"""When each row of dated tables became known. A time is a float64 count of days since 1970."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from gpu_embed.data.graphs import Graph
from gpu_embed.errors import InputError

ALWAYS = -np.inf  # the time of a row that needs none. NaN is that of a row that lacks one, and is never known
FORECASTS = "any", "count", "sum", "mean"
_UNITS = {"second": 1 / 86_400, "minute": 1 / 1440, "hour": 1 / 24, "day": 1.0, "week": 7.0, "year": 365.0}
_SHORT = {"s": "second", "min": "minute", "h": "hour", "d": "day", "w": "week", "y": "year"}


class Forecast(NamedTuple):
    kind: str  # one of FORECASTS
    table: str
    column: str | None = None  # with its table's name, as `Graph.numbers` has it

    @property
    def numeric(self) -> bool:
        return self.kind != "any"

    def __str__(self) -> str:
        return f"{self.kind}:{self.column or self.table}"


@dataclass(frozen=True)
class Clock:
    """What a graph of dated tables says of time, beside its `times` and its `horizon`."""

    as_of: float | None = None
    forecast: Forecast | None = None

    @classmethod
    def of(cls, graph: Graph) -> Self | None:
        """None for a graph that is not dated."""
        if (saved := (graph.recipe or {}).get("clock")) is None:
            return None
        return cls(saved["as_of"], saved["forecast"] and Forecast(*saved["forecast"]))

    def as_json(self) -> dict:
        return {"as_of": self.as_of, "forecast": self.forecast and [*self.forecast]}


def known_times(graph: Graph) -> dict[str, np.ndarray]:
    """For each type of an unfolded graph, its nodes' own times, or else the latest of the rows that each joins to.

    In a graph that is not dated, every row is always known.
    """
    times = {kind: np.broadcast_to(ALWAYS, len(ids)) for kind, ids in graph.nodes.items()}
    if not (clock := Clock.of(graph)):
        return times
    times |= graph.times
    for kind, parents in inherited([(each.source, each.target) for each in graph.relations], graph.times).items():
        joins = [each for each in graph.relations if each.source == kind and each.target in parents]
        times[kind] = np.max([row_largest(each.matrix, times[each.target], np.nan) for each in joins], axis=0)
    if clock.as_of is not None and not clock.forecast:
        times[graph.choose_target()] = np.where(np.isfinite(own := times[graph.choose_target()]), own, clock.as_of)
    return times


def target_times(graph: Graph) -> np.ndarray | None:
    """The time as of which each target row is described. None for a forecast, whose rows share one."""
    return None if (Clock.of(graph) or Clock()).forecast else known_times(graph)[graph.choose_target()]


def table_times(graph: Graph, table: str) -> np.ndarray:
    """Like `known_times`, for one table of a graph that need not be unfolded."""
    times = known_times(graph)
    if (rows := graph.records.get(table)) is None:
        return times[table]
    if rows.times is not None:
        return rows.times
    parents = inherited(joins_of(graph), graph.times).get(table, ())
    found = [np.append(times[kind], np.nan)[named] for kind, named in rows.joins.values() if kind in parents]
    return np.max([np.full(len(rows), ALWAYS), *found], axis=0)


def joins_of(graph: Graph) -> list[tuple[str, str]]:
    """Each table, with each type that its rows name."""
    keyless = [(name, join.type) for name, each in graph.records.items() for join in each.joins.values()]
    return [(each.source, each.target) for each in graph.relations] + keyless


def inherited(joins: Collection[tuple[str, str]], dated: Collection[str]) -> dict[str, set[str]]:
    """For each table that takes its time from others, those others. It comes after the tables that it needs."""
    found: dict[str, set[str]] = {}

    def is_dated(kind: str, below: frozenset[str]) -> bool:
        if kind not in dated and kind not in found and kind not in below:
            parents = sorted({parent for child, parent in joins if child == kind != parent})
            if own := {parent for parent in parents if is_dated(parent, below | {kind})}:
                found[kind] = own
        return kind in dated or kind in found

    for kind, _ in sorted(joins):
        is_dated(kind, frozenset())
    return found


def row_largest(matrix: sparse.csr_array, values: np.ndarray, blank: float) -> np.ndarray:
    """(rows,): the largest of the values in the columns that a row has, or `blank` for an empty row."""
    largest, filled = np.full(matrix.shape[0], blank), np.diff(matrix.indptr) > 0
    largest[filled] = np.maximum.reduceat(values[matrix.indices], matrix.indptr[:-1][filled])
    return largest


def parse_duration(text: str) -> float:
    """Days, from such as 30d, 12h or 2 weeks."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]+?)s??", text.strip().lower())
    unit = found and _UNITS.get(_SHORT.get(found[2], found[2]))
    if not found or not unit or not _UNITS["second"] <= float(found[1]) * unit < 1e6:
        raise InputError(f"`horizon` takes a length of time such as 30d, in {', '.join(_SHORT)}, not {text!r}.")
    return float(found[1]) * unit


def duration_text(days: float) -> str:
    """Such as "30 days" or "6 hours"."""
    unit = next((name for name in ("day", "hour", "minute") if days >= _UNITS[name]), "second")
    count = round(float(days) / _UNITS[unit], 1)
    return f"{count:,g} {unit}{'s' * (count != 1)}"


def date_text(days: float) -> str:
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00").replace("T", " ")
