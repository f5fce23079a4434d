"""Related tables as one graph. The rows of a table with a key are nodes, and those of a table without are records."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpu_embed.data import records
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import EdgeType
from gpu_embed.errors import InputError, notice, suggestion, warn
from gpu_embed.readers.assembly import Coded, Edges, Pairs, values_by_row
from gpu_embed.readers.names import name_key
from gpu_embed.readers.options import ROLES, GraphOptions, ReadOptions
from gpu_embed.readers.parts import Parts
from gpu_embed.readers.sheets import cells
from gpu_embed.readers.sheets.sheet import Sheet
from gpu_embed.readers.sheets.sources import open_sheet
from gpu_embed.readers.tables.beside import Rows
from gpu_embed.readers.tables.roles import column_names, parse_roles
from gpu_embed.readers.tables.table import as_numbers, learning, read_cells, read_table
from gpu_embed.readers.text.files import is_path


class Table(NamedTuple):
    source: Any
    key: str | None


class Join(NamedTuple):
    table: str
    column: str
    other: str  # the table whose keys the column holds

    def __str__(self) -> str:
        return f"{self.table}.{self.column}"


@dataclass(frozen=True)
class Schema:
    """The tables' names and keys, and the joins and roles that refer to them."""

    keys: dict[str, str | None]
    target: str
    joins: list[Join]
    options: GraphOptions

    def options_of(self, table: str) -> ReadOptions:
        """The reading options of one table, whose name is taken off its roles."""
        own: dict[str, Any] = {"id": self.keys[table], "edges": ()}
        for role in ROLES:
            found = (_owner(text, self.keys, self.target) for text in getattr(self.options, role))
            own[role] = tuple(text for owner, text in found if owner == table)
        for role in "label", "title":
            owner, text = _owner(getattr(self.options, role) or "", self.keys, self.target)
            if owner != self.target:
                raise InputError(f"`{role}` must be a column of the target table, {self.target}, not of {owner}.")
            own[role] = text if text and table == self.target else None
        return replace(self.options, **own)


def given_tables(source: Any, options: GraphOptions) -> dict[str, Table]:
    """From a dict of NAME to a table or to (table, key), and from the option NAME=FILE[:KEY]."""
    tables = {}
    for name, each in (source or {}).items():
        table = Table(*each) if isinstance(each, tuple) and len(each) == 2 else Table(each, None)
        if table.key is None and isinstance(each, pd.DataFrame) and each.index.name is not None:
            table = Table(each, str(each.index.name))
        tables[str(name)] = table
    for text in options.table:
        found = re.fullmatch(r"([^=]+)=((?:[A-Za-z]:[/\\])?.+?)(?::([^:/\\]+))?", text)
        if not found:
            raise InputError(f"`table` takes NAME=FILE[:KEY], such as track=Track.csv:TrackId, not {text!r}.")
        if found[1] in tables:
            raise InputError(f"Two tables are named {found[1]!r}. Give each its own name.")
        whole = text[len(found[1]) + 1 :]
        tables[found[1]] = Table(whole, None) if Path(whole).is_file() else Table(found[2], found[3])
    return tables


