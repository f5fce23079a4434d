"""Related tables as one graph. The rows of a table with a key are nodes, and those of a table without are records."""

from typing import Any

import numpy as np

from gpu_embed.data import records
from gpu_embed.data.clock import Clock
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import EdgeType
from gpu_embed.data.spelling import first_rounded, lost_digits
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.readers.assembly import Coded, Edges, Pairs, values_by_row
from gpu_embed.readers.options import GraphOptions
from gpu_embed.readers.parts import Parts
from gpu_embed.readers.sheets import cells
from gpu_embed.readers.sheets.sheet import ROW_NUMBER, Sheet, key_names
from gpu_embed.readers.sheets.sources import open_sheet
from gpu_embed.readers.tables import times
from gpu_embed.readers.tables.beside import Rows
from gpu_embed.readers.tables.later_rows import EdgeCheck, Joined, check_of_tables, refuse_later_rows
from gpu_embed.readers.tables.roles import column_names, parse_roles
from gpu_embed.readers.tables.schema import (
    Join,
    Schema,
    Table,
    check_owners,
    connected,
    known_table,
    schema_of,
    without_label,
)
from gpu_embed.readers.tables.table import as_numbers, learning, read_cells, read_table, unused_columns
from gpu_embed.readers.text.files import is_path


def read_related(
    tables: dict[str, Table],
    options: GraphOptions,
    target: str | None,
    like: Graph | None = None,
    *,
    labelled: bool = False,
) -> tuple[Parts, dict[str, Rows], EdgeCheck | None]:
    """With the graph `like` of earlier tables, these hold new rows, whose joins may lead to old ones.

    `labelled` says that labels come beside the tables. The last result is for the rows of further `edges`.
    """
    earlier = like.recipe if like else None
    keys = earlier["keys"] if earlier else {name: each.key for name, each in tables.items()}
    tables = {name: Table(each.source, keys[known_table(name, keys)]) for name, each in tables.items()}
    schema, dated = schema_of(keys, options, target), times.is_dated(options, earlier)
    schema, sheets = _opened(times.with_forecast_role(schema), tables, earlier)
    learned: dict[str, Any] = {}
    clock, days = times.clock_of(schema, like) if dated else None, {}
    parts, rows = Parts(target=schema.target, horizon=times.horizon_of(options)), {}
    for name in [name for name in sheets if schema.keys[name]]:
        sheet, own = sheets[name], schema.options_of(name)
        used = [place for column in times.named_columns(schema, name) if (place := sheet.find(column)) is not None]
        star = read_table(sheet, own, [], earlier and earlier["tables"][name], prefix=f"{name}.", used=used)
        parts.nodes[name], rows[name] = star.ids, Rows.of(sheet, own, unnamed=own.id == ROW_NUMBER != tables[name].key)
        learned[name] = {key: value for key, value in (star.recipe or {}).items() if key != "options"}
        _attach(parts, schema, name, star.ids, star.types, star.numbers)
        if name == schema.target:
            parts.labels, parts.titles = {name: star.labels} if star.labels else {}, star.titles
    known = {name: parts.nodes.get(name, Ids([])) for name, key in schema.keys.items() if key}
    if like:
        known = {name: ids.extended(like.nodes[name]) for name, ids in known.items()}
    joins = [join for join in schema.joins if join.table in sheets]
    matched = {join: _match(sheets[join.table], join, known[join.other], new=bool(like)) for join in joins}
    for name, sheet in sheets.items():
        ends = {join: end for join, end in matched.items() if join.table == name}
        learned[name] = learned.get(name) or learning(earlier and earlier["tables"][name])
        if clock and (found := times.read_times(schema, clock, name, sheet, learned[name], bool(like))) is not None:
            days[name] = found
        if name in rows:
            parts.edges += [_edges(str(join), name, rows[name].nodes, join.other, end) for join, end in ends.items()]
            if name in days:
                parts.times[name] = times.by_node(sheet, days[name], rows[name].nodes, parts.nodes[name])
        else:
            _read_keyless(
                parts, schema, name, sheet, ends, learned[name], days.get(name), folded=not dated, first=not like
            )
    check = None
    if not like:
        labelled = (labelled or bool(options.label)) and not options.no_labels
        joined = Joined(schema, sheets, {name: each.nodes for name, each in rows.items()}, matched)
        refuse_later_rows(joined, days, clock.as_of if clock else None, labelled)
        check = check_of_tables(joined, labelled) if options.edges else None
    parts.recipe = _recipe(schema, learned, clock)
    return parts, rows, check


def _opened(
    schema: Schema, tables: dict[str, Table], earlier: dict[str, Any] | None
) -> tuple[Schema, dict[str, Sheet]]:
    """The tables' cells, and the schema without the joins and tables that cannot be used."""
    sheets = {}
    for name, table in tables.items():
        own = schema.options_of(name)
        named = [each for column in times.named_columns(schema, name) for each in key_names(column)]
        sheet = open_sheet(table.source, own, column_names(own) + named)
        sheets[name] = sheet if is_path(table.source) else sheet.named(name)
        for key in filter(None, [own.id, *(join.column for join in schema.joins if join.table == name)]):
            sheets[name] = sheets[name].with_key(key, (earlier or {}).get("next_row", 0))
    if not earlier:
        check_owners(schema, sheets[schema.target])
        schema = connected(without_label(schema, tables, sheets))
        for name in (name for name in schema.keys if not schema.keys[name] and not len(sheets[name])):
            warn(f"{sheets[name].name} has a header and no rows, so it adds nothing.")
    return schema, {name: sheet for name, sheet in sheets.items() if name in schema.keys}


