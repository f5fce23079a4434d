"""What the role flags say: `[TYPE=]COLUMN[+COLUMN...][:SEPARATOR]` and `[TYPE=]FILE[:COLUMN[:WEIGHT]]`."""

import re
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from gpu_embed.errors import InputError
from gpu_embed.readers.options import ROLES, ReadOptions
from gpu_embed.readers.sheet import Sheet


class Role(NamedTuple):
    kind: str  # one of ROLES
    type: str
    places: list[int]
    separator: str  # empty unless the cells are lists


class FurtherFile(NamedTuple):
    type: str
    path: str
    column: str | None
    weight: str | None


def _parts(text: str) -> tuple[str, list[str], str]:
    text, *separator = re.split(r":(\W+)$", text)
    name, _, columns = text.rpartition("=")
    return name, [column.strip() for column in columns.split("+")], "".join(separator)


def column_names(options: ReadOptions) -> list[str]:
    """Every name that the header may hold. A role may be a name as it stands, signs and all."""
    given = [text for role in ROLES for text in getattr(options, role)]
    parts = [name for text in given for name in _parts(text)[1]]
    return [name for name in (options.id, options.label, options.title, *given, *parts) if name]


def parse_roles(sheet: Sheet, options: ReadOptions) -> list[Role]:
    roles = []
    for kind in ROLES:
        for text in getattr(options, kind):
            name, columns, separator = ("", [text], "") if sheet.find(text) is not None else _parts(text)
            places = [sheet.require(column) for column in columns]
            separator = (separator or options.list_separator) if kind == "list" else ""
            roles.append(Role(kind, name or _type_name(columns), places, separator))
    return roles


def _type_name(columns: list[str]) -> str:
    """actor for actor_1_name and actor_2_name."""
    if len(columns) == 1:
        return columns[0]
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*columns, strict=False))
    shared = re.sub(r"[\W\d_]+$", "", "".join(letters[0] for letters in alike))
    return shared if len(shared) > 2 else "+".join(columns)


def parse_further_file(text: str) -> FurtherFile:
    found = re.fullmatch(r"(?:([^=:/\\]+)=)?((?:[A-Za-z]:[/\\])?[^:]+)(?::([^:]+))?(?::([^:]+))?", text)
    if Path(text).is_file():
        name, path, column, weight = None, text, None, None
    elif found:
        name, path, column, weight = found.groups()
    else:
        raise InputError(f"`edges` takes [TYPE=]FILE[:COLUMN[:WEIGHT]], not {text!r}.")
    return FurtherFile(name or column or Path(path).name.split(".")[0], path, column, weight)
