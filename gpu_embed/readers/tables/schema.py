"""How related tables fit together: their keys and joins, and whose each role is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gpu_embed.data.graphs import Graph
from gpu_embed.errors import InputError, notice, suggestion, warn
from gpu_embed.readers.names import name_key
from gpu_embed.readers.options import ROLES, GraphOptions, ReadOptions
from gpu_embed.readers.sheets.databases import declarations
from gpu_embed.readers.sheets.sheet import ROW_NUMBER, Sheet
from gpu_embed.readers.tables.roles import column_names, parse_roles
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

    def owner(self, text: str, default: str | None = None) -> tuple[str, str]:
        """The table of NAME.COLUMN, by default the target, and the text without its name."""
        return _owner(text, self.keys, default or self.target)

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
        elif isinstance(table.key, list | tuple):
            table = Table(table.source, "+".join(table.key))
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


def database_tables(
    source: Any, options: GraphOptions, target: str | None, like: Graph | None
) -> tuple[dict[str, Any], GraphOptions]:
    """A SQLite file's tables with their keys, and the options with its joins. One that `table` gives comes first."""
    (keys, references), given = declarations(source), given_tables(None, options)
    if like:
        known = (like.recipe or {}).get("keys", {})
        return {name: f"{source}/{name}" for name in keys if name in known and name not in given}, options
    needed = {target or _owner(options.label or "", keys, "")[0], *(each.other for each in references)}
    needed |= {text.rpartition("=")[2].split(".")[0] for text in options.join}
    # A key of several columns that nothing refers to only keeps rows from repeating. Such rows link others.
    keys = {name: None if "+" in (key or "") and name not in needed else key for name, key in keys.items()}
    tables = {name: (f"{source}/{name}", key) for name, key in keys.items() if name not in given}
    keys |= {name: table.key for name, table in given.items()}
    joins = [str(each) for each in references if each.leads_to(keys[each.other])]
    for each in (each for each in references if not each.leads_to(keys[each.other])):
        notice(
            f"{source}: left out the join {each}, which does not lead to that table's key. "
            f"To use it, pass `table` {each.other}={source}/{each.other}:{each.key}."
        )
    return tables, replace(options, join=(*joins, *options.join))


def known_table(name: str, tables: Mapping[str, Any]) -> str:
    if name not in tables:
        raise InputError(f"There is no table {name!r}.{suggestion(name, tables)} The tables are: {', '.join(tables)}.")
    return name


def _owner(text: str, tables: Mapping[str, Any], default: str) -> tuple[str, str]:
    """The table of [TYPE=]NAME.COLUMN[+NAME.COLUMN], and the text without its name."""
    for name in sorted(tables, key=len, reverse=True):
        if found := re.match(rf"([^=]*=)??{re.escape(name)}\.(.*)", text, re.DOTALL):
            return name, (found[1] or "") + found[2].replace(f"+{name}.", "+")
    return default, text


def schema_of(keys: dict[str, str | None], options: GraphOptions, target: str | None) -> Schema:
    if options.id or options.columns:
        raise InputError("`id` and `columns` are for one table. Give each of several its key, as NAME=FILE:KEY.")
    keyed = [name for name, key in keys.items() if key] or [*keys]
    target = target or _owner(options.label or "", keys, keyed[0] if len(keyed) == 1 else "")[0]
    if not target:
        raise InputError(f"Choose the table whose rows get vectors with `target`, one of: {', '.join(keyed)}.")
    joins = list(dict.fromkeys(_join(text, keys) for text in options.join))
    if not keys[known_table(target, keys)]:
        notice(f"The target table {target} has no key, so its rows are numbered from 0.")
    return Schema(keys | {target: keys[target] or ROW_NUMBER}, target, joins, options)


def _join(text: str, keys: dict[str, str | None]) -> Join:
    start, _, end = (word.strip() for word in text.rpartition("="))
    if "." not in start or not end:
        raise InputError(f"`join` takes NAME.COLUMN=NAME, such as track.AlbumId=album, not {text!r}.")
    table, column = _owner(start, keys, start.split(".")[0])
    other, key = (end, "") if end in keys else _owner(end, keys, end)
    known_table(table, keys)
    if not (own := keys[known_table(other, keys)]):
        raise InputError(
            f"`join` {text}: {other} has no key to join to. Name its column of ids, as NAME=FILE:KEY or (frame, KEY), "
            f"or join it to {table}."
        )
    if key and name_key(key) != name_key(own):
        raise InputError(f"`join` {text}: a column joins to the key of {other}, which is {own}.")
    columns, parts = column.split("+"), [*map(name_key, own.split("+"))]
    if sorted(map(name_key, columns)) == sorted(parts):  # week+store for store+week
        column = "+".join(sorted(columns, key=lambda each: parts.index(name_key(each))))
    elif len(columns) < len(parts):
        raise InputError(f"`join` {text}: the key of {other} is {own}, so name {len(parts)} columns, joined by +.")
    return Join(table, column, other)


def check_owners(schema: Schema, target: Sheet) -> None:
    """A role without a table's name is the target's, so one with a misspelt name would be looked for there."""
    for name in column_names(schema.options_of(schema.target)):
        if "." in name and not re.search("[=+:]", name) and target.find(name) is None:
            known_table(name.split(".")[0], schema.keys)


def without_label(schema: Schema, tables: dict[str, Table], sheets: dict[str, Sheet]) -> Schema:
    """Without the joins on the label's column, under whatever name its table is given."""
    if (label := schema.options_of(schema.target).label) is None:
        return schema
    place, home = sheets[schema.target].require(label), tables[schema.target].source
    joins = schema.joins
    for name in [name for name, table in tables.items() if _same_source(table.source, home)]:
        sheet, key = sheets[name], schema.keys[name]
        taken = [each for role in parse_roles(sheet, schema.options_of(name)) for each in role.places]
        if place in taken or (key and place in (sheet.require(key), *sheet.key_parts(key))):
            raise InputError(f"{name}.{label} is the label, so it cannot also give edges. Take away one role.")
        own = [join for join in joins if join.table == name]
        for join in [join for join in own if place in (sheet.require(join.column), *sheet.key_parts(join.column))]:
            notice(f"Left out the join {join}={join.other}: its column is the label, which it would give away.")
            joins = [each for each in joins if each != join]
    return replace(schema, joins=joins)


def _same_source(first: Any, second: Any) -> bool:
    if is_path(first) and is_path(second):
        one, other = (Path(each).expanduser() for each in (first, second))
        return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
    return first is second


def connected(schema: Schema) -> Schema:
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
        for role in (*ROLES, "time")
    }
    keys = {name: key for name, key in schema.keys.items() if name in reached}
    joins = [join for join in schema.joins if join.table in reached]
    return Schema(keys, schema.target, joins, replace(schema.options, **own))
