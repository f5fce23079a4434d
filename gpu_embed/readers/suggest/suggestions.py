"""The keys, joins and roles that tables could take, as the arguments of a reader."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpu_embed.data.ids import Ids
from gpu_embed.errors import InputError, notice, suggestion
from gpu_embed.readers.assembly import Coded
from gpu_embed.readers.formats.labels import column_labels
from gpu_embed.readers.names import is_id_name, name_key, stem
from gpu_embed.readers.options import ROLES, GraphOptions, ReadOptions
from gpu_embed.readers.sheets.databases import Declarations, Reference
from gpu_embed.readers.sheets.sheet import ROW_NUMBER, Sheet
from gpu_embed.readers.sheets.sources import open_sheet
from gpu_embed.readers.suggest.columns import UNIQUE, Facts, column_facts, facts_of, is_title
from gpu_embed.readers.suggest.times import suggest_times
from gpu_embed.readers.text.files import MAX_TYPES

_MOST_CLASSES = 30  # of a column that is offered as the label

Arguments = list[tuple[str, str]]  # (name, value), where a name may repeat


def suggest_roles(sheet: Sheet, options: ReadOptions) -> tuple[Facts, Arguments]:
    """A table's columns, and the arguments that would read it: none if no column can have a role."""
    columns = column_facts(sheet)
    arguments = _label(sheet, columns, options.label)
    key = options.id or sheet.own_key
    keys = (
        [columns[place] for place in sheet.key_parts(key) or [sheet.require(key)]] if key != ROW_NUMBER and key else []
    )
    likely = [each for each in _keys(columns, len(sheet), UNIQUE) if each not in keys]
    if not key and likely:
        key, keys = likely[0]["column"], [likely.pop(0)]
    if len(keys) == 1:
        keys[0]["role"] = "id"
    titles = [options.title] if options.title else [each["column"] for each in likely if is_title(each["column"])]
    vectors = [("features", each["column"]) for each in columns if each["role"] == "features"][:1]
    roles = _roles(columns) + vectors
    arguments = [*([("id", key)] if key else []), *(("title", name) for name in titles[:1]), *arguments, *roles]
    facts = {"rows": len(sheet), "columns": _shown(columns), "possible_labels": _possible_labels(columns)}
    return facts, arguments if key or roles else []


def likely_roles(source: Any, **options: Any) -> dict[str, list[str]]:
    """The roles, as keywords, for a table that has no id or label column."""
    roles = defaultdict(list)
    for role, text in _roles(column_facts(open_sheet(source, ReadOptions.create(**options)))):
        roles[role].append(text)
    return dict(roles)


class _Table(NamedTuple):
    name: str
    sheet: Sheet
    columns: list[Facts]
    key: Facts | None


class _Join(NamedTuple):
    table: _Table
    column: Facts
    other: _Table
    unmatched: int  # rows

    def __str__(self) -> str:
        return f"{self.table.name}.{self.column['column']}={self.other.name}"


