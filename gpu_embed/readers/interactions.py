"""Reading a log of who had what, and a table about its items."""

import re
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial, reduce
from typing import Any, Unpack

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse

from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import reader
from gpu_embed.data.interactions import ITEM, LOG, USER, Interactions, as_events
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.errors import InputError, notice, quietly
from gpu_embed.options import with_keywords
from gpu_embed.readers.assembly import Pairs
from gpu_embed.readers.datasets import catalogue
from gpu_embed.readers.edges.opening import EdgeFile, open_edges, own_layout
from gpu_embed.readers.formats.matrices import as_array, as_matrix, is_matrix
from gpu_embed.readers.log_options import LogKeywords, LogOptions
from gpu_embed.readers.log_times import read_times
from gpu_embed.readers.names import describes, is_kind, is_person, meaning, name_key, stem, warn_of_lookalikes
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets.sheet import Sheet, check_values, key_names
from gpu_embed.readers.sheets.sources import read_sheet
from gpu_embed.readers.star import build_star
from gpu_embed.readers.text.delimited import UnevenRowsError
from gpu_embed.readers.text.files import source_name

_TOP_RATING, _FEWEST_LISTS = 10, 5
_OF_THE_LOG = "layout", "columns", "header", "comments", "separator"


@with_keywords(LogOptions)
@reader
def read_interactions(source: Any, items: Any = None, **options: Unpack[LogKeywords]) -> Interactions:
    """Return the `Interactions` in `source`: a file, a DataFrame, a list of (user, item), a matrix or a dataset.

    A pair that repeats gets the sum of its weights and the latest of its times. `items` is a table with a row for
    each item, whose columns have roles as in `read_star`. Its `id` is by default named like the log's item column.

    >>> log = ge.read_interactions([("Ed", "Up"), ("Ed", "Us"), ("Jo", "Up")])
    """
    reading, name = LogOptions.create(**options), source_name(source)
    if catalogue.is_named(source):
        return _dataset(name, items is not None or reading != LogOptions())
    if reading.label:
        raise InputError("A recommender learns from the pairs alone. Leave out `label`.")
    if items is None and (reading.has_roles or reading.title or reading.edges):
        raise InputError("Roles, `id`, `title` and `edges` describe a table of items. Give that table with `items`.")
    if is_matrix(source):
        source = _rows_or_matrix(source, name)
    named = reading.user or reading.item or reading.weight or reading.time
    if named and (isinstance(source, Interactions) or is_matrix(source)):
        raise InputError(f"{name} has no columns for `user`, `item`, `weight` or `time` to name.")
    if isinstance(source, Interactions):
        log = source
    elif is_matrix(source):
        log = _from_matrix(source, name)
    else:
        log = from_rows(source, reading)
    if not log.edge_count:
        why = "" if log.passed is None else " A weight of 0 or less shows no interest."
        raise InputError(f"{log.name} holds no pair of a user and an item.{why}")
    if log.passed is not None and not isinstance(source, Interactions):
        notice(
            f"{log.name}: {log.passed.nnz:,} pairs weigh 0 or less. They show no interest, and are never recommended."
        )
    return (
        log
        if items is None
        else _with_items(log, _item_table(items, reading, log.reading.get("names", {}).get("item")))
    )


def _rows_or_matrix(source: Any, name: str) -> Any:
    """Two columns or rows of ids are pairs, as they are for a graph. Two items would leave nothing to recommend."""
    array = as_array(source)
    if sparse.issparse(array) or array.ndim != 2 or not array.size:
        return array
    if array.dtype.kind in "OU":
        return pd.DataFrame(array)
    ids = array[:2].T if len(array) == 2 else array[:, :2]
    whole = array.dtype.kind in "iu" or (array.dtype.kind == "f" and not np.nan_to_num(ids % 1).any())
    if whole and array.shape[1] in (3, 4) and len(array) > 4 and np.nanmax(ids) > _TOP_RATING:
        raise InputError(
            f"{name} may hold rows of a user, an item and a rating, or be a matrix with {array.shape[1]} items. "
            "Give rows as a DataFrame with named columns, and a matrix as a sparse one."
        )
    if whole and min(array.shape) == 2 < max(array.shape) and np.nanmax(array) > 1:
        notice(f"{name}: read as {max(array.shape):,} pairs of a user and an item. Give a matrix as a sparse one.")
        return pd.DataFrame(array.T if len(array) == 2 else array, columns=["user", "item"])
    notice(f"{name}: read as a matrix of {len(array):,} users by {array.shape[1]:,} items. Give rows as a DataFrame.")
    return array


