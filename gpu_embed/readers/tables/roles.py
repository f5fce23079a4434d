"""What roles and `edges` say: `[TYPE=]COLUMN[+COLUMN...][:SEPARATOR]` and `[TYPE=]FILE[:COLUMN[:WEIGHT]]`."""

import re
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from gpu_embed.errors import InputError
from gpu_embed.readers.names import meaning
from gpu_embed.readers.options import ROLES, FurtherEdges, ReadOptions
from gpu_embed.readers.sheets.sheet import Sheet, key_names


class Role(NamedTuple):
    kind: str  # one of ROLES
    type: str
    places: list[int]
    columns: list[str]  # as the role spells them
    form: str  # what splits a list, or the format of a date


def _parts(text: str) -> tuple[str, list[str], str]:
    text, *separator = re.split(r":(\W+|%[A-Za-z].*)$", text)
    name, _, columns = text.rpartition("=")
    return name, [column.strip() for column in columns.split("+")], "".join(separator)


def column_names(options: ReadOptions) -> list[str]:
    """Every name that the header may hold. A role may be a name as it stands, signs and all."""
    given = [text for role in ROLES for text in getattr(options, role)]
    parts = [name for text in given for name in _parts(text)[1]]
    return [name for name in (*key_names(options.id), options.label, options.title, *given, *parts) if name]


def parse_roles(sheet: Sheet, options: ReadOptions, prefix: str = "") -> list[Role]:
    """`prefix` goes before the names of the columns, and so of the types that are named after them."""
    roles = []
    for kind in ROLES:
        for text in getattr(options, kind):
            name, columns, form = ("", [text], "") if sheet.find(text) is not None else _parts(text)
            places = [sheet.require(column) for column in columns]
            form = {"list": form or options.list_separator, "date": form}.get(kind, "")
            spelt = [prefix + column for column in columns]
            roles.append(Role(kind, name or prefix + _type_name(columns), places, spelt, form))
    return roles


def _type_name(columns: list[str]) -> str:
    """actor for actor_1_name and actor_2_name."""
    if len(columns) == 1:
        return columns[0]
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*columns, strict=False))
    shared = re.sub(r"[\W\d_]+$", "", "".join(letters[0] for letters in alike))
    return shared if len(shared) > 2 else "+".join(columns)


def parse_further_file(text: str | FurtherEdges, key: str | None) -> FurtherEdges:
    """`key` is the id column of the table that the edges go with."""
    if isinstance(text, FurtherEdges):
        names = [str(name) for name in getattr(text.source, "column_names", getattr(text.source, "columns", []))]
        others = [name for name in names if name != key]
        column = text.column
        if column is None and key in names:
            column = text.type if text.type in others else others[0] if len(others) == 1 else None
        default = names[1] if len(names) > 1 and not (names[1].isdigit() or meaning(names[1])) else "edges"
        return text._replace(type=text.type or column or default, column=column, named=bool(text.type))
    found = re.fullmatch(r"(?:([^=:/\\]+)=)?((?:[A-Za-z]:[/\\])?[^:]+)(?::([^:]+))?(?::([^:]+))?", text)
    if Path(text).is_file():
        name, path, column, weight = None, text, None, None
    elif found:
        name, path, column, weight = found.groups()
    else:
        raise InputError(f"`edges` takes [TYPE=]FILE[:COLUMN[:WEIGHT]], not {text!r}.")
    return FurtherEdges(name or column or Path(path).name.split(".")[0], path, column, weight, bool(name))
