"""The safe default: tables are refused whose rows a model would read though they are dated after its own."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np

from gpu_embed.data.clock import date_text
from gpu_embed.data.graphs import CENTER
from gpu_embed.errors import InputError, warn
from gpu_embed.readers.assembly import Coded
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.parts import EdgeRows
from gpu_embed.readers.sheets.sheet import Sheet
from gpu_embed.readers.tables.beside import Rows
from gpu_embed.readers.tables.roles import parse_roles
from gpu_embed.readers.tables.schema import Join, Schema
from gpu_embed.readers.tables.times import NONE, time_columns

_BIRTH = re.compile(r"(?i)birth|born|(?<![a-z])dob(?![a-z])")
_FALSE = "A model that reads those sees the future, and its score is false."
_NO_TIME = "`time='none'`\n      The labels are not about the future, so every row may be read."
_LATER_EDGES = (
    f"{{}} holds dates, and `edges` are dated later, in {{}} of {{}}. {_FALSE} "
    "With `gpu-embed graph` or read_graph, do one of these:\n"
    "  Give that file and the target each as a `table`, tie them with `join`, and name their dates with `time`.\n"
    f"      Each row is described by what was known at its own date.\n  Add {_NO_TIME}"
)
EdgeCheck = Callable[[EdgeRows], None]
Dates = Mapping[str, np.ndarray]  # by column: the days of a table's rows


class Joined(NamedTuple):
    """Tables as they were read."""

    schema: Schema
    sheets: Mapping[str, Sheet]
    nodes: Mapping[str, Coded]  # for a table with a key, the node of each row
    ends: Mapping[Join, Coded]  # and for a join, the node that each row names, or -1


class _Reached(NamedTuple):
    kind: str | None  # None if it may be any
    nodes: Coded
    days: np.ndarray  # on which each of them is first read


def likely_time(dates: Dates) -> str | None:
    """The column that most likely says when a row became known: the fullest and earliest, but no day of birth."""
    ranks = {name: (np.isnan(days).mean() > 0.02, np.nanmedian(days)) for name, days in dates.items()}
    return min((name for name in ranks if not _BIRTH.search(name)), key=ranks.__getitem__, default=None)


def refuse_later_rows(tables: Joined, times: Mapping[str, np.ndarray], as_of: float | None, labelled: bool) -> None:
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
        if labelled:
            _refuse_after_parents(tables, dates)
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


def _readings(own: str, later: Sequence[str], linked: Sequence[str], first: float | None, heir: str = "") -> str:
    """`heir` is the target if it takes the date `own` from a parent. Without `first`, no one date can stand for it."""
    times, birth = " ".join(f"`time='{each}'`" for each in linked), _BIRTH.search(own.partition(".")[2])
    each_its_own = (
        f"  `time='{own}'`{times and ' '}{times}\n"
        "      Each row is described by what was known at its own date. If its label tells what happened in the next\n"
        "      30 days, say, also add `horizon='30d'`.\n"
    )
    one_for_all = first is not None and (
        f"  {times} `as_of='{'YYYY-MM-DD' if birth else date_text(np.floor(first))}'`\n"
        "      All rows are described as of one date. Put in the day on which the labels' period began.\n"
    )
    whose = f" for the rows of {heir}" if heir else ""
    return (
        f"{own} holds dates{whose}, and linked rows are dated later, in {', '.join(later)}. {_FALSE} "
        f"Add one of these to the same command:\n{'' if birth else each_its_own}{one_for_all or ''}  {_NO_TIME}"
    )


def _refuse_after_parents(tables: Joined, dates: Callable[[str], Dates]) -> None:
    """The date of a row that the target names may be the target's own, as a race's is a result's.

    It is probably not if the target has its own, or if it is shared and older than all linked rows, as the day on which
    a customer's agent was hired is. Those only draw a warning.
    """
    target = tables.schema.target
    for own, days in _parents_dates(tables, target, dates).items():
        reached = _earliest(tables, days, skipped=time_columns(tables.schema), parents=False)
        later, linked, alike = dict[str, np.ndarray](), [], False
        for name, first in reached.items():
            if found := _later(name, dates(name), first):
                later[found] = dates(name)[found.removeprefix(f"{name}.")]
            if column := likely_time(dates(name)) or (found and found.removeprefix(f"{name}.")):
                linked.append(f"{name}.{column}")
            elif (taken := _parents_dates(tables, name, dates).get(own)) is not None and (taken > first).any():
                later[f"{name} (by {own})"], alike = taken, True
        if not later:
            continue
        known = days[~np.isnan(days)]
        shared = 2 * len(tables.sheets[tables.schema.owner(own)[0]]) <= len(known)
        if not likely_time(dates(target)) and not (
            shared and all(np.nanmin(each) > known.max() for each in later.values())
        ):
            raise InputError(_readings(own, [*later], linked, None if alike else known.min(), heir=target))
        warn(
            f"If {own} is when the rows of {target} were known, the model reads their future in {', '.join(later)}. "
            "Name each with `time`, or say `time='none'`."
        )


def _parents_dates(
    tables: Joined, name: str, dates: Callable[[str], Dates], below: Collection[str] = ()
) -> dict[str, np.ndarray]:
    """By NAME.COLUMN: the days that a table's rows could take from the nearest dated rows that they name."""
    found: dict[str, np.ndarray] = {}
    for join, end in tables.ends.items():
        if join.table != name or join.other in (name, *below, *time_columns(tables.schema)):
            continue
        if column := likely_time(dates(join.other)):
            theirs = {f"{join.other}.{column}": dates(join.other)[column]}
        else:
            theirs = _parents_dates(tables, join.other, dates, (name, *below))
        for column, each in theirs.items():
            days = np.full(len(end.ids) + 1, np.nan)  # the last is for -1
            days[tables.nodes[join.other].rows_in(end.ids)] = each
            found[column] = np.fmax(days[end.codes], found.get(column, np.nan))
    return found