def suggest_joins(
    sheets: list[Sheet], target: str | None, options: GraphOptions, declared: Declarations | None = None
) -> tuple[Facts, Arguments]:
    """Related tables, their joins, and the arguments that would read them as one graph.

    What a database has `declared` needs no argument. Joins are guessed only if it declares none.
    """
    tables: dict[str, _Table] = {}
    for place, sheet in enumerate(sheets):
        name = re.sub(r"\W+", "_", Path(sheet.name).name.split(".")[0]).lower() or "table"
        while name in tables:
            name += "_"
        name = [*declared.keys][place] if declared else name
        columns = column_facts(sheet)
        keys = [each for each in _keys(columns, len(sheet), 1.0) if each["place"] == 0 or is_id_name(each["column"])]
        tables[name] = _Table(name, sheet, columns, max(keys, key=lambda each: _names(each, name), default=None))
    if declared:
        tables = {name: _with_key(table, declared.keys[name]) for name, table in tables.items()}
    own = [each for each in declared.references if each.leads_to(declared.keys[each.other])] if declared else []
    joins = [_declared_join(tables, each) for each in own] or _joins(list(tables.values()))
    home, label = _target(tables, joins, target, options.label)
    arguments = [("target", home.name), *_label(home.sheet, home.columns, label)]
    joins = [join for join in joins if join.column["role"] != "label"]
    reached = {home.name}
    for _ in tables:
        reached = reached.union(*(tie for join in joins if (tie := {join.table.name, join.other.name}) & reached))
    joins = [join for join in joins if join.table.name in reached]
    for join in joins:
        join.column["role"] = "join"
    linked = {name: (table.sheet, table.columns) for name, table in tables.items() if name in reached}
    times, offered = suggest_times(linked, home.name, options)
    listed, given, roles = [], [], []
    for table in tables.values():
        # Rows that nothing refers to are only there to link others.
        needed = table is home or any(join.other is table for join in joins)
        primary = own and table.sheet.own_key and not table.sheet.key_parts(table.sheet.own_key)
        key = table.key if needed or primary else None
        if table.key and table.key["role"] != "join":
            table.key["role"] = "id" if key else "unused"
        listed.append({"table": table.name, "rows": len(table.sheet), "key": key["column"] if key else ""})
        if table.name in reached:
            given.append(("table", f"{table.name}={table.sheet.name}" + (f":{key['column']}" if key else "")))
            roles += _roles(table.columns, f"{table.name}.")
    facts = {
        "tables": listed,
        "joins": [{"join": str(join), "unmatched_rows": join.unmatched} for join in joins],
        "columns": [{"table": table.name, **each} for table in tables.values() for each in _shown(table.columns)],
        "left_out": [name for name in tables if name not in reached],
        "possible_labels": _possible_labels(home.columns),
        "possible_times": offered,
    }
    structure = [] if own else [*given, *(("join", str(join)) for join in joins)]
    return facts, [*structure, *arguments, *times, *roles]


def _with_key(table: _Table, key: str | None) -> _Table:
    return table._replace(key=_key_column(table, key)) if key else table


def _key_column(table: _Table, key: str) -> Facts:
    """A key of several columns is not listed among them."""
    if not table.sheet.key_parts(key):
        return table.columns[table.sheet.require(key)]
    return facts_of(table.sheet.with_key(key), len(table.sheet.columns))


def _declared_join(tables: dict[str, _Table], reference: Reference) -> _Join:
    table, other = tables[reference.table], tables[reference.other]
    for place in table.sheet.key_parts(reference.column):
        table.columns[place]["role"] = "join"
    column = _key_column(table, reference.column)
    return _Join(table, column, other, _unmatched(column, other.key or column))


def _unmatched(column: Facts, key: Facts) -> int:
    return int(np.sum(key["values"].ids.value_rows(column["values"].ids)[column["values"].codes] < 0))


def _names(column: Facts, table: str) -> bool:
    """Whether a column is named after a table, as AlbumId, album and first_album_id are after albums."""
    singulars = [name_key(table).removesuffix(end) for end in ("", "s", "es")]
    return name_key(stem(column["column"])).endswith(tuple(filter(None, singulars)))


def _joins(tables: list[_Table]) -> list[_Join]:
    joins: list[_Join] = []
    for table in tables:
        for column in table.columns:
            others = [other for other in tables if not _joined_by_keys(joins, other, table) or column is not table.key]
            found = [join for other in others if (join := _join(table, column, other))]
            found.sort(key=lambda join: (not _names(column, join.other.name), join.unmatched, -len(join.other.sheet)))
            joins += found[:1]
    return joins


def _joined_by_keys(joins: list[_Join], table: _Table, other: _Table) -> bool:
    return any(join.column is table.key and join.other is other for join in joins)


