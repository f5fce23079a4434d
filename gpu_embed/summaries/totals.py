"""The summaries of tables without times: of all the rows that name a target row, or that name those."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph
from gpu_embed.kernels.backend import Backend
from gpu_embed.summaries.history import Cases, History
from gpu_embed.summaries.summary import Summary, distinct
from gpu_embed.summaries.survey import MOST_NEAR, MOST_NUMBERS, nouns, routes
from gpu_embed.summaries.tables import Tables


def timeless(graph: Graph, backend: Backend) -> History | None:
    """Each target row with all its linked rows. None for a graph that was not read from related tables."""
    if "keys" not in (graph.recipe or {}):
        return None
    count = len(graph.ids)
    return History(Tables(graph), Cases(graph.ids, np.arange(count), np.full(count, np.inf)), backend)


def totals(tables: Tables) -> Iterator[Summary]:
    """They follow from the tables' joins and columns alone, so further rows bring no others."""
    found = [each for each in routes(tables, ()) if each.reach[-1].backward or tables.numbers(each.reach[-1].end)]
    for route, noun in nouns(tables, sorted(found, key=lambda each: len(each.reach))[:MOST_NEAR]).items():
        of, numbers = partial(Summary, route, noun), tables.numbers(route.reach[-1].end)
        if route.reach[-1].backward:
            yield of("count")
        if columns := tuple(numbers.names[:MOST_NUMBERS] if numbers else ()):
            if amounts := tuple(name for name in columns if not tables.is_calendar(name)):
                yield of("sum", columns=amounts)
            yield from (of(aggregate, columns=columns) for aggregate in ("mean", "least", "largest"))


class Totals(NamedTuple):
    numbers: Features  # (target rows, columns), NaN where there is no row
    tables: list[set[str]]  # for each column, the tables on its path
    columns: list[str]  # and the column of numbers that it aggregates, or for a count the table


def linked_totals(graph: Graph, backend: Backend) -> Totals | None:
    """The count, total, mean, least and largest of each linked table's numbers, for every target row."""
    if not (history := timeless(graph, backend)) or not (found := list(totals(history.tables))):
        return None
    values = torch.cat([*map(history.columns, found)], 1).cpu().numpy()
    return Totals(
        Features(values, distinct(name for each in found for name in each.column_names([]))),
        [each.route.tables for each in found for _ in range(each.width)],
        [column for each in found for column in each.columns or [each.route.reach[-1].end]],
    )