def read_related(
    tables: dict[str, Table], options: GraphOptions, target: str | None, like: Graph | None = None
) -> tuple[Parts, dict[str, Rows]]:
    """With the graph `like` of earlier tables, these hold new rows, whose joins may lead to old ones."""
    earlier = like.recipe if like else None
    if earlier:
        tables = {
            name: Table(each.source, earlier["keys"][_known(name, earlier["keys"])]) for name, each in tables.items()
        }
    schema = _schema(earlier["keys"] if earlier else {name: each.key for name, each in tables.items()}, options, target)
    sheets = {}
    for name, table in tables.items():
        own = schema.options_of(name)
        wanted = column_names(own) + [join.column for join in schema.joins if join.table == name]
        sheet = open_sheet(table.source, own, wanted)
        sheets[name] = sheet if is_path(table.source) else sheet.named(name)
    if not earlier:
        _check_owners(schema, sheets[schema.target])
        schema = _connected(_without_label(schema, tables, sheets))
    sheets = {name: sheet for name, sheet in sheets.items() if name in schema.keys}
    learned: dict[str, Any] = {}
    parts, rows = Parts(target=schema.target), {}
    for name in [name for name in sheets if schema.keys[name]]:
        sheet, own = sheets[name], schema.options_of(name)
        used = [sheet.require(join.column) for join in schema.joins if join.table == name]
        star = read_table(sheet, own, [], earlier and earlier["tables"][name], prefix=f"{name}.", used=used)
        parts.nodes[name], rows[name] = star.ids, Rows.of(sheet, own)
        learned[name] = {key: value for key, value in (star.recipe or {}).items() if key != "options"}
        _attach(parts, schema, name, star.ids, star.types, star.numbers)
        if name == schema.target:
            parts.labels, parts.titles = {name: star.labels} if star.labels else {}, star.titles
    known = {name: parts.nodes.get(name, Ids([])) for name, key in schema.keys.items() if key}
    if like:
        known = {name: ids.extended(like.nodes[name]) for name, ids in known.items()}
    for name, sheet in sheets.items():
        ends = {
            join: _match(sheet, join, known[join.other], new=bool(like)) for join in schema.joins if join.table == name
        }
        if name in rows:
            parts.edges += [_edges(str(join), name, rows[name].nodes, join.other, end) for join, end in ends.items()]
        else:
            learned[name] = learning(earlier and earlier["tables"][name])
            _read_keyless(parts, schema, name, sheet, ends, learned[name])
    saved = schema.options.for_new_rows() | {"join": [f"{join}={join.other}" for join in schema.joins]}
    parts.recipe = {"options": saved, "keys": schema.keys, "tables": learned}
    return parts, rows


def _known(name: str, tables: Mapping[str, Any]) -> str:
    if name not in tables:
        raise InputError(f"There is no table {name!r}.{suggestion(name, tables)} The tables are: {', '.join(tables)}.")
    return name


def _owner(text: str, tables: Mapping[str, Any], default: str) -> tuple[str, str]:
    """The table of [TYPE=]NAME.COLUMN[+NAME.COLUMN], and the text without its name."""
    for name in sorted(tables, key=len, reverse=True):
        if found := re.match(rf"([^=]*=)??{re.escape(name)}\.(.*)", text, re.DOTALL):
            return name, (found[1] or "") + found[2].replace(f"+{name}.", "+")
    return default, text


def _schema(keys: dict[str, str | None], options: GraphOptions, target: str | None) -> Schema:
    if options.id or options.columns:
        raise InputError("`id` and `columns` are for one table. Give each of several its key, as NAME=FILE:KEY.")
    keyed = [name for name, key in keys.items() if key]
    if not keyed:
        raise InputError("No table has a key. Name its column of ids: NAME=FILE:KEY, or (frame, KEY) in Python.")
    target = target or _owner(options.label or "", keys, keyed[0] if len(keyed) == 1 else "")[0]
    if not target:
        raise InputError(f"Choose the table whose rows get vectors with `target`, one of: {', '.join(keyed)}.")
    if not keys[_known(target, keys)]:
        raise InputError(f"The target table {target} needs a key, the column that names each row.")
    return Schema(keys, target, list(dict.fromkeys(_join(text, keys) for text in options.join)), options)


def _join(text: str, keys: dict[str, str | None]) -> Join:
    start, _, end = (word.strip() for word in text.rpartition("="))
    if "." not in start or not end:
        raise InputError(f"`join` takes NAME.COLUMN=NAME, such as track.AlbumId=album, not {text!r}.")
    table, column = _owner(start, keys, start.split(".")[0])
    other, key = (end, "") if end in keys else _owner(end, keys, end)
    _known(table, keys)
    if not (own := keys[_known(other, keys)]):
        raise InputError(f"`join` {text}: {other} has no key to join to. Give it one, or join it to {table}.")
    if key and name_key(key) != name_key(own):
        raise InputError(f"`join` {text}: a column joins to the key of {other}, which is {own}.")
    return Join(table, column, other)


