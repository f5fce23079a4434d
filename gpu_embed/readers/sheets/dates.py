"""Dates as people write them, as days since 1970."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpu_embed.data.numbers import CellError, DoubtfulCellError, is_blank
from gpu_embed.readers.names import is_id_name

_DAY = 86_400  # seconds
DATE_NAME = "(?i)date|time|_at$"
_CODE_NAME = r"(?i)(no|nr|num|number|code|phone|mobile|account|ref)\W*$"
_SERIAL_NAME = "(?i)(?<!i)date|timestamp|_(at|on)$|^day$"  # not a candidate's pay, nor a lap's time
SERIAL_1970 = 25_569  # a spreadsheet counts days from 1900
# As 20241231, or as Unix seconds or milliseconds from 2004 to 2033.
_RECENT = r"^((19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])|1[1-9]\d{8}(\d{3})?(\.\d*)?)$"
_ISO, _UNIX, _SERIAL = "ISO8601", "unix", "serial"
# pandas guesses only 30 of these 100 formats: none with a year of two digits, and none with PM.
_DAYS = [
    f"{start}{year}"
    for start in ("%d/%m/", "%m/%d/", "%d.%m.", "%d-%m-", "%m-%d-", "%d-%b-", "%d %b ", "%d %B ", "%b %d, ", "%B %d, ")
    for year in ("%Y", "%y")
]
_TIMES = "", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"
# Not the calendar module's names, which follow the locale.
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


def parse_dates(texts: pa.Array, form: str = "", usual: str = "") -> tuple[np.ndarray, str]:
    """float64 days, NaN for blanks, and the one format that they are written in.

    `form` prescribes the format. `usual` only settles a doubt between day and month.
    """
    days, filled = np.full(len(texts), np.nan), np.flatnonzero(~is_blank(texts))
    if not len(filled):
        return days, form or usual
    cells = texts.take(filled).to_pandas()
    readings = {each: _read(cells, each) for each in ([form] if form else _forms(cells.iloc[-1], cells.iloc[0]))}
    best = min(readings, key=lambda each: (np.isnan(readings[each]).sum(), each != usual))
    if np.isnan(readings[best]).any():
        place = int(np.argmax(np.isnan(readings[best])))
        example = "such as 2024-12-31" if best in (_ISO, _UNIX, _SERIAL) else f"written as {best}"
        raise CellError(filled[place], f"expected a date {example}, found {cells.iloc[place][:60]!r}")
    for other, values in readings.items():
        if best != usual and not np.isnan(values).any() and (differ := values != readings[best]).any():
            place = int(np.argmax(differ))
            problem = f"{cells.iloc[place]!r} may be day first or month first; end its role with :{best} or :{other}"
            raise DoubtfulCellError(filled[place], problem, best)
    days[filled] = readings[best]
    return days, best


def look_like_dates(name: str, texts: pa.Array) -> bool:
    """By their shape. Plain digits need a column's name that speaks of time, or must all be recent dates."""
    shape = r"^\d{8,13}$|" * bool(re.search(DATE_NAME, name)) + r"^\d{4}-\d\d$|\w+([-/.]|,? )\w+([-/.]|,? )\d\d"
    recent = _RECENT + r"|^([34]\d|5[0-4])\d{3}([.,]\d*)?$" * bool(re.search(_SERIAL_NAME, name))
    shapes = {shape: 0.5} | ({} if is_id_name(name) or re.search(_CODE_NAME, name) else {recent: 0.98})
    return len(texts) > 0 and any(
        pc.mean(pc.match_substring_regex(texts, each)).as_py() >= share for each, share in shapes.items()
    )


def readable_dates(texts: pa.Array) -> np.ndarray:
    """Like `parse_dates` for a column that nobody has vouched for: a cell that is no date is NaN."""
    cells = texts.to_pandas()
    forms = _forms(*cells.iloc[np.linspace(0, len(cells) - 1, 5).astype(int)])
    return min((_read(cells, form) for form in dict.fromkeys(forms)), key=lambda days: np.isnan(days).sum())


def _forms(*samples: str) -> list[str]:
    found = [_ISO, _UNIX, _SERIAL]
    others = (each for each in samples if not re.match(r"\d{4}", each))  # each try compiles a pattern
    for sample, day, time in product(others, _DAYS, _TIMES):
        with suppress(ValueError):
            datetime.strptime(sample, day + time)
            found.append(day + time)
    return found


def _read(cells: pd.Series, form: str) -> np.ndarray:
    if form == _UNIX:  # seconds, or milliseconds, from 1973 on
        numbers = pd.to_numeric(cells.where(cells.str.fullmatch(r"(\d{9,10}|\d{12,13})(\.\d*)?"))).to_numpy(float)
        return np.where(numbers < 1e11, numbers, numbers / 1000) / _DAY
    if form == _SERIAL:  # from 1927 on, and to the second, since spreadsheets round the fraction
        serials = cells.where(cells.str.fullmatch(r"[1-6]\d{4}([.,]\d*)?"), "nan").str.replace(",", ".")
        return np.round((serials.to_numpy(float) - SERIAL_1970) * _DAY) / _DAY
    try:  # pandas would read "now" as the time of the run
        times = pd.to_datetime(cells.where(cells.str.contains(r"\d")), format=form, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise CellError(0, f"{form} is no format of dates, such as %d/%m/%Y is") from error
    return (times.dt.tz_localize(None).to_numpy("datetime64[ms]") - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def shown(days: float) -> str:
    return str(np.datetime64(round(days * _DAY), "s")).removesuffix("T00:00:00")


def cycles(days: np.ndarray) -> dict[str, tuple[np.ndarray, list[str]]]:
    """Each date's month and weekday, counted from 0 and NaN for blanks, with their names."""
    whole = np.floor(np.nan_to_num(days)).astype(np.int64)
    month = whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12
    blank = np.where(np.isnan(days), np.nan, 0)
    return {"month": (month + blank, _MONTHS), "weekday": ((whole + 3) % 7 + blank, _WEEKDAYS)}