def _join(table: _Table, column: Facts, other: _Table) -> _Join | None:
    """Small numbers match any key, so numbers also need a name that fits. Texts may match by their values alone."""
    key = other.key
    if key is None or column is key or column["role"] in ("list", "date") or not column["filled"]:
        return None
    alike = name_key(column["column"]) == name_key(key["column"]) not in ("id", "index")
    by_name = _names(column, other.name) or (alike and not _names(column, table.name))
    if not by_name and (column is table.key or table.sheet.mostly_numbers(column["place"])):
        return None
    unmatched = _unmatched(column, key)
    return _Join(table, column, other, unmatched) if unmatched <= (0.5 if by_name else 0.1) * column["filled"] else None


def _target(
    tables: dict[str, _Table], joins: list[_Join], target: str | None, label: str | None
) -> tuple[_Table, str | None]:
    """The table that is given, or else has the label, or else has the most joins, and the label's column in it."""
    names = [name.lower() for name in tables]
    if label and (owner := label.partition(".")[0].lower()) in names and "." in label:
        target, label = target or owner, label.partition(".")[2]
    keyed = [table for table in tables.values() if table.key]
    if target is not None:
        if target.lower() not in names:
            raise InputError(
                f"There is no table {target!r}.{suggestion(target, tables)} The tables are: {', '.join(tables)}."
            )
        keyed = [table for table in keyed if table.name.lower() == target.lower()]
    if label and target is None:
        places = {table.name: table.sheet.find(label) for table in keyed}
        keyed = [table for table in keyed if table.key and places[table.name] not in (None, table.key["place"])]
    if not keyed:
        wanted = f" and a column {label!r}" if label and target is None else ""
        raise InputError(f"Found no table for `target` that has a column of ids that differ in every row{wanted}.")
    ties = Counter(table.name for join in joins for table in (join.table, join.other, join.other))
    return max(keyed, key=lambda table: (ties[table.name], len(table.sheet))), label


def _label(sheet: Sheet, columns: list[Facts], name: str | None) -> Arguments:
    """Gives the label's column its role, and so no other."""
    if name is None:
        return []
    column = columns[sheet.require(name)]
    column["role"] = "label"
    labels, _ = column_labels(sheet, column["place"], Coded(Ids.numbered(len(sheet)), np.arange(len(sheet))))
    quantity = labels.look_numeric and not is_id_name(column["column"])
    return [("label", column["column"]), *([("task", "regression")] if quantity else [])]


def _keys(columns: list[Facts], rows: int, share: float) -> list[Facts]:
    """The columns without blanks that differ in that share of the rows, the likeliest id first."""
    keys = [each for each in columns if each["role"] not in ("label", "features") and not each["blanks"]]
    # A measurement may differ in every row too.
    keys = [each for each in keys if each["role"] != "number" or (each["place"] == 0 and "." not in each["example"])]
    keys = [each for each in keys if each["distinct"] >= rows or each["distinct"] > share * rows]
    return sorted(keys, key=lambda each: (not is_id_name(each["column"]), not is_title(each["column"])))


def _possible_labels(columns: list[Facts]) -> list[str]:
    usable = [each for each in columns if each["role"] not in ("unused", "id", "date", "time", "features")]
    return [each["column"] for each in usable if each["distinct"] <= min(_MOST_CLASSES, each["filled"] / 2)]


def _shown(columns: list[Facts]) -> list[Facts]:
    return [{name: each[name] for name in ("column", "role", "blanks", "distinct", "example")} for each in columns]


def _roles(columns: list[Facts], prefix: str = "") -> Arguments:
    """Categories whose names differ only in a digit, as actor_1 and actor_2 do, feed one type."""
    groups = defaultdict(list)
    for each in columns:
        if each["role"] in ROLES:
            name = re.sub(r"\d+", "", each["column"]) if each["role"] == "category" else each["column"]
            text = prefix + each["column"] + (f":{each['form']}" if each["form"] else "")
            groups[ROLES.index(each["role"]), name].append(text)
    if len(groups) > MAX_TYPES:
        notice(f"Only {MAX_TYPES} columns can have roles. Give further numbers as `features`.")
    kept = sorted(groups, key=lambda group: group[0])[:MAX_TYPES]
    return [(ROLES[role], "+".join(sorted(groups[role, name]))) for role, name in sorted(kept)]
