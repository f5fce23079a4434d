"""Reading a log of who had what, and a table about its items."""

from contextlib import suppress
from dataclasses import fields, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy import sparse

from gpu_embed.data.ids import Ids
from gpu_embed.data.interactions import Interactions
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.errors import InputError, notice, quietly
from gpu_embed.options import with_keywords
from gpu_embed.readers import datasets
from gpu_embed.readers.assembly import Pairs
from gpu_embed.readers.delimited import UnevenRowsError
from gpu_embed.readers.edge_files import open_edges
from gpu_embed.readers.edge_lists import read_weights
from gpu_embed.readers.files import source_name
from gpu_embed.readers.log_options import LogKeywords, LogOptions
from gpu_embed.readers.matrices import is_matrix, matrix_pairs
from gpu_embed.readers.names import is_kind, is_person, weight_place
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheet import LARGEST, Sheet
from gpu_embed.readers.sources import open_sheet
from gpu_embed.readers.star import build_star

_OF_THE_LOG = "layout", "columns", "header", "comments", "separator"


@with_keywords(LogOptions)
def read_interactions(source: Any, items: Any = None, **options: Unpack[LogKeywords]) -> Interactions:
    """Read pairs of a user and an item from a file, a DataFrame, a list of pairs, a matrix or a named dataset.

    A pair that repeats gets the sum of its weights and the latest of its times. `items` is a table with a row for
    each item, whose columns have roles as in `read_star`. Its `id` is by default named like the log's item column.
    """
    reading, name = LogOptions.create(**options), source_name(source)
    if datasets.is_named(source):
        return _dataset(name, items is not None or reading != LogOptions())
    if reading.label:
        raise InputError("A recommender learns from the pairs alone. Leave out `label`.")
    if items is None and (reading.has_roles or reading.title or reading.edges):
        raise InputError("Roles, `id`, `title` and `edges` describe a table of items. Give that table with `items`.")
    named = reading.user or reading.item or reading.weight or reading.time
    if named and (isinstance(source, Interactions) or is_matrix(source)):
        raise InputError(f"{name} has no columns for `user`, `item`, `weight` or `time` to name.")
    if isinstance(source, Interactions):
        log, key = source, None
    elif is_matrix(source):
        log, key = _assembled(matrix_pairs(source), None, name), None
    else:
        log, key = _from_rows(source, reading)
    if not log.edge_count:
        raise InputError(f"{log.name} holds no pair of a user and an item.")
    return log if items is None else _with_items(log, _item_table(items, reading, key))


def _dataset(name: str, with_options: bool) -> Interactions:
    about = datasets.DATASETS[name]
    if about.kind != "interactions":
        raise InputError(f"{name} is no log of who had what. `gpu-embed info` lists each dataset's kind.")
    if with_options:
        raise InputError(f"{name} is a ready log and takes no roles. `gpu-embed info` with `save_to` gives its files.")
    folder = datasets.fetch(name)
    with quietly():
        log = read_interactions(
            folder / "ratings.csv", folder / "movies.csv", time="timestamp", title="title", list="genres"
        )
    notice(f"{name}: {about.credit}. Licence: {about.licence}.")
    return replace(log, name=name)


def _from_rows(source: Any, reading: LogOptions) -> tuple[Interactions, str | None]:
    """The log, and the name of its item column."""
    name, source = source_name(source), pd.DataFrame(source) if isinstance(source, list | tuple) else source
    if isinstance(source, pd.DataFrame) and source.empty:
        raise InputError(f"{name} holds no pair of a user and an item.")
    wanted = reading.user, reading.item, reading.weight, reading.time
    sheet = _open(source, reading, [*filter(None, wanted)])
    user, item, weight, time = _columns(sheet, [each and sheet.require(each) for each in wanted])
    key = None if sheet.names[item] == "target" else sheet.names[item]
    pairs = Pairs(sheet.ids(user)[0], sheet.ids(item)[0], read_weights(sheet, weight))
    return _assembled(pairs, None if time is None else _times(sheet, time), sheet.name), key


def _open(source: Any, reading: LogOptions, wanted: list[str]) -> Sheet:
    """Columns without a header get an edge list's names for them: source, target, weight and time."""
    if reading.layout == "auto":
        with suppress(UnevenRowsError):  # the edge lists' reader knows what such a file may be
            source = open_sheet(source, reading, wanted).without_index(2)
            if any(source.names):
                return source
    return open_edges(source, reading, apart=True, quiet=True).sheet


def _columns(sheet: Sheet, given: list[Any]) -> tuple[int, int, int | None, int | None]:
    """Those that were not given go by their names, and else by position."""
    user, item, weight, time = given
    if len(taken := [place for place in given if place is not None]) > len(set(taken)):
        raise InputError("`user`, `item`, `weight` and `time` must name different columns.")
    free = [place for place in range(len(sheet.columns)) if place not in taken]

    def claim(place: int | None, fitting: list[Any]) -> int | None:
        found = next((each for each in fitting if each in free), None) if place is None else None
        return place if found is None else free.pop(free.index(found))

    user = claim(user, [*(place for place in free if is_person(sheet.names[place])), sheet.meaning("center")])
    item = claim(item, [*(place for place in free if is_kind(sheet.names[place])), sheet.meaning("attribute")])
    weight = claim(weight, [weight_place(sheet.names)])
    if (user is None or item is None) and len(free) > (user is None) + (item is None):
        notice(f"{sheet.name}: took the users' and items' columns by position. Name them with `user` and `item`.")
    user, item = claim(user, free), claim(item, free)
    if user is None or item is None:
        raise InputError(f"{sheet.name}: expected a column of users and one of items. Check `separator`.")
    if free:
        notice(f"{sheet.name}: unused columns: {', '.join(map(sheet.heading, free))}. See `weight` and `time`.")
    return user, item, weight, time


def _times(sheet: Sheet, place: int) -> np.ndarray:
    times = sheet.numbers(place) if sheet.mostly_numbers(place) else sheet.dates(place)[0]
    if not (known := np.isfinite(times)).all():
        raise InputError(f"{sheet.where(int(known.argmin()))}: expected a time in {sheet.heading(place)}, found none.")
    return times


def _assembled(pairs: Pairs, times: np.ndarray | None, name: str) -> Interactions:
    users, items = pairs.first, pairs.second
    matrix = pairs.matrix(users.ids, items.ids)
    matrix.data = matrix.data.clip(1 / LARGEST, LARGEST).astype(np.float32)
    if times is not None:
        kept = pairs.weights > 0
        keys = users.codes[kept].astype(np.int64) * len(items.ids) + items.codes[kept]
        times = pd.Series(times[kept]).groupby(keys).max().to_numpy()  # sorted by key, as the matrix's entries are
    return Interactions(users.ids, items.ids, matrix, times, name=name)


def _item_table(source: Any, reading: LogOptions, key: str | None) -> StarNetwork:
    if isinstance(source, StarNetwork):
        return source
    shared = {each.name: getattr(reading, each.name) for each in fields(ReadOptions) if each.name not in _OF_THE_LOG}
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
    matrix = sparse.csr_array((log.matrix.data, log.matrix.indices, log.matrix.indptr), (len(log.users), len(items)))
    return replace(log, items=items, matrix=matrix, attributes=attributes, titles=titles, recipe=table.recipe)
