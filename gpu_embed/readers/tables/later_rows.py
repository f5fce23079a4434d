"""The safe default: tables are refused whose rows a model would read though they are dated after its own."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np

from gpu_embed.data.clock import date_text
from gpu_embed.errors import InputError, warn
from gpu_embed.readers.assembly import Coded
from gpu_embed.readers.sheets.sheet import Sheet
from gpu_embed.readers.tables.roles import parse_roles
from gpu_embed.readers.tables.schema import Join, Schema
from gpu_embed.readers.tables.times import NONE, time_columns

_BIRTH = re.compile(r"(?i)birth|born|(?<![a-z])dob(?![a-z])")
Dates = Mapping[str, np.ndarray]  # by column: the days of a table's rows


class Joined(NamedTuple):
    """Tables as they were read."""

    schema: Schema
    sheets: Mapping[str, Sheet]
    nodes: Mapping[str, Coded]  # for a table with a key, the node of each row
    ends: Mapping[Join, Coded]  # and for a join, the node that each row names, or -1


def likely_time(dates: Dates) -> str | None:
    """The column that most likely says when a row became known: the fullest and earliest, but no day of birth."""
    ranks = {name: (np.isnan(days).mean() > 0.02, np.nanmedian(days)) for name, days in dates.items()}
    return min((name for name in ranks if not _BIRTH.search(name)), key=ranks.__getitem__, default=None)


def refuse_later_rows(tables: Joined, times: Mapping[str, np.ndarray], as_of: float | None) -> None:
    """`times` are those that were read, by row. `as_of` stands in for the target's."""
    schema, target = tables.schema, tables.schema.target
    if NONE in schema.options.time or len(tables.sheets) < 2:
        return
    dates = cache(lambda name: _dates(tables, name))
    if not times:
        for column, days in sorted(dates(target).items(), key=lambda each: each[0] != likely_time(dates(target))):
            reached = _earliest(tables, days, skipped=time_columns(schema))
            if later := [found for name, first in reached.items() if (found := _later(name, dates(name), first))]:
                own = {name: likely_time(dates(name)) or _later(name, dates(name), reached[name]) for name in reached}
                linked = [f"{name}.{each.removeprefix(f'{name}.')}" for name, each in own.items() if each]
                raise InputError(_readings(f"{target}.{column}", later, linked, np.nanmin(days)))
        if schema.options.label:
            _warn_of_parents(tables, dates)
        return
    start = np.full(len(tables.sheets[target]), -np.inf if as_of is None else as_of)
    own_times = start if schema.options.forecast else times.get(target, start)
    for name, first in _earliest(tables, own_times, skipped=time_columns(schema), parents=False).items():
        events = {column: days for column, days in dates(name).items() if not _BIRTH.search(column)}
        if found := _later(name, events, np.maximum(first, min(np.nanmin(each) for each in times.values()))):
            raise InputError(
                f"{found} holds dates later than the cases that would read them, and `time` does not name a column of "
                f"{name}. Add `time='{name}.{likely_time(events)}'` if that is when its rows became known. If none of "
                f"its dates says so, add `time='{name}.none'`."
            )


def _readings(own: str, later: Sequence[str], linked: Sequence[str], first: float) -> str:
    times, birth = " ".join(f"`time='{each}'`" for each in linked), _BIRTH.search(own.partition(".")[2])
    each_its_own = (
        f"  `time='{own}'` {times}\n"
        "      Each row is described by what was known at its own date. If its label tells what happened in the next\n"
        "      30 days, say, also add `horizon='30d'`.\n"
    )
    return (
        f"{own} holds dates, and linked rows are dated later, in {', '.join(later)}. A model that reads those sees "
        f"the future, and its score is false. Add one of these to the same command:\n{'' if birth else each_its_own}"
        f"  {times} `as_of='{'YYYY-MM-DD' if birth else date_text(np.floor(first))}'`\n"
        "      All rows are described as of one date. Put in the day on which the labels' period began.\n"
        "  `time='none'`\n"
        "      The labels are not about the future, so every row may be read."
    )


def _warn_of_parents(tables: Joined, dates: Callable[[str], Dates]) -> None:
    """The date of a row that the target names may be the target's own, as a race's is a result's, or may not."""
    for join, end in tables.ends.items():
        if join.table == tables.schema.target != join.other and (column := likely_time(dates(join.other))):
            days = np.full(len(end.ids) + 1, np.nan)  # the last is for -1
            days[tables.nodes[join.other].rows_in(end.ids)] = dates(join.other)[column]
            reached = _earliest(tables, days[end.codes], skipped=time_columns(tables.schema), parents=False)
            if later := [found for name, first in reached.items() if (found := _later(name, dates(name), first))]:
                warn(
                    f"If {join.other}.{column} is when the rows of {join.table} were known, the model reads their "
                    f"future in {', '.join(later)}. Name each with `time`, or say `time='none'`."
                )


def _dates(tables: Joined, name: str) -> dict[str, np.ndarray]:
    """Every column of dates, with a role or without."""
    sheet, options, found = tables.sheets[name], tables.schema.options_of(name), {}
    forms = {place: role.form for role in parse_roles(sheet, options) if role.kind == "date" for place in role.places}
    taken = [options.label, *(join.column for join in tables.ends if join.table == name)]
    for place in sorted({*range(len(sheet.columns))} - {sheet.find(each) for each in taken if each}):
        with suppress(InputError):  # a column that no reader could use holds no dates
            days = sheet.dates(place, forms[place])[0] if place in forms else sheet.likely_dates(place)
            if days is not None and not np.isnan(days).all():
                found[sheet.heading(place)] = days
    return found


def _earliest(tables: Joined, days: np.ndarray, skipped: Mapping[str, object], parents: bool = True) -> dict:
    """For the rows of each other table, the earliest of the `days` of the target rows that are linked to them.

    Without `parents`, the tables are left out whose rows the target's only name, as a case names its customer.
    """
    target = tables.schema.target
    found, above, queue = {target: np.nan_to_num(days, nan=np.inf, neginf=-np.inf)}, {target}, [target]
    for table in queue:
        queue += sorted({end for join in tables.ends if table in join[::2] for end in join[::2]} - {*queue})
    for name in queue[1:]:
        first = np.full(len(tables.sheets[name]), np.inf)
        for join, end in tables.ends.items():
            if {join.table, join.other} - found.keys() != {name} or join.table == join.other:
                continue
            nodes = np.full(len(end.ids) + 1, np.inf)  # the last is for -1
            own = tables.nodes[join.other].rows_in(end.ids)
            if join.other == name:
                np.minimum.at(nodes, end.codes, found[join.table])
                first = np.minimum(first, nodes[own])
                above |= {name} if join.table in above else set()
            else:
                np.minimum.at(nodes, own, found[join.other])
                first = np.minimum(first, nodes[end.codes])
        found[name] = first
    return {name: found[name] for name in queue[1:] if name not in skipped and (parents or name not in above)}


def _later(table: str, dates: Dates, first: np.ndarray) -> str | None:
    return next((f"{table}.{column}" for column, days in dates.items() if (days > first).any()), None)
