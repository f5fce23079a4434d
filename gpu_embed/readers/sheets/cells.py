"""From the cells of a column to the items that they hold: values, list entries, words and bins."""

import ast
import csv
import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_embed.data.ids import Ids
from gpu_embed.data.spelling import folded, spelled_column
from gpu_embed.readers.assembly import Coded, encode
from gpu_embed.readers.sheets.sheet import Sheet, as_text, is_list

WORD_BREAK = r"[^\pL\pN\pM]+"
# A quoted text or a number, and the white space that alone parts it from the next one, as NumPy writes arrays.
_ENTRY = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\w.+-]+)(\s+(?=['"\w+-]))?""")
_NO_ENTRY = "null", "NULL", "nan", "NaN"


class Items(NamedTuple):
    """Row `rows[i]` of a sheet holds item i of `values`."""

    rows: np.ndarray
    values: Coded

    def without(self, texts: tuple[str, ...]) -> "Items":
        ids, codes = self.values
        wanted = Ids(["", *texts]).rows(ids) < 0
        kept = wanted[codes]
        return Items(self.rows[kept], Coded(ids[wanted], (np.cumsum(wanted, dtype=np.int32) - 1)[codes[kept]]))


def values(sheet: Sheet, place: int, separator: str = "") -> Items:
    """Each cell's value, or with `separator` its entries. Blanks and the `missing` values give none."""
    column = sheet.columns[place]
    if not is_list(column.type):
        column = sheet.texts(place)
        if separator:
            column = _written_lists(column, separator, sheet.options.missing) or pc.split_pattern(column, separator)
    rows = np.arange(len(sheet))
    if is_list(column.type):
        rows, column = _flatten(column, sheet.name)
    return Items(rows, encode(column, spelled_column)).without(sheet.options.missing)


def _written_lists(texts: pa.ChunkedArray, separator: str, missing: tuple[str, ...]) -> pa.ChunkedArray | None:
    """The lists of a column that a program wrote, such as ['a', 'b'], ['a' 'b'] or {a,b}; None for any other column."""
    texts = pc.if_else(pc.is_in(texts, pa.array([*missing, *_NO_ENTRY], texts.type)), "", texts)
    if not pc.all(pc.match_substring_regex(texts, r"(?s)^\s*(\[.*\]|\(.*\)|\{.*\}|set\(\))?\s*$")).as_py():
        return None
    # Brackets around bare words make a list only where commas, and not the separator, part some of them.
    commas, others = (pc.any(pc.match_substring(texts, sign)).as_py() for sign in (",", separator))
    try:
        lists = [_written_list(text.strip(), commas and (separator == "," or not others)) for text in texts.to_pylist()]
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, csv.Error):
        return None
    return pa.chunked_array([pa.array(lists, pa.list_(pa.string()))])


def _written_list(text: str, bare: bool) -> list[str]:
    def literal(entry: re.Match[str]) -> str:
        word = "None" if entry[1] in _NO_ENTRY else re.sub(r"^np\.\w+$", "", entry[1])  # NumPy 2 writes np.str_('a')
        return word + "," * bool(entry[2])  # without commas, Python would join 'a' 'b' into one text

    try:
        cell = ast.literal_eval(_ENTRY.sub(literal, text) or "[]") or []
    except (ValueError, SyntaxError):
        if not bare or text[0] == "(" or re.search(r"[][{}]", text[1:-1]):
            raise
        # PostgreSQL and DuckDB quote an entry only where they must.
        quote = '"' if text[0] == "{" else "'"
        entries = next(csv.reader([text[1:-1]], quotechar=quote, escapechar="\\", skipinitialspace=True))
        cell = [each for each in entries if each not in _NO_ENTRY]
    if not isinstance(cell, list | tuple | set):
        raise TypeError(type(cell))
    return [str(item) for item in cell if item is not None]


def _flatten(lists: pa.ChunkedArray, name: str) -> tuple[np.ndarray, pa.ChunkedArray]:
    lengths = pc.fill_null(pc.list_value_length(lists), 0).to_numpy()
    return np.repeat(np.arange(len(lists)), lengths), as_text(pc.list_flatten(lists), name)


def words(cells: Items, word_break: str) -> Items:
    """The lower-case words of texts. Chinese has no spaces, so each of its characters is a word."""
    texts = folded(cells.values.ids.array)
    spaced = pc.replace_substring_regex(texts, r"(\p{Han})", r" \1 ")
    split = pc.split_pattern_regex(spaced, word_break).take(cells.values.codes)
    owners, tokens = _flatten(pa.chunked_array([split]), "text")
    return Items(cells.rows[owners], encode(tokens)).without(())


def bin_edges(numbers: np.ndarray, bins: int) -> list[float]:
    """Where each bin but the first begins. The bins hold equal counts; a few distinct values get one each."""
    finite = numbers[np.isfinite(numbers)]
    distinct = np.unique(finite)
    if len(distinct) <= bins:
        return distinct[1:].tolist()
    cuts = np.unique(np.quantile(finite, np.arange(1, bins) / bins, method="higher"))
    return np.unique(np.maximum(cuts, distinct[1])).tolist()  # a very common lowest value gets its own bin


def binned(numbers: np.ndarray, edges: list[float], show: Callable[[float], str]) -> Items:
    shown = [*map(show, edges)]
    inner = [f"{low} to {high}" for low, high in pairwise(shown)]
    places = np.where(np.isnan(numbers), np.nan, np.searchsorted(edges, numbers, side="right"))
    return chosen(places, [f"under {shown[0]}", *inner, f"from {shown[-1]}"] if edges else ["any"])


def chosen(places: np.ndarray, names: list[str]) -> Items:
    """Each row holds the name at its place, or none for NaN."""
    (ids, codes), rows = encode(pa.array(names)), np.flatnonzero(~np.isnan(places))
    return Items(rows, Coded(ids, codes[places[rows].astype(np.int64)]))
