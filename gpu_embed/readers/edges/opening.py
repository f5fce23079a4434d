"""The one way in for edges, whatever wrote them: it says what it took the source to be, or refuses a doubt."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpu_embed.data.ids import Ids
from gpu_embed.errors import InputError, notice
from gpu_embed.readers.assembly import ONE_TYPE, union
from gpu_embed.readers.edges.adjacency import is_square_matrix, read_lists, read_matrix
from gpu_embed.readers.edges.columns import EdgeColumns, by_name
from gpu_embed.readers.edges.declared import Declared, read_declarations
from gpu_embed.readers.edges.layouts import COLUMN_LAYOUTS, NAME_THEM, by_layout, by_looks
from gpu_embed.readers.formats.graph_files import GRAPH_FORMATS, read_graph_file
from gpu_embed.readers.formats.networkx import from_networkx, is_networkx
from gpu_embed.readers.names import are_two_kinds, end_places, is_id_name, is_kind, meaning, name_key, stem
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets.sheet import Sheet
from gpu_embed.readers.sheets.sources import open_sheet, read_sheet
from gpu_embed.readers.text import files
from gpu_embed.readers.text.delimited import UnevenRowsError


@dataclass(frozen=True)
class EdgeFile(files.Opened):
    """A row for each edge, and what is known of them."""

    name: str
    sheet: Sheet
    columns: EdgeColumns
    declared: Declared
    sides: tuple[str, str]  # the node types at the two ends, where no columns give them
    headed: bool  # whether the source named its columns

    @property
    def recipe(self) -> dict[str, Any]:
        """What a model keeps, to read new rows alike."""
        return {} if self.headed or len(self.sheet.names) < 3 else {"usual": self.sheet.names}

    @property
    def is_typed(self) -> bool:
        return self.columns.source_type is not None

    @property
    def is_star(self) -> bool:
        """Whether the header says that the edges run from centres to attributes."""
        return not self.is_typed and bool({"center", "centre", "attribute"} & {*map(name_key, self.sheet.names)})

    @property
    def is_plain(self) -> bool:
        """Whether the file itself says that both ends are of one type."""
        return self.declared.sides is not None and self.sides[0] == self.sides[1] and not self.is_typed


def own_layout(source: Any, options: ReadOptions) -> str:
    """The layout of a source that is no sheet of rows and columns, or else nothing."""
    form = files.file_format(source)[1:] if options.layout in ("auto", "matrix") else options.layout
    if form not in (*GRAPH_FORMATS, "sif", "adjacency") or isinstance(source, files.Opened):
        return ""
    if not files.is_path(source):
        raise InputError(f"`layout` {form} is for a file, not for a {files.source_name(source)}.")
    return form


def has_attributes(source: Any, options: ReadOptions) -> bool:
    """Whether the source is a whole graph, so that `label` and `features` may name attributes of its nodes."""
    return is_networkx(source) or own_layout(source, options) in GRAPH_FORMATS


def names_attribute(source: Any, features: Any, options: ReadOptions) -> bool:
    named = isinstance(features, str) and not files.file_format(features) and not Path(features).exists()
    return named and has_attributes(source, options)


def refuse_table_options(source: Any, options: ReadOptions) -> None:
    if options.title or (options.label and not has_attributes(source, options)):
        raise InputError(
            "`label` and `title` name a table's columns, and need `id` or a role such as `category`; "
            "`gpu-embed info` suggests them. For a file of edges, use `labels`."
        )


@contextmanager
def reading_further(options: ReadOptions) -> Iterator[ReadOptions]:
    """The options for one of `edges`. A table has no layout, so beside one `layout` is the only further file's."""
    beside_table = options.has_roles or bool(getattr(options, "table", ()))
    own = beside_table and len(options.edges) == 1 and options.layout not in ("xlsx", "jsonl")
    try:
        yield replace(options.for_other_files(), layout=options.layout if own else "auto")
    except files.LayoutError as error:
        raise InputError(
            f"{error} But `columns`, `header` and `separator`{'' if own else ', and here `layout`,'} apply to the main "
            "file alone. For one of `edges`, put the columns' names on its first line."
        ) from error


