"""Times in a log's own unit: days since 1970 where its column held dates, and else whatever it counted."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from gpu_embed.data.interactions import Interactions
from gpu_embed.data.numbers import CellError
from gpu_embed.errors import InputError
from gpu_embed.readers.sheets.dates import SERIAL_1970, parse_dates, shown
from gpu_embed.readers.sheets.sheet import Sheet

_DAYS = 1, 86_400, 86_400e3, 86_400e6, 86_400e9  # a day in days, seconds, milliseconds and so on
_LIKELY_DAYS = 5000, 50_000  # 1983 to 2106


def read_times(sheet: Sheet, place: int, form: str, usual: str) -> tuple[np.ndarray, str]:
    """A column's times, and the form of its dates if it holds any. `form` and `usual` are as for `parse_dates`."""
    numeric = not form and sheet.mostly_numbers(place)
    times, form = (sheet.numbers(place), "") if numeric else sheet.dates(place, form, usual)
    if not (known := np.isfinite(times)).all():
        raise InputError(f"{sheet.where(int(known.argmin()))}: expected a time in {sheet.heading(place)}, found none.")
    return times, form


def time_within(log: Interactions, given: Any) -> float:
    """A date or a number as a time of the log, with events before it and from it on."""
    if (times := log.event_times) is None:
        raise InputError("`cut` needs the events' times. Name their column with `time` when the log is read.")
    text, readings = str(given).strip(), list[float]()
    with suppress(ValueError):
        readings.append(float(text))
    with suppress(CellError):
        [day], _ = parse_dates(pa.array([text], pa.large_string()), usual=log.reading.get("dates", ""))
        if np.isfinite(day):
            readings += [
                day,
                *[day + SERIAL_1970] * (not log.reading.get("dates")),
                *(round(day * 86_400) * (each / 86_400) for each in _DAYS[1:]),
                float(shown(day)[:10].replace("-", "")),
            ]
    if not readings:
        raise InputError(f"`cut` takes a date such as 2024-12-31, or a number like the log's times, not {text!r}.")
    first, last = times.min(), times.max()
    if not (inside := [each for each in readings if first < each <= last]):
        span = f"{time_text(log, first)} to {time_text(log, last)}"
        raise InputError(f"`cut` {text} leaves no event on one side. The log runs from {span}.")
    return float(inside[0])


def time_text(log: Interactions, time: float) -> str:
    day = 1 if log.reading.get("dates") else _day(time, _DAYS[1:])
    return shown(time / day) if day else f"{time:.15g}"


def in_unit_of(log: Interactions, events: Interactions) -> np.ndarray:
    """The times of further events. They may be dates where the log has Unix times, or the reverse."""
    times = events.event_times
    assert times is not None and log.event_times is not None
    latest = (log, log.event_times.max(initial=0)), (events, times.max())
    own, theirs = (1 if each.reading.get("dates") else _day(time) for each, time in latest)
    # A spreadsheet's serial numbers look like our days, but are counted from 70 years earlier.
    serial = own and theirs and len(log.event_times) and abs(latest[0][1] / own - latest[1][1] / theirs) > 50 * 365
    if (serial or bool(own) != bool(theirs)) and (log.reading.get("dates") or events.reading.get("dates")):
        old, new = (time_text(*each) for each in latest)
        raise InputError(f"The log has times such as {old}, and {events.name} has {new}. Write them alike.")
    if not own or not theirs or own == theirs:
        return times
    return np.round(times * (86_400 / theirs), 3) / 86_400 if own == 1 else np.round(times * (own / theirs))


def _day(time: float, days: Sequence[float] = _DAYS) -> float:
    """The length of a day, in the unit by which a time is a likely date. Or else 0."""
    return next((day for day in days if _LIKELY_DAYS[0] < time / day < _LIKELY_DAYS[1]), 0)