def _dataset(name: str, with_options: bool) -> Interactions:
    about = catalogue.DATASETS[name]
    if about.kind != "interactions":
        raise InputError(f"{name} is no log of who had what. `gpu-embed info` lists each dataset's kind.")
    if with_options:
        raise InputError(f"{name} is a ready log and takes no roles. `gpu-embed info` with `save_to` gives its files.")
    folder = catalogue.fetch(name)
    with quietly():
        log = read_interactions(
            folder / "ratings.csv", folder / "movies.csv", time="timestamp", title="title", list="genres"
        )
    notice(f"{name}: {about.credit}. Licence: {about.licence}.")
    return replace(log, name=name)


def _from_matrix(source: Any, name: str) -> Interactions:
    """A stored 0 is no entry, since people hide entries by setting them to 0."""
    matrix = sparse.csr_array(as_matrix(source, name, signed=True).astype(np.float64), copy=True)
    matrix.eliminate_zeros()
    return _assembled(Pairs.of(matrix, *map(Ids.numbered, matrix.shape)), None, name)


def from_rows(source: Any, reading: LogOptions, dates: str = "") -> Interactions:
    """`dates` is the form that they usually have, which settles a doubt between day and month."""
    name, source = source_name(source), pd.DataFrame(source) if isinstance(source, list | tuple) else source
    if isinstance(source, pd.DataFrame) and source.empty:
        raise InputError(f"{name} holds no pair of a user and an item.")
    clock, sign, form = (reading.time or "").partition(":%")
    named = {"source": reading.user, "target": reading.item, "weight": reading.weight, "time": clock}
    wanted = {role: column for role, column in named.items() if column}
    if wanted and reading.layout in ("auto", "xlsx", "jsonl") and not own_layout(source, reading):
        source = _headed(source, reading, [*wanted.values()])
    file = open_edges(source, reading, apart=True, choose=partial(_chosen, wanted))
    sheet, (user, item, _, weight, time, *_) = file.sheet, file.columns
    if len(known := {"source", "target"} & _chosen(wanted, sheet).keys()) == 1:
        _check_other_end(file, *((user, item, "item") if "source" in known else (item, user, "user")))
    if time is not None and not clock:
        notice(f"{sheet.name}: to learn from the order of the pairs, pass `time` {sheet.heading(time)}.")
    pairs = Pairs(sheet.ids(user)[0], sheet.ids(item)[0], _weights(sheet, weight))
    if len(pairs.first.ids) == len(sheet) >= _FEWEST_LISTS:
        _refuse_lists(pairs.second.ids, f"{sheet.name}: {sheet.heading(item)}")
    warn_of_lookalikes(pairs.first.ids, "users")
    warn_of_lookalikes(pairs.second.ids, "items")
    times, dates = read_times(sheet, time, sign[1:] + form, dates) if clock and time is not None else (None, "")
    places = {"user": user, "item": item, "weight": weight, "time": time if clock else None}
    names = {role: sheet.names[place] for role, place in places.items() if place is not None}
    recipe = {"names": names, "usual": sheet.names, "dates": dates}
    return replace(_assembled(pairs, times, sheet.name), recipe={LOG: recipe})


def _headed(source: Any, reading: LogOptions, wanted: list[str]) -> Any:
    """The sheet whose header has those names. Without one they may be the reader's own, such as time."""
    with suppress(UnevenRowsError):
        sheet = read_sheet(source, reading, [name for key in wanted for name in key_names(key)])
        sheet = reduce(Sheet.with_key, wanted, sheet)
        if not set(wanted) <= {"user", "item", "weight", "time"} or all(map(sheet.names.count, wanted)):
            return sheet
    return source