def open_edges(
    source: Any,
    options: ReadOptions,
    sides: tuple[str, str] | None = None,
    hints: Collection[Any] = (),
    *,
    apart: bool = False,
    usual: Sequence[str] = (),
    choose: Callable[[Sheet], dict[str, int]] = lambda _: {},
    features: str | None = None,
    typed: bool = True,
) -> EdgeFile:
    """`sides` are the two ends' types if the user gave them, and `hints` other names that the user gave to types.

    With `apart` the caller takes the two columns as two sets of nodes unless the file says otherwise, as a star does.
    A few new rows show too little to guess from, so without a header they get the old rows' `usual` names.
    Once the columns have names, it may `choose` the places of some of `EdgeColumns`. `features` and `typed` are
    as for `from_networkx`.
    """
    if isinstance(source, EdgeFile):
        return source
    form = own_layout(source, options)
    if has_attributes(source, options):
        name, graph = files.source_name(source), read_graph_file(source, form, options.encoding) if form else source
        edges, parts = from_networkx(graph, name, options, features, typed=typed)
        sheet = open_sheet(edges, ReadOptions()).without(0).named(name, "edge")
        own, way = None if "source_type" in edges else ONE_TYPE, graph.is_directed()
        declared = Declared(GRAPH_FORMATS.get(form, ""), "", own, way, False, parts.nodes, parts.labels, parts.features)
    elif form:
        sheet, declared = read_lists(source, options, related=form == "sif")
    else:
        sheet, declared = _open_rows(source, options)
    layout = options.layout if options.layout in COLUMN_LAYOUTS and not options.columns else ""
    headed, guessed = any(sheet.names), not (layout or declared.layout or any(sheet.names))
    if guessed and len(usual) == len(sheet.columns):
        sheet, guessed = replace(sheet, names=[*usual]), False
    elif guessed:
        sheet = replace(sheet, names=by_looks(sheet, counted=declared.counted))
    elif layout or not headed:
        sheet = replace(sheet, names=by_layout(sheet, layout or declared.layout))
    columns = by_name(sheet, given := choose(sheet))
    if headed and not (layout or options.columns):
        _check_wide(sheet, columns, named="target" in given)
    if columns.direction is not None:
        sheet, declared = _with_directions(sheet, columns, declared)
    declared = replace(declared, sides=_named_sides(sheet, columns, hints) or declared.sides)
    if guessed and not (sides or apart):
        _check_sides(sheet, columns)
    if sides and declared.sides:
        declared = _renamed(declared, declared.sides, sides)
    sides = sides or declared.sides or ONE_TYPE
    found = EdgeFile(sheet.name, sheet, columns, declared, sides, headed and not (layout or form))
    if (
        (sheet.frame is None and isinstance(source, Sheet))
        or files.is_path(source)
        or (guessed and len(sheet.columns) > 2)
    ):
        notice(_account(found, apart))
    for note in sheet.notes.values():
        notice(note)
    if unused := [sheet.heading(place) for place in sheet.unused(columns)]:
        notice(f"{sheet.name}: unused columns: {', '.join(unused)[:300]}. {NAME_THEM}")
    return found


def _open_rows(source: Any, options: ReadOptions) -> tuple[Sheet, Declared]:
    try:
        sheet = read_sheet(pd.DataFrame(source) if isinstance(source, list) else source, options)
    except UnevenRowsError as error:
        if error.headed:
            raise
        advice = "If each line is a node and then its neighbours, pass `layout='adjacency'`"
        related = "; with a relation after the node, `layout='sif'`" if re.search(r"[^\W\d]", error.line) else ""
        raise files.LayoutError(f"{error} {advice}{related}.") from error
    guess = options.layout not in COLUMN_LAYOUTS and not options.columns
    if options.layout == "matrix" or (guess and is_square_matrix(sheet)):
        return read_matrix(sheet)
    if guess:
        _check_index(sheet)
    return read_declarations(sheet.without_index(2), guess=guess)


def _check_index(sheet: Sheet) -> None:
    """Rows with names, beside numbers under names that mean nothing, are a matrix sooner than edges with an index."""
    names = sheet.names[1:]
    if not sheet.indexed or len(names) < 2 or not len(sheet) or sheet.mostly_numbers(0) or end_places(names):
        return
    if not any(meaning(name) or is_kind(name) or is_id_name(name) for name in names) and all(
        sheet.mostly_numbers(place + 1) for place in range(min(len(names), 20))
    ):
        raise files.LayoutError(
            f"{sheet.name} has named rows of numbers. Pass `layout='matrix'` if each column is a node too, "
            "or `layout='edges'` if the first two columns of numbers are the nodes."
        )


def _check_wide(sheet: Sheet, columns: EdgeColumns, *, named: bool) -> None:
    """A row for each user and a column for each item, whose cells are no ids. The target may have been `named`."""
    name, unused = sheet.names[columns.target], sheet.unused(columns)
    if not unused or end_places(sheet.names) or not all(map(sheet.only_numbers, range(1, min(len(sheet.columns), 50)))):
        return
    # item_1, item_2 and item_3 are a series, and V1 to V4 may be any columns.
    series = [*map(stem, sheet.names)].count(stem(name)) >= (3 if is_kind(name) else 5)
    known = columns.target > 0 and (meaning(name) == "attribute" or is_kind(name) or is_id_name(name))
    explained = (named or known) and len(unused) < 10
    if series or (not explained and pc.count_distinct(sheet.texts(0)).as_py() == len(sheet) > 2):
        raise files.LayoutError(
            f"{sheet.name} looks like a matrix, with a row for each node and a column for each other one. "
            f"If so, pass `layout='matrix'`. If its rows are edges: {NAME_THEM}"
        )


