"""Files with a row for each node: adjacency lists, Cytoscape's SIF, and matrices with names."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_embed.data.graphs import NODE
from gpu_embed.data.ids import Ids
from gpu_embed.data.numbers import looks_numeric
from gpu_embed.errors import InputError
from gpu_embed.readers.assembly import GRID, ONE_TYPE, encode
from gpu_embed.readers.edges.declared import Declared, edge_sheet
from gpu_embed.readers.names import is_id_name, is_person, meaning
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets.sheet import Sheet, as_text
from gpu_embed.readers.sheets.sources import text_of
from gpu_embed.readers.text.dialects import separator_sign


def read_lists(source: Any, options: ReadOptions, *, related: bool) -> tuple[Sheet, Declared]:
    """Each line is a node, then a relation if they are `related`, and then any number of nodes."""
    lines, heads, relations, tails, nodes = [], [], [], [], []
    for line, (node, *rest) in _rows(source, options):
        nodes.append(node := node if related else node.removesuffix(":"))
        if related and len(rest) == 1:
            raise InputError(f"{source}, line {line}: expected a node, a relation and further nodes, found two fields.")
        others = rest[related:]
        lines += [line] * len(others)
        heads += [node] * len(others)
        relations += rest[:related] * len(others)
        tails += others
    first, second, relation, listed = (pa.array(each, pa.string()) for each in (heads, tails, relations, nodes))
    origin = Sheet(str(source), [], [], options, lambda row: f"{source}, line {lines[row]}")
    ids = encode(listed).ids
    if related:
        sheet = edge_sheet(origin, source=first, relation=relation, target=second)
        return sheet, Declared("Cytoscape's SIF", sides=ONE_TYPE, nodes={NODE: ids})
    known = pc.is_in(second, listed)
    numbered = pc.all(pc.utf8_is_digit(second)).as_py()
    # Users and items that are each numbered from 0 share ids by chance: some user then lists its own.
    one = pc.all(known).as_py() and not pc.any(pc.equal(first, second)).as_py() if numbered else pc.any(known).as_py()
    sides = ONE_TYPE if one else ("user", "item")
    return edge_sheet(origin, source=first, target=second), Declared(
        "adjacency lists", "", sides, nodes={sides[0]: ids}
    )


def _rows(source: Any, options: ReadOptions) -> Iterator[tuple[int, list[str]]]:
    """The number and the filled fields of each line that is no comment."""
    data, separator = text_of(source, options)
    comment = r"" if options.comments == "yes" else r"(?![^\s#])"
    text = re.sub(r"\A#.*(?=\n# GMT )", "", data.decode())  # NetworkX starts with the command that wrote the file
    text = re.sub(rf'(?mi)^"?(#{comment}|% |sep=).*', "", text)
    if options.header == "yes":
        text = re.sub(r"\S.*", "", text, count=1)
    if separator:
        sign = separator_sign(separator)
    elif re.search(r"[^\d\s,;:|\"]", text):
        sign = "\t" if "\t" in text else _commonest_sign(text)
    else:  # among numbers every sign separates
        sign, text = " ", re.sub(r"[^\d\n]", " ", text)
    try:
        for number, line in enumerate(text.split("\n"), 1):
            fields = (
                next(csv.reader([line], delimiter=sign, skipinitialspace=True)) if '"' in line else line.split(sign)
            )
            if filled := [*filter(None, map(str.strip, fields))]:
                yield number, filled
    except csv.Error as error:
        raise InputError(f"{source}, line {number}: {error}.") from error


def _commonest_sign(text: str) -> str:
    """The one on most lines: names such as 1,2-diol have commas, and names between commas have spaces."""
    lines = [line.strip() for line in text[: 1 << 18].split("\n")]
    counts = {sign: sum(sign in line for line in lines) for sign in ";,| "}
    return max(counts, key=counts.__getitem__)


def is_square_matrix(sheet: Sheet) -> bool:
    """Whether the rows have the columns' names, or else it is a square of 0 and 1, or with 0 on its diagonal."""
    width = len(sheet.columns)
    if width < 3 or not width - 1 <= len(sheet) <= width + 1:
        return False
    sheet = _with_header(sheet)
    if any(sheet.names) and sheet.names != [*map(str, range(width))]:
        if {*sheet.names[1:]} != {*_row_ids(sheet)} or len(sheet) != width - 1:
            return False
        if width > 5 or sheet.names[1:] != [*map(str, range(width - 1))]:  # else pandas' names for any columns
            return True
        sheet = sheet.without(0)
    if not len(sheet) == len(sheet.columns) > 2:
        return False
    diagonal = (column[place].as_py() for place, column in enumerate(sheet.columns))
    cells = (cell for column in sheet.columns for cell in column.unique().to_pylist())
    return _are_all("0", diagonal) or _are_all("[01]", cells)


