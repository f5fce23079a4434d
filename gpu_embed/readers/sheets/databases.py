"""SQLite files: their tables, which are named as FILE/TABLE, and the keys and joins that they declare."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gpu_embed.errors import InputError, notice, suggestion
from gpu_embed.readers.text.files import file_format, is_path, opening


class Reference(NamedTuple):
    """A foreign key. Several columns are written as store+week."""

    table: str
    column: str
    other: str
    key: str

    def __str__(self) -> str:
        return f"{self.table}.{self.column}={self.other}"

    def leads_to(self, key: str | None) -> bool:
        return self.key.lower() == str(key).lower()


class Declarations(NamedTuple):
    keys: dict[str, str | None]  # by table
    references: list[Reference]


def is_database(source: Any) -> bool:
    return file_format(source) == ".sqlite"


def holds_several(source: Any) -> bool:
    """Whether the source is a database of related tables, and not of just one."""
    if not is_database(source):
        return False
    with _connected(source) as connection:
        return len(_names(connection, "table")) > 1


@contextmanager
def _connected(source: Any) -> Iterator[sqlite3.Connection]:
    with (
        opening(source, sqlite3.Error, UnicodeError) as path,
        closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection,
    ):
        yield connection


def _names(connection: sqlite3.Connection, *kinds: str) -> list[str]:
    listed = connection.execute("SELECT name, type FROM sqlite_master WHERE sql NOT LIKE 'CREATE VIRTUAL%'")
    return [name for name, kind in listed if kind in kinds and not name.startswith("sqlite_")]


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _primary_key(connection: sqlite3.Connection, table: str) -> str:
    columns = connection.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [table])
    return "+".join(name for (name,) in columns)


def table_at(source: Any) -> tuple[Path, str] | None:
    """The file and the table that FILE/TABLE names, or the only table of a FILE. None for any other source."""
    if not is_path(source):
        return None
    if is_database(source):
        with _connected(source) as connection:
            names = _names(connection, "table")
        if len(names) != 1:
            example = f", as in {source}/{names[0]}, or give the whole file to `gpu-embed graph`" if names else ""
            raise InputError(f"{source} holds {len(names)} tables: {', '.join(names)[:300]}. Name one{example}.")
        return Path(source), names[0]
    path = Path(source).expanduser()
    file = next((each for each in path.parents if each.is_file()), None)
    return (file, path.relative_to(file).as_posix()) if file and is_database(file) else None


def read_rows(file: Path, table: str) -> tuple[pd.DataFrame, str]:
    """A table or a view as Python's values, and its primary key. SQLite keeps the type BOOLEAN as numbers."""
    with _connected(file) as connection:
        names = _names(connection, "table", "view")
        if table.lower() not in map(str.lower, names):
            raise InputError(f"{file} has no table {table!r}.{suggestion(table, names)} It has: {', '.join(names)}.")
        rows = connection.execute(f"SELECT * FROM {_quoted(table)}")
        frame = pd.DataFrame(rows.fetchall(), columns=[each[0] for each in rows.description], dtype=object)
        for (name,) in connection.execute("SELECT name FROM pragma_table_info(?) WHERE type LIKE 'BOOL%'", [table]):
            frame[name] = pd.Series([{0: False, 1: True}.get(cell, cell) for cell in frame[name]], dtype=object)
        return frame, _primary_key(connection, table)


def declarations(source: Any) -> Declarations:
    """Of the tables that have rows. A table's key is its primary key, or else the columns that others refer to."""
    with _connected(source) as connection:
        names = _names(connection, "table")
        filled = [name for name in names if connection.execute(f"SELECT 1 FROM {_quoted(name)} LIMIT 1").fetchone()]
        keys = {name: _primary_key(connection, name) or None for name in filled}
        spelt, found = {name.lower(): name for name in filled}, []
        for name in filled:
            query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq'
            for (_, other), rows in groupby(connection.execute(query, [name]).fetchall(), lambda row: row[:2]):
                if other := spelt.get(other.lower()):
                    found.append(_reference(name, other, {column: key for *_, column, key in rows}, keys[other]))
    if not filled:
        raise InputError(f"{source} holds no table with rows.")
    if empty := [name for name in names if name not in keys]:
        notice(f"{source}: left out {', '.join(empty)}, for having no rows.")
    for each in found:
        keys[each.other] = keys[each.other] or each.key or None
    return Declarations(keys, found)


def _reference(table: str, other: str, pairs: dict[str, str | None], primary: str | None) -> Reference:
    """With the columns in the order of the primary key, which is meant where the `pairs` name no other."""
    order = {name: place for place, name in enumerate((primary or "").lower().split("+"))}
    columns = sorted(pairs, key=lambda column: order.get((pairs[column] or "").lower(), 0))
    key = "+".join(filter(None, map(pairs.get, columns)))
    return Reference(table, "+".join(columns), other, key or primary or "")
