"""Reading rows that come after a log, in the way that the log was read."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpu_embed.data.edits import NewData
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import reader
from gpu_embed.data.interactions import ITEM, LOG, USER, Interactions, as_events, weights_of
from gpu_embed.data.networks import StarNetwork
from gpu_embed.errors import InputError
from gpu_embed.readers.edges.opening import own_layout
from gpu_embed.readers.interactions import from_rows
from gpu_embed.readers.log_options import LogOptions
from gpu_embed.readers.log_times import in_unit_of
from gpu_embed.readers.names import is_kind, is_person, is_time_name
from gpu_embed.readers.sheets.sheet import Sheet
from gpu_embed.readers.sheets.sources import read_sheet


def holds_events(source: Any, log: Interactions, options: dict[str, Any]) -> bool:
    """Whether new rows are events, and not a table of items: they name users, or have no header, as a table must."""
    if isinstance(source, Interactions | StarNetwork) or source is None or options.get("user"):
        return isinstance(source, Interactions) or bool(options.get("user"))
    names = [] if (sheet := _sheet(source, log, options)) is None else sheet.names
    if sheet is not None and len(names) > 1 and not any(names) and log.attributes and "bins" not in (log.recipe or {}):
        # This run's items came as edges to their attributes, which need no header either.
        users, items = (Ids(sheet.texts(place)) for place in (0, 1))
        return bool((log.users.rows(users) >= 0).any() or (log.items.rows(items) >= 0).any())
    if not any(names) or log.reading.get("names", {}).get(USER) in names:
        return True
    people = [name for name in names if is_person(name) and name not in log.attributes]
    return bool(people) and sum(map(is_kind, names)) > 1 and not log.attributes.keys() & set(names)


@reader
def read_events(source: Any, log: Interactions, **options: Any) -> NewData:
    """Where there are times, an event that equals a stored one is that one, sent again, and counts once."""
    events = source if isinstance(source, Interactions) else _read_like(source, log, options)
    rows, timed = events.rows, log.times is not None
    if not len(rows):
        raise InputError(f"{events.name} holds no event.")
    if timed and rows.times is None:
        raise InputError(f"The log has times, so {events.name or 'the new events'} needs them too.")
    users, items = log.users.respelt(events.users), log.items.respelt(events.items)
    weights = weights_of(rows)
    if "weight" in log.reading.get("names", ()) and "weight" not in events.reading.get("names", ["weight"]):
        weights = np.full(len(rows), np.nan)
    rows = as_events(
        rows.joins[USER].nodes, rows.joins[ITEM].nodes, weights, in_unit_of(log, events) if timed else None
    )
    graph = Graph({USER: users, ITEM: items}, (), target=ITEM, name=events.name, records={LOG: rows})
    return NewData(graph, {USER: users} if timed else {}, inputs=events.inputs)


def _sheet(source: Any, log: Interactions, options: dict[str, Any]) -> Sheet | None:
    """None for a source that is no sheet of rows and columns."""
    reading = LogOptions.create(**{name: options[name] for name in options.keys() & LogOptions.defaults().keys()})
    source = pd.DataFrame(source) if isinstance(source, list | tuple) else source
    if own_layout(source, reading):
        return None
    known = {*log.reading.get("names", {}).values(), (log.recipe or {}).get("options", {}).get("id")} - {None}
    headed = read_sheet(source, reading, known)
    return headed if known & set(headed.names) else read_sheet(source, reading)


def _read_like(source: Any, log: Interactions, options: dict[str, Any]) -> Interactions:
    sheet, names, usual = _sheet(source, log, options), log.reading.get("names", {}), log.reading.get("usual", [])
    if sheet is not None and not any(sheet.names) and len(sheet.names) == len(usual):
        source = sheet = replace(sheet, names=usual)
    header = [] if sheet is None else sheet.names
    found = {role: name for role, name in names.items() if name in header}
    if log.times is not None and "time" not in found | options:
        found["time"] = next(filter(is_time_name, header), None if any(header) else "time")
        if not found["time"]:
            raise InputError(f"The log has times, so new events need the column {names.get('time', 'time')} too.")
    return from_rows(source, LogOptions.create(**found | options), log.reading.get("dates", ""))