def check_of_table(rows: Rows, options: ReadOptions) -> EdgeCheck:
    """The refusal of `edges` that are dated after the rows of one table."""
    own = _sheet_dates(rows.sheet, options, [rows.key])
    starts = {column: [_Reached(CENTER, rows.nodes, days)] for column, days in own.items()}
    return partial(_refuse_later_edges, starts, [])


def check_of_tables(tables: Joined, labelled: bool) -> EdgeCheck | None:
    """The same for related tables, where the edges may lead to any table that has a key."""
    if NONE in tables.schema.options.time:
        return None
    target, dates = tables.schema.target, cache(lambda name: _dates(tables, name))
    own = {f"{target}.{column}": days for column, days in dates(target).items()}
    starts = {}
    for column, days in (own or (_parents_dates(tables, target, dates) if labelled else {})).items():
        reached = {target: days} | _earliest(tables, days, skipped=time_columns(tables.schema))
        starts[column] = [_Reached(name, each, reached[name]) for name, each in tables.nodes.items() if name in reached]
    return partial(_refuse_later_edges, starts, [])


def _refuse_later_edges(starts: Mapping[str, Sequence[_Reached]], files: list[EdgeRows], new: EdgeRows) -> None:
    """`starts` has the tables' rows for each date of the target. The `files` so far may lead to each other's nodes."""
    files.append(new)
    for own, reached in starts.items():
        left = [*files]
        while reached:
            firsts, left, reached = [(each, _first_read(each, reached)) for each in left], [], []
            for file, first in firsts:
                if np.isinf(first).all():
                    left.append(file)
                    continue
                sheet = file.sheet
                if later := _later(
                    sheet.name, _sheet_dates(sheet, ReadOptions(), map(sheet.heading, file.ends)), first
                ):
                    raise InputError(_LATER_EDGES.format(own, later.removeprefix(f"{sheet.name}."), sheet.name))
                reached += [_Reached(kind, sheet.coded(place), first) for place, kind in file.ends.items()]


def _first_read(file: EdgeRows, reached: Sequence[_Reached]) -> np.ndarray:
    """(edges,): the earliest day on which one of each edge's ends is read, or inf."""
    found = np.full(len(file.sheet), np.inf)
    for (kind, nodes, days), (place, end) in product(reached, file.ends.items()):
        if kind == end or None in (kind, end):
            first = np.full(len(nodes.ids) + 1, np.inf)  # the last is for -1
            np.fmin.at(first, nodes.codes, days)
            found = np.minimum(found, first[file.sheet.coded(place).rows_in(nodes.ids)])
    return found


def _dates(tables: Joined, name: str) -> dict[str, np.ndarray]:
    joined = (join.column for join in tables.ends if join.table == name)
    return _sheet_dates(tables.sheets[name], tables.schema.options_of(name), joined)


def _sheet_dates(sheet: Sheet, options: ReadOptions, ids: Iterable[str]) -> dict[str, np.ndarray]:
    """Every column of dates, with a role or without, but the label's and those that hold `ids`."""
    forms = {place: role.form for role in parse_roles(sheet, options) if role.kind == "date" for place in role.places}
    taken, found = [options.label, *ids], {}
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