def _chosen(wanted: dict[str, str], sheet: Sheet) -> dict[str, int]:
    """The columns that the user named, and those named after people and things, in whichever order they stand."""
    given = {role: sheet.require(column) for role, column in wanted.items()}
    if len(set(given.values())) < len(given):
        raise InputError("`user`, `item`, `weight` and `time` must name different columns.")
    if not {"source", "target"} & given.keys() and {"source", "target"} <= {*map(name_key, sheet.names)}:
        return given
    kinds = [place for place, name in enumerate(sheet.names) if is_kind(name) and place not in given.values()]
    for place in sorted(kinds, key=lambda place: name_key(stem(sheet.names[place])) not in ("user", "item")):
        given.setdefault("source" if is_person(sheet.names[place]) else "target", place)
    if "source" not in given and "target" not in wanted and len(kinds) > 1:
        del given["target"]  # two kinds of thing, as in song,tag, go by position
    return given


def _check_other_end(file: EdgeFile, known: int, taken: int, role: str) -> None:
    """Where the names tell only one end, one of several columns is taken for the other only if the two come first."""
    sheet, name = file.sheet, file.sheet.names[taken]
    rivals = [
        each for place in sheet.unused(file.columns) if not describes(each := sheet.names[place], sheet.names[known])
    ]
    occasion = role == "item" and re.match("order|invoice|session|transaction|basket", name_key(name))
    if rivals and meaning(name) not in ("center", "attribute") and (occasion or known + taken > 1):
        columns = ", ".join([name, *rivals])[:200]
        raise InputError(f"{sheet.name}: cannot tell which of {columns} is the {role}. Name it with `{role}`.")


def _refuse_lists(items: Ids, column: str) -> None:
    """For a log with one row for each user."""
    if pc.mean(pc.match_substring_regex(items.array, "[|;,]")).as_py() > 0.5:
        raise InputError(
            f"{column} seems to list each user's items, as in {items[len(items) // 2][:60]!r}. "
            "Give a row for each pair of a user and an item, as pandas' `explode` makes."
        )


def _weights(sheet: Sheet, place: int | None) -> np.ndarray:
    if place is None:
        return np.ones(len(sheet))
    try:
        weights = sheet.numbers(place, sheet.options.missing)
        check_values(
            np.where(np.isnan(weights), 0, weights),
            lambda row: f"{sheet.where(row)}, {sheet.heading(place)}",
            signed=True,
        )
    except InputError as error:
        raise InputError(f"{error} To read the log without weights, write - for that column in `columns`.") from error
    return weights


def _assembled(pairs: Pairs, times: np.ndarray | None, name: str) -> Interactions:
    events = as_events(pairs.first.codes, pairs.second.codes, pairs.weights, times)
    graph = Graph({USER: pairs.first.ids, ITEM: pairs.second.ids}, (), name=name, records={LOG: events})
    return Interactions.from_graph(graph)


def _item_table(source: Any, reading: LogOptions, key: str | None) -> StarNetwork:
    if isinstance(source, StarNetwork):
        return source
    shared = {each.name: getattr(reading, each.name) for each in fields(ReadOptions) if each.name not in _OF_THE_LOG}
    key = None if key == "target" else key
    table = build_star(source, None, replace(ReadOptions(**shared), id=reading.id or key or "item"))[0]
    if not table.types and not table.titles:
        raise InputError(f"Give a column of {table.name} a role, such as `list` or `text`, or name its `title`.")
    return table


def _with_items(log: Interactions, table: StarNetwork) -> Interactions:
    items = log.items.extended(table.ids)
    rows = table.ids.rows(items)
    if not (described := rows[: len(log.items)] >= 0).any():
        raise InputError(f"{table.name} names none of the log's items, such as {log.items[0]!r}. Check `id`.")
    if not described.all():
        notice(f"{table.name} has no row for {(~described).sum():,} items, such as {items[int(rows.argmin())]!r}.")
    found = np.flatnonzero(rows >= 0)
    placing = sparse.csr_array((np.ones(len(found)), (found, rows[found])), (len(items), len(table.ids)))
    attributes = {
        kind: EdgeType(edges.ids, (placing @ edges.matrix).sorted_indices()) for kind, edges in table.types.items()
    }
    titles = (
        table.titles
        and Ids.chain(table.titles, items)[np.where(rows < 0, len(table.ids) + np.arange(len(items)), rows)]
    )
    matrix, passed = (
        None if each is None else sparse.csr_array((each.data, each.indices, each.indptr), (len(log.users), len(items)))
        for each in (log.matrix, log.passed)
    )
    recipe = (table.recipe or {}) | {LOG: log.reading}
    return replace(log, items=items, matrix=matrix, attributes=attributes, titles=titles, recipe=recipe, passed=passed)