def _with_directions(sheet: Sheet, columns: EdgeColumns, declared: Declared) -> tuple[Sheet, Declared]:
    """Gephi gives each edge's direction. Among directed edges, an undirected one becomes two."""
    words = pc.utf8_lower(pc.utf8_trim_whitespace(sheet.texts(columns.direction or 0)))
    both = np.flatnonzero(pc.is_in(words, pa.array(["undirected", "mutual"])))
    declared = replace(declared, what="Gephi's edge table", sides=ONE_TYPE, directed=len(both) < len(sheet))
    if not 0 < len(both) < len(sheet):
        return sheet, declared
    count, sheet = len(sheet), sheet.take(np.concatenate([np.arange(len(sheet)), both]))
    arrays = list(sheet.columns)
    ends = [sheet.texts(place).cast(pa.large_string()) for place in columns[:2]]
    for place, own, other in zip(columns[:2], ends, ends[::-1], strict=True):
        arrays[place] = pa.chunked_array([*own[:count].chunks, *other[count:].chunks])
    return replace(sheet, columns=arrays), declared


def _named_sides(sheet: Sheet, columns: EdgeColumns, hints: Collection[Any]) -> tuple[str, str] | None:
    """The types that the header gives: Neo4j's in brackets, or names such as user and item."""
    names = sheet.names[columns.source], sheet.names[columns.target]
    first, second = (re.search(r"(?:START|END)[ _]?ID\s*[(（](.+)[)）]", name, re.IGNORECASE) for name in names)
    if first and second:
        return first[1], second[1]
    kinds = stem(names[0]), stem(names[1])
    if kinds[0].lower() == kinds[1].lower() or not all(kinds) or meaning(kinds[0]) == "center":
        return None
    return kinds if kinds[0] in hints or kinds[1] in hints or are_two_kinds(*kinds) else None


def _check_sides(sheet: Sheet, columns: EdgeColumns) -> None:
    """Users rate items, and each other too. It matters where the two columns share ids."""
    if columns.weight is None or columns.time is None or columns.relation is not None:
        return
    first, second = (pc.unique(sheet.texts(place)) for place in columns[:2])
    weights = sheet.numbers(columns.weight)
    rated = weights.min() >= 0 and 1 < weights.max() <= 10
    if rated and sheet.mostly_numbers(columns.source) and pc.any(pc.is_in(first, second.cast(first.type))).as_py():
        names = ",".join(name or "-" for name in sheet.names)
        ratings = names.replace("source", "user").replace("target", "item")
        ways = "`layout='ratings'`", "`layout='edges'`"
        if tuple(sheet.names) != COLUMN_LAYOUTS["edges"]:
            ways = f"`columns` {ratings}", f"`columns` {names}"
        raise files.LayoutError(
            f"{sheet.name} has no header, and looks like ratings with their times. Pass {ways[0]} if users rate "
            f"items, which have ids of their own, or {ways[1]} if both columns name the same nodes."
        )


def _renamed(declared: Declared, old: tuple[str, str], new: tuple[str, str]) -> Declared:
    """With the user's names for the types. Of one type that the user splits in two, only the edges tell the nodes."""
    if old[0] == old[1] and new[0] != new[1]:
        return replace(declared, nodes={}, labels={}, features={})
    names, nodes = dict(zip(old, new, strict=True)), dict[str, Ids]()
    for kind, ids in declared.nodes.items():
        nodes[names[kind]] = union(ids, nodes.get(names[kind], ids))
    labels = {names[kind]: each for kind, each in declared.labels.items()}
    features = {names[kind]: each for kind, each in declared.features.items()}
    return replace(declared, nodes=nodes, labels=labels, features=features)


def _account(file: EdgeFile, apart: bool) -> str:
    """One line on how the file was read."""
    sheet, (first, second) = file.sheet, file.sides
    roles = sorted((place, role) for role, place in file.columns._asdict().items() if place is not None)
    shown = [
        role
        if not file.headed or name_key(sheet.names[place]) == name_key(role)
        else f"{role} = {sheet.heading(place)}"
        for place, role in roles
    ]
    if file.is_typed:
        nodes = "nodes of the types that it names"
    elif first != second:
        nodes = f"two types of node, {first} and {second}"
    else:
        nodes = "two sets of nodes" if (apart or file.is_star) and not file.is_plain else "one type of node"
    way = {True: ", directed", False: ", undirected", None: ""}[file.declared.directed if first == second else None]
    time = "; the time is no weight" if file.columns.time is not None else ""
    return (
        f"{sheet.name}: read as {file.declared.what}, {len(sheet):,} rows of {', '.join(shown)}; {nodes}{way}{time}. "
        "`layout` and `columns` overrule this."
    )
