"""What each column of a table holds, and the role that suits it."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_embed.data.ids import Ids
from gpu_embed.data.numbers import DoubtfulCellError
from gpu_embed.errors import InputError, notice
from gpu_embed.readers.assembly import encode
from gpu_embed.readers.names import is_id_name, name_key
from gpu_embed.readers.sheets import cells
from gpu_embed.readers.sheets.dates import DATE_NAME, look_like_dates
from gpu_embed.readers.sheets.sheet import Sheet, is_list
from gpu_embed.readers.sheets.vectors import holds_vectors

UNIQUE = 0.9  # the share of distinct values above which a column links almost no rows
_MOST_WORDS = 3.5  # in the mean entry of a list; between the commas of a sentence stand more

Facts = dict[str, Any]


def is_title(name: str) -> bool:
    return name_key(name).endswith(("title", "name"))


def column_facts(sheet: Sheet) -> list[Facts]:
    return [facts_of(sheet, place) for place in range(len(sheet.columns))]


def facts_of(sheet: Sheet, place: int) -> Facts:
    kind = sheet.columns[place].type
    vectors = holds_vectors(sheet, place, fractions=True)
    if vectors or (pa.types.is_nested(kind) and not (is_list(kind) and not pa.types.is_nested(kind.value_type))):
        shown = {
            "column": sheet.heading(place),
            "role": "features" if vectors else "unused",
            "blanks": 0,
            "distinct": 0,
        }
        return shown | {"example": "[...]", "place": place, "filled": 0, "form": "", "values": encode(pa.array([]))}
    plain = _is_plain_numbers(sheet, place)  # a wide table has thousands of these, and they need few checks
    rows, coded = (np.arange(len(sheet)), encode(sheet.texts(place))) if plain else cells.values(sheet, place)
    values, filled, name, form = coded.ids, len(np.unique(rows)), sheet.heading(place), ""
    distinct = len(values) > UNIQUE * filled  # as a category, such a column would link no rows
    if len(values) < 2 or (place == 0 and sheet.indexed):
        role = "unused"
    elif plain:
        role = "number"
    elif (written := _date_form(sheet, place, values)) is not None:
        role, form = "date", written
    elif found := _list_entries(sheet, place, filled):
        role, (form, values) = "list", found
    elif (sheet.mostly_numbers(place) or _has_units(values)) and not is_id_name(name) and _parses(sheet, place):
        role = "number"
    elif len(values) > filled / 2 and _spaces(values) >= (0.25 if is_title(name) and distinct else 1.5):
        role = "text"
    else:
        role = "unused" if distinct else "category"
    example = " ".join(values[len(values) // 2].split())[:40] if len(values) else ""
    shown = {"column": name, "role": role, "blanks": len(sheet) - filled, "distinct": len(values), "example": example}
    return shown | {"place": place, "filled": filled, "form": form, "values": coded}


def _is_plain_numbers(sheet: Sheet, place: int) -> bool:
    name = sheet.heading(place)
    if sheet.options.missing or is_list(sheet.columns[place].type) or is_id_name(name) or re.search(DATE_NAME, name):
        return False
    try:
        return bool(np.isfinite(sheet.texts(place).cast(pa.float64())).all())
    except pa.ArrowInvalid:
        return False


def _has_units(values: Ids) -> bool:
    """Such as 74 bhp, or 1:02:03. Without a space, 12A is as likely a code."""
    return (
        pc.mean(pc.match_substring_regex(values.array, r"^-?[\d.,]*\d( \D|:\d\d|[a-z]{2}|h \d)|^PT?\d")).as_py() > 0.5
    )


def _spaces(values: Ids) -> float:
    return pc.mean(pc.count_substring(values.array, " ")).as_py()


def _parses(sheet: Sheet, place: int) -> bool:
    """A postal code is mostly numbers too. One that may be a fraction or thousands is a number, once `decimal` says."""
    try:
        sheet.numbers(place, sheet.options.missing)
    except InputError as error:
        return isinstance(error.__cause__, DoubtfulCellError)
    return True


def _date_form(sheet: Sheet, place: int, values: Ids) -> str | None:
    """What the column's role must say of its format, which is mostly nothing. None if it does not hold dates."""
    if is_list(sheet.columns[place].type) or not re.search(r"\d\d", values[len(values) - 1]):
        return None
    if not look_like_dates(sheet.heading(place), values.array):
        return None
    try:
        sheet.dates(place)
    except InputError as error:
        if not isinstance(doubt := error.__cause__, DoubtfulCellError):
            return None
        notice(f"{error} The suggestion takes the first.")
        return doubt.form
    return ""


def _list_entries(sheet: Sheet, place: int, filled: int) -> tuple[str, Ids] | None:
    """The sign that splits a column of lists, if it is not the usual one, and their entries."""
    entries = cells.values(sheet, place, sheet.options.list_separator)
    if is_list(sheet.columns[place].type) or len(entries.rows) > 1.1 * filled:
        return "", entries.values.ids
    if (sheet.mostly_numbers(place) or _has_units(entries.values.ids)) and _parses(sheet, place):
        return None
    for sign in ";,":  # sentences have these too, but their parts are long and do not come again
        rows, (ids, _) = cells.values(sheet, place, sign)
        repeat = len(rows) > 1.1 * filled and len(ids) <= 0.75 * len(rows)
        if repeat and _spaces(ids) + 1 <= _MOST_WORDS:
            return sign, ids
    return None