def _recipe(schema: Schema, learned: dict[str, Any], clock: Clock | None) -> dict[str, Any]:
    options = schema.options
    saved = options.for_new_rows() | {"join": [f"{join}={join.other}" for join in schema.joins]}
    recipe = {"options": saved, "keys": schema.keys, "tables": learned}
    if clock:
        saved |= {name: value for name in times.KEPT if (value := getattr(options, name))} | {"time": [*options.time]}
        recipe["clock"] = clock.as_json()
    return recipe


def _match(sheet: Sheet, join: Join, keys: Ids, *, new: bool) -> Coded:
    """The key that each row's cell names, with the code -1 for a blank and for a key that the other table lacks."""
    rows, (values, codes) = cells.values(sheet, sheet.require(join.column))
    if not np.diff(rows).all():
        raise InputError(f"{join} holds lists, and a join needs one key in a cell. Give it the role `list`.")
    if rounded := first_rounded(values.array):
        raise InputError(f"{join}: {lost_digits(rounded)}")
    found = keys.value_rows(values)
    if len(unknown := values[found < 0]):
        if len(unknown) == len(values) and not new:
            raise InputError(
                f"No value of {join}, such as {unknown[0]!r}, is a key of {join.other}, such as {keys[0]!r}. "
                "Check the `join`."
            )
        notice(
            f"{join}: {len(unknown):,} key(s) on {np.sum(found[codes] < 0):,} of {len(sheet):,} rows have no match "
            f"in {join.other}, such as {unknown[0]!r}. They give no edge."
        )
    matched = np.full(len(sheet), -1, np.int32)
    matched[rows] = found[codes]
    return Coded(keys, matched)


def _edges(name: str, source: str, first: Coded, target: str, second: Coded) -> Edges:
    rows = np.flatnonzero((first.codes >= 0) & (second.codes >= 0))
    return Edges(name, source, target, Pairs(first.take(rows), second.take(rows), np.ones(len(rows))), directed=True)


def _read_keyless(
    parts: Parts,
    schema: Schema,
    name: str,
    sheet: Sheet,
    ends: dict[Join, Coded],
    learned: dict[str, Any],
    days: np.ndarray | None,
    folded: bool,
    first: bool,
) -> None:
    """Each row links the rows that it joins, and gives its roles' values to each of them."""
    roles = parse_roles(sheet, schema.options_of(name), f"{name}.")
    if unused := unused_columns(sheet, roles, [*map(sheet.find, times.named_columns(schema, name))]):
        notice(f"{sheet.name}: unused columns: {', '.join(unused)[:300]}.")
    if not (matched := np.any([end.codes >= 0 for end in ends.values()], axis=0)).all():
        sheet = sheet.take(np.flatnonzero(matched))
    items, raw = read_cells(sheet, roles, learned) if len(sheet) else ({}, {})
    nodes = {join.other: end.ids for join, end in ends.items()}
    named = {kind: np.zeros(len(ids) + 1, bool) for kind, ids in nodes.items()}  # the last is for -1
    for join, end in ends.items():
        named[join.other][end.codes] = True
    values = {}
    for kind, found in sorted(items.items()):
        _require_free(kind, schema)
        if first and not any(len(each.rows) for each in found):
            warn(f"{kind} is blank in every row, and is left out.")
        if folded or kind not in learned["bins"]:
            nodes[kind], values[kind] = values_by_row(found, len(sheet))
        if not folded and kind in values:  # no edge will name them
            parts.nodes[kind] = parts.nodes.get(kind, Ids([])).extended(nodes[kind])
    texts = sorted({role.type for role in roles} - {role.type for role in roles if role.kind != "text"})
    joins = {join.column: records.Join(join.other, end.codes[matched]) for join, end in ends.items()}
    places = {kind: np.arange(len(ids)) for kind, ids in nodes.items()}
    for kind, mask in named.items():
        nodes[kind], places[kind] = nodes[kind][mask[:-1]], mask[:-1].cumsum() - 1
        parts.nodes[kind] = parts.nodes.get(kind, Ids([])).extended(nodes[kind])
    rows = records.Records(
        joins, values, as_numbers(raw), None if days is None else days[matched], tuple(texts), folded
    ).moved(places, nodes)
    parts.records[name] = rows, nodes
    for each in rows.relations(name, nodes):
        pairs = Pairs.of(each.matrix, nodes[each.source], nodes[each.target])
        parts.edges.append(Edges(each.name, each.source, each.target, pairs, each.directed))
    for kind, means in rows.means(name, nodes):
        _attach(parts, schema, kind, nodes[kind], {}, means)


def _require_free(kind: str, schema: Schema) -> None:
    if kind in schema.keys:
        raise InputError(f"{kind} is a table, so a role cannot be a type of that name. Tie them with `join`.")


def _attach(
    parts: Parts, schema: Schema, table: str, ids: Ids, types: dict[str, EdgeType], numbers: Features | None
) -> None:
    """Ties the values of roles, and the numbers, to the rows `ids` of a table."""
    for kind, edges in types.items():
        _require_free(kind, schema)
        parts.edges.append(Edges(None, table, kind, Pairs.of(edges.matrix, ids, edges.ids)))
    if numbers:
        nodes = parts.nodes[table] = parts.nodes.get(table, Ids([])).extended(ids)
        values = np.full((len(nodes), len(numbers.names)), np.nan, np.float32)
        values[nodes.rows(ids)] = numbers.matrix
        blocks = [parts.numbers[table].grown(len(nodes), np.nan)] if table in parts.numbers else []
        parts.numbers[table] = Features.side_by_side(*blocks, Features(values, numbers.names))