def _check_owners(schema: Schema, target: Sheet) -> None:
    """A role without a table's name is the target's, so one with a misspelt name would be looked for there."""
    for name in column_names(schema.options_of(schema.target)):
        if "." in name and not re.search("[=+:]", name) and target.find(name) is None:
            _known(name.split(".")[0], schema.keys)


def _without_label(schema: Schema, tables: dict[str, Table], sheets: dict[str, Sheet]) -> Schema:
    """Without the joins on the label's column, under whatever name its table is given."""
    if (label := schema.options_of(schema.target).label) is None:
        return schema
    place, home = sheets[schema.target].require(label), tables[schema.target].source
    joins = schema.joins
    for name in [name for name, table in tables.items() if _same_source(table.source, home)]:
        sheet, key = sheets[name], schema.keys[name]
        taken = [each for role in parse_roles(sheet, schema.options_of(name)) for each in role.places]
        if place in taken or (key and sheet.require(key) == place):
            raise InputError(f"{name}.{label} is the label, so it cannot also give edges. Take away one role.")
        for join in [join for join in joins if join.table == name and sheet.require(join.column) == place]:
            notice(f"Left out the join {join}={join.other}: its column is the label, which it would give away.")
            joins = [each for each in joins if each != join]
    return replace(schema, joins=joins)


def _same_source(first: Any, second: Any) -> bool:
    if is_path(first) and is_path(second):
        return Path(first).expanduser().samefile(Path(second).expanduser())
    return first is second


def _connected(schema: Schema) -> Schema:
    """Without the tables that no chain of joins, or of types that roles share, ties to the target."""
    ties = [{join.table, join.other} for join in schema.joins]
    for text in (text for role in ROLES for text in getattr(schema.options, role)):
        table, rest = _owner(text, schema.keys, schema.target)
        if "=" in rest and schema.keys[table]:
            ties.append({table, "=" + rest.rpartition("=")[0]})
    reached = {schema.target}
    while more := set().union(*(tie for tie in ties if tie & reached)) - reached:
        reached |= more
    if apart := [name for name in schema.keys if name not in reached]:
        warn(f"Left out {', '.join(apart)}, which no `join` ties to {schema.target}.")
    own: dict[str, Any] = {
        role: tuple(
            text for text in getattr(schema.options, role) if _owner(text, schema.keys, schema.target)[0] in reached
        )
        for role in ROLES
    }
    keys = {name: key for name, key in schema.keys.items() if name in reached}
    joins = [join for join in schema.joins if join.table in reached]
    return Schema(keys, schema.target, joins, replace(schema.options, **own))


def _match(sheet: Sheet, join: Join, keys: Ids, *, new: bool) -> Coded:
    """The key that each row's cell names, with the code -1 for a blank and for a key that the other table lacks."""
    rows, (values, codes) = cells.values(sheet, sheet.require(join.column))
    if not np.diff(rows).all():
        raise InputError(f"{join} holds lists, and a join needs one key in a cell. Give it the role `list`.")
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
    parts: Parts, schema: Schema, name: str, sheet: Sheet, ends: dict[Join, Coded], learned: dict[str, Any]
) -> None:
    """Each row links the rows that it joins, and gives its roles' values to each of them."""
    roles = parse_roles(sheet, schema.options_of(name), f"{name}.")
    if len(ends) == 1 and not roles:
        warn(f"{name} has no key, one join and no column with a role, so it adds nothing.")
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
        nodes[kind], values[kind] = values_by_row(found, len(sheet))
    texts = sorted({role.type for role in roles} - {role.type for role in roles if role.kind != "text"})
    joins = {join.column: records.Join(join.other, end.codes[matched]) for join, end in ends.items()}
    places = {kind: np.arange(len(ids)) for kind, ids in nodes.items()}
    for kind, mask in named.items():
        nodes[kind], places[kind] = nodes[kind][mask[:-1]], mask[:-1].cumsum() - 1
        parts.nodes[kind] = parts.nodes.get(kind, Ids([])).extended(nodes[kind])
    rows = records.Records(joins, values, as_numbers(raw), texts=tuple(texts)).moved(places, nodes)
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