def _are_all(digit: str, cells: Iterable[Any]) -> bool:
    return all(re.fullmatch(rf"{digit}([.,]0*)?(e\+00)?", str(cell).strip()) for cell in cells)


def read_matrix(sheet: Sheet) -> tuple[Sheet, Declared]:
    """An edge for each cell that is neither 0 nor blank. Rows and columns without names are numbered from 0."""
    sheet = _with_header(sheet)
    if sheet.indexed and _is_corner(sheet.names[1:]):  # a frame's running numbers
        sheet = sheet.without(0)
    named_rows = any(sheet.names) and (sheet.indexed or _is_corner(sheet.names) or len(sheet) != len(sheet.columns))
    if named_rows or not sheet.only_numbers(0):
        rows, sheet = _row_ids(sheet), sheet.without(0)
    else:
        rows = Ids(sheet.names) if any(sheet.names) else Ids.numbered(len(sheet))
    if not sheet.columns:
        raise InputError(f"{sheet.name} has one column, and so is no matrix. Check `separator`.")
    square = len(rows) == len(sheet.columns)
    columns = Ids(sheet.names) if any(sheet.names) else rows if square else Ids.numbered(len(sheet.columns))
    found, weights = [], []
    for place in range(len(columns)):
        values = np.nan_to_num(sheet.numbers(place), posinf=np.inf, neginf=-np.inf)
        found.append(np.flatnonzero(values))
        weights.append(values[found[-1]])
    first, second = np.concatenate(found), np.repeat(np.arange(len(columns)), [*map(len, found)])
    origin = replace(sheet, where=lambda edge: sheet.where(int(first[edge])), separator="")
    edges = edge_sheet(origin, source=rows[first].array, target=columns[second].array, weight=np.concatenate(weights))
    row_ids, column_ids = (encode(each.array).ids for each in (rows, columns))
    if "" in row_ids or "" in column_ids or (len(row_ids), len(column_ids)) != (len(rows), len(columns)):
        raise InputError(f"{sheet.name}: each row and each column of a matrix needs a name of its own.")
    sides = ONE_TYPE if row_ids == column_ids else GRID
    nodes = dict(zip(sides, (row_ids, column_ids), strict=True))
    return replace(edges, options=ReadOptions()), Declared("an adjacency matrix", sides=sides, nodes=nodes)


def _with_header(sheet: Sheet) -> Sheet:
    """Nodes that are numbers make a header look like a row. Its corner is then no number."""
    if any(sheet.names) or len(sheet) < 2:
        return sheet
    top = [as_text(column[:1], sheet.name)[0].as_py().strip() for column in sheet.columns]
    body = replace(sheet.take(np.arange(1, len(sheet))), names=top, notes={})
    if top == [*map(str, range(len(top)))] and len(body) == len(top) > 3:  # pandas' names, without its index
        return body
    if not top[0] or _is_corner(top):
        return body
    numbers = not looks_numeric(top[0]) and body.mostly_numbers(0)
    return body if numbers or (not top[0][0].isdigit() and {*top[1:]} == {*_row_ids(body)}) else sheet


def _is_corner(names: list[str]) -> bool:
    """Whether the first name, such as user_id, says what the rows are, and is not one of the columns' own series."""
    if len(names) < 2 or re.search(r"\d$", names[0]):
        return False
    return is_id_name(names[0]) or is_person(names[0]) or meaning(names[0]) in ("node", "title")


def _row_ids(sheet: Sheet) -> Ids:
    return Ids(pc.utf8_trim_whitespace(sheet.texts(0)))
