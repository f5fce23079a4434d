"""Which nodes `similar` may return: those with some value in a column, and with enough edges."""

import operator
import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import merged
from gpu_embed.data.numbers import parse_numbers
from gpu_embed.errors import InputError, suggestion
from gpu_embed.vectors import lookup
from gpu_embed.vectors.neighbours import Neighbours, links, towards

_SIGNS = {"<=": operator.le, ">=": operator.ge, "=": operator.eq, "<": operator.lt, ">": operator.gt}
_CONDITION = re.compile(f"(.+?)({'|'.join(_SIGNS)})(.*)", re.DOTALL)


def passing(nodes: Neighbours, kind: str, where: Any, min_count: int | None) -> Ids:
    """The nodes of a type that meet every condition."""
    graph, ids = nodes.graph, nodes.vectors(kind).ids
    rows = np.arange(len(ids)) if ids == graph.nodes[kind] else graph.nodes[kind].rows(ids)
    kept, labels = np.ones(len(ids), bool), merged(graph.validation, graph.labels)
    if min_count is not None:
        if not isinstance(min_count, Integral) or min_count < 0:
            raise InputError(f"`min_count` must be a whole number, at least 0, not {min_count!r}.")
        if not graph.relations:
            raise InputError("This run keeps no edges for `min_count` to count. Filter with `among`.")
        kept &= np.append(nodes.counts(kind), 0)[rows] >= min_count
    for (column, sign), values in _conditions(where).items():
        if labels and column in _label_names(graph) and sign == "=":
            chosen = labels.ids[labels.matrix[:, _value_rows(labels.classes, values, column)].sum(axis=1) > 0]
            if kind == nodes.target:
                kept &= lookup.member_mask(ids, chosen)
                continue
            mask = _reaching(graph, kind, nodes.target, lookup.member_mask(graph.ids, chosen))
        else:
            mask = _meeting(graph, kind, column, sign, values, _label_names(graph)[:1] if labels else [])
        kept &= np.append(mask, False)[rows]
    return ids[kept]


def _conditions(where: Any) -> dict[tuple[str, str], Ids]:
    """The values for each column and sign. Any one of them will do."""
    if isinstance(where, Mapping):
        return {(str(column), "="): lookup.as_ids(values) for column, values in where.items()}
    found: dict[tuple[str, str], list[str]] = {}
    for text in [] if where is None else lookup.as_ids(where):
        if not (parts := _CONDITION.fullmatch(text)):
            raise InputError(f"`where` takes COLUMN=VALUE, or for numbers also <, <=, > or >=, not {text!r}.")
        found.setdefault((parts[1].strip(), parts[2]), []).append(parts[3].strip())
    return {key: Ids(values) for key, values in found.items()}


def _label_names(graph: Graph) -> list[str]:
    recipe = graph.recipe or {}
    column = recipe.get("tables", {}).get(graph.target, recipe).get("label")
    names = [column, f"{graph.target}.{column}", "label"] if column else ["label"]
    return [name for name in names if name not in graph.nodes]


def _meeting(graph: Graph, kind: str, column: str, sign: str, values: Ids, further: list[str]) -> np.ndarray:
    """A mask of the nodes of `kind`. The column holds numbers, or is a type of node or a relation."""
    spellings = column, f"{graph.target}.{column}"
    numbers = {name: (owner, each) for owner, each in graph.numbers.items() for name in each.names}
    owners = {each.name: each.target for each in graph.relations} | {name: name for name in graph.nodes}
    number, name = (next((each for each in spellings if each in known), None) for known in (numbers, owners))
    dated = f"{number} weekday" in numbers
    if number and (bounds := _bounds(values, graph.recipe or {}, number, dated=dated)) is not None:
        owner, table = numbers[number]
        cells = table.dense()[:, table.names.rows([number])]
        return _reaching(graph, kind, owner, _SIGNS[sign](cells, bounds).any(axis=1))
    if not (number or name or column in further):
        known = [*dict.fromkeys([*(each for each in graph.nodes if each != graph.target), *numbers, *further])]
        listed = f"The run has {', '.join(known)}." if known else "This run keeps none. Filter with `among`."
        raise InputError(f"`where` names no column {column!r}.{suggestion(column, known)} {listed}")
    if sign != "=" or not name:
        needs = "a date such as 2024-12-31" if dated else "a column with the role `number`, and a number in its unit"
        raise InputError(f"`where` {column}{sign}{values[0]} needs {needs}.")
    mask = np.zeros(len(graph.nodes[owners[name]]), bool)
    mask[_value_rows(graph.nodes[owners[name]], values, column)] = True
    for hop in graph.hops(kind):
        if name not in graph.nodes and hop.relation.name == name and not hop.backward:
            return links(hop) @ mask > 0
    return _reaching(graph, kind, owners[name], mask)


def _reaching(graph: Graph, kind: str, goal: str, mask: np.ndarray) -> np.ndarray:
    """The nodes of `kind` from which a shortest way leads to the nodes of `goal` in the mask."""
    if kind == goal:
        return mask
    found = np.zeros(len(graph.nodes[kind]), bool)
    for hop in towards(graph, kind, goal):
        found |= links(hop) @ _reaching(graph, hop.target, goal, mask) > 0
    return found


def _value_rows(known: Ids, values: Ids, column: str) -> np.ndarray:
    rows = known.value_rows(values)
    rows[rows < 0] = known.rows(value.lower() for value in values[rows < 0])  # as the words of a text are kept
    if (rows < 0).any():
        raise lookup.unknown_id(values[rows < 0][0], [known], f"`where`: {column} has no value")
    return rows


def _bounds(values: Ids, recipe: dict[str, Any], column: str, *, dated: bool) -> np.ndarray | None:
    """The values as the column's cells were read: numbers in its unit, or dates as days since 1970."""
    tables = recipe, *recipe.get("tables", {}).values()
    unit = next((each["units"][column] for each in tables if column in each.get("units", ())), "")
    try:
        if dated:
            return (np.array(values.tolist(), "datetime64[s]").astype(np.int64) / 86_400).astype(np.float32)
        numbers, found = parse_numbers(values.array, ".", usual=unit)
    except ValueError:
        return None
    return numbers.astype(np.float32) if found == unit and not np.isnan(numbers).any() else None
