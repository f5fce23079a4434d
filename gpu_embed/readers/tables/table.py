"""A table with a row for each node and a role for each column, as a star network."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from gpu_embed.data.features import Features
from gpu_embed.data.graphs import CENTER
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.readers.assembly import Coded, Edges, Pairs, edge_type
from gpu_embed.readers.edges.lists import check_type_count, read_weights
from gpu_embed.readers.edges.opening import reading_further
from gpu_embed.readers.edges.stars import read_star_parts
from gpu_embed.readers.formats.labels import column_labels
from gpu_embed.readers.names import warn_of_lookalikes
from gpu_embed.readers.options import FurtherEdges, ReadOptions
from gpu_embed.readers.parts import EdgeRows, Parts
from gpu_embed.readers.sheets import cells, dates
from gpu_embed.readers.sheets.cells import Items
from gpu_embed.readers.sheets.sheet import LARGEST, ROW_NUMBER, Sheet, key_names
from gpu_embed.readers.sheets.sources import open_sheet
from gpu_embed.readers.sheets.vectors import holds_vectors
from gpu_embed.readers.tables.roles import Role, column_names, parse_further_file, parse_roles
from gpu_embed.readers.text.files import source_name

_FEW_CONFLICTS = 0.05  # below this share, ids whose rows differ in their label are namesakes, not multi-labelled


def open_table(source: Any, options: ReadOptions, first: int = 0) -> tuple[Sheet, ReadOptions]:
    """With its key as a column, and the options with that as `id`. Without one, the rows count from `first`."""
    sheet = open_sheet(source, options, column_names(options))
    if options.id is None:
        options = replace(options, id=sheet.own_key or ROW_NUMBER)
        if not sheet.own_key:
            notice(f"{sheet.name}: no `id` is given, so the rows are numbered from {first}.")
    return sheet.with_key(str(options.id), first), options


def learning(recipe: dict[str, Any] | None) -> dict[str, Any]:
    """What reading a table learns, so that new rows are read alike. It starts as what an earlier table's did."""
    earlier = recipe or {}
    learned = {"words": earlier.get("words", cells.WORD_BREAK), "bins": dict(earlier.get("bins", {}))}
    learned |= {"time": earlier["time"]} if "time" in earlier else {}
    return learned | {name: dict(earlier[name]) for name in ("dates", "units", "decimals") if name in earlier}


def read_table(
    sheet: Sheet,
    options: ReadOptions,
    further: list[FurtherEdges],
    recipe: dict[str, Any] | None = None,
    *,
    prefix: str = "",
    used: Collection[int] = (),
    check: Callable[[EdgeRows], None] | None = None,
) -> StarNetwork:
    """With the `recipe` of an earlier table, its bins and its words are used.

    One of several tables has a `prefix` for the names of its types, and columns that are `used` for joins.
    `check` sees the rows of each further file.
    """
    key, roles = sheet.require(str(options.id)), parse_roles(sheet, options, prefix)
    label = None if options.label is None else sheet.require(options.label)
    title = None if options.title is None else (sheet.find if recipe else sheet.require)(options.title)
    _check_roles(sheet, roles, label)
    nodes, first_rows = _nodes(sheet, key)
    learned = learning(recipe)
    items, raw = read_cells(sheet, roles, learned, nodes)
    numbers = (by_row := as_numbers(raw)) and by_row.means(nodes.codes, len(nodes.ids))
    parts: dict[str, list[Pairs]] = defaultdict(list)
    for kind, found in items.items():
        parts[kind] = [Pairs(Coded(nodes.ids, nodes.codes[rows]), each, np.ones(len(rows))) for rows, each in found]
    for file in further:
        read = read_further_file(file, options)
        if check and read.rows:
            check(read.rows)
        for each in read.edges:
            _check_joined(source_name(file.source), each.pairs.first, nodes.ids, strict=recipe is None)
            parts[each.target].append(each.pairs)
    types = _role_types(nodes.ids, parts, roles)
    label = _label_of_new_rows(sheet, recipe) if label is None else label
    labels = None if label is None or options.no_labels else _labels(sheet, label, nodes)
    titles = None if title is None else Ids(pc.utf8_trim_whitespace(sheet.texts(title).take(first_rows)))
    if recipe is None:
        _report(sheet, types, labels, prefix, unused_columns(sheet, roles, {key, label, title, *used}))
    else:  # a known row loses the old values of these cells, also where they are blank
        labelled = "label" in recipe and sheet.find(recipe["label"]) is not None and not options.no_labels
        learned["cells"] = {"types": sorted(items), "label": labelled}
    types = {name: edges for name, edges in types.items() if edges.matrix.nnz}
    recipe = {"options": options.for_new_rows(), **learned, **({"label": options.label} if options.label else {})}
    return StarNetwork(nodes.ids, types, labels, recipe, sheet.name, titles, numbers=numbers)


def read_cells(
    sheet: Sheet, roles: list[Role], learned: dict[str, Any], nodes: Coded | None = None
) -> tuple[dict[str, list[Items]], dict[str, np.ndarray]]:
    """Each row's values by type, and its numbers and dates as they were before binning, NaN where blank."""
    items: dict[str, list[Items]] = defaultdict(list)
    raw: dict[str, np.ndarray] = {}
    for role in roles:
        binned = role.kind in ("number", "date")
        items[role.type] += (
            _bin_items(sheet, role, learned, raw) if binned else _text_items(sheet, role, nodes, learned)
        )
    return items, {
        name: np.where(np.isfinite(each), each.clip(-LARGEST, LARGEST), np.nan) for name, each in raw.items()
    }


def _role_types(ids: Ids, parts: dict[str, list[Pairs]], roles: list[Role]) -> dict[str, EdgeType]:
    types = {name: edge_type(ids, each) for name, each in sorted(parts.items())}
    for role in roles:
        if role.kind != "text":  # a value counts once, however many cells repeat it
            types[role.type] = EdgeType(types[role.type].ids, types[role.type].matrix.sign())
    return types


def as_numbers(raw: dict[str, np.ndarray]) -> Features | None:
    return Features(np.stack([*raw.values()], 1, dtype=np.float64), Ids(raw)) if raw else None


def further_files(options: ReadOptions) -> list[FurtherEdges]:
    return [parse_further_file(text, options.id) for text in options.edges]


def read_further_file(file: FurtherEdges, options: ReadOptions) -> Parts:
    """An edge list, or the named column of a table that also has the id column."""
    if options.id == ROW_NUMBER:
        raise InputError("`edges` name the table's rows by their ids, so the table needs `id`.")
    if file.column is None:
        with reading_further(options) as own:
            return read_star_parts(file.source, own, file.type)
    if file.column == options.label:
        raise InputError(f"{file.column} is the label, so it cannot also give edges.")
    wanted = [*key_names(options.id), *filter(None, (file.column, file.weight))]
    sheet = open_sheet(file.source, options.for_other_files(), wanted)
    sheet = sheet.with_key(options.id) if options.id else sheet
    (centers,) = sheet.ids(key := sheet.require(options.id) if options.id else int(sheet.indexed))
    weights = read_weights(sheet, sheet.require(file.weight) if file.weight else None)
    rows, values = cells.values(sheet, sheet.require(file.column))
    pairs = Pairs(Coded(centers.ids, centers.codes[rows]), values, weights[rows])
    return Parts([Edges(file.type, CENTER, file.type, pairs)], rows=EdgeRows(sheet, {key: CENTER}))


def _check_roles(sheet: Sheet, roles: list[Role], label: int | None) -> None:
    check_type_count(len({role.type for role in roles}), "The roles give")
    if label is not None and any(label in role.places for role in roles):
        raise InputError(f"{sheet.heading(label)} is the label, so it cannot also give edges. Take away one role.")
    if not len(sheet):
        raise InputError(f"{sheet.name} has a header and no rows.")


def _nodes(sheet: Sheet, key: int) -> tuple[Coded, np.ndarray]:
    """The node of each row, with the nodes in the table's order, and the first row of each node."""
    ((ids, codes),) = sheet.ids(key)
    warn_of_lookalikes(ids, "nodes")
    first_rows = np.sort(np.unique(codes, return_index=True)[1])
    if len(ids) < len(sheet):
        counts = np.bincount(codes)
        notice(
            f"{sheet.name}: {np.sum(counts > 1):,} repeated ids, such as {ids[int(np.argmax(counts))]!r}, "
            f"on {counts[counts > 1].sum():,} rows. Each is one node with the edges of all its rows."
        )
    return Coded(ids[codes[first_rows]], np.argsort(codes[first_rows]).astype(np.int32)[codes]), first_rows


def _bin_items(sheet: Sheet, role: Role, learned: dict[str, Any], raw: dict[str, np.ndarray]) -> list[Items]:
    """The bin of each number or date, and a date's month and weekday. Their values as numbers are put in `raw`."""
    found = []
    for place, name in zip(role.places, role.columns, strict=True):
        if role.kind == "number":
            unit, commas = learned.get("units", {}).get(name, ""), name in learned.get("decimals", ())
            raw[name], unit = sheet.quantities(place, sheet.options.missing, unit, commas)
            if sheet.has_decimal_commas(place):
                learned.setdefault("decimals", {})[name] = ","
            if endless := np.count_nonzero(np.isinf(raw[name])):
                notice(f"{sheet.name}: {endless:,} cells of {name} are infinite. They get a bin, and no number.")
            if unit:
                learned.setdefault("units", {})[name] = unit
            continue
        forms = learned.setdefault("dates", {})
        raw[name], forms[name] = sheet.dates(place, role.form, forms.get(name, ""))
        for cycle, (places, names) in dates.cycles(raw[name]).items():
            raw[f"{name} {cycle}"] = places + 1
            found.append(cells.chosen(places, names))
    columns = [raw[name] for name in role.columns]
    if role.type not in learned["bins"]:
        learned["bins"][role.type] = cells.bin_edges(np.concatenate(columns), sheet.options.bins)
    show = dates.shown if role.kind == "date" else "{:.15g}".format
    return [cells.binned(numbers, learned["bins"][role.type], show) for numbers in columns] + found


def _text_items(sheet: Sheet, role: Role, nodes: Coded | None, learned: dict[str, Any]) -> list[Items]:
    found = [cells.values(sheet, place, role.form) for place in role.places]
    if role.kind == "text":
        return [cells.words(_once_a_node(items, nodes) if nodes else items, learned["words"]) for items in found]
    for place, items in zip(role.places, found, strict=True):
        if holds_vectors(sheet, place, fractions=True) and len(items.values.ids) > len(items.rows) * 0.9:
            name = sheet.heading(place)
            raise InputError(f"{sheet.name}: {name} holds vectors, which are no {role.kind}. Pass `features` {name}.")
        warn_of_lookalikes(items.values.ids, f"values of {role.type}")
        if role.kind == "list":
            _check_separator(role, items)
    return found


def _once_a_node(items: Items, nodes: Coded) -> Items:
    """Without the cells that a repeated row repeats, whose words would count twice."""
    ids, codes = items.values
    _, kept = np.unique(nodes.codes[items.rows].astype(np.int64) * len(ids) + codes, return_index=True)
    return Items(items.rows[kept], Coded(ids, codes[kept]))


def _check_separator(role: Role, items: Items) -> None:
    if len(items.rows) and np.diff(items.rows).all():
        for sign in ",;":
            if pc.mean(pc.match_substring(items.values.ids.array, sign)).as_py() >= 0.5:
                warn(f"No cell of {role.type} holds {role.form!r}. To split at {sign!r}, end its role with :{sign}")


def _check_joined(name: str, centers: Coded, ids: Ids, *, strict: bool) -> None:
    unknown = centers.ids[ids.rows(centers.ids) < 0]
    if strict and len(unknown) == len(centers.ids) > 0:
        raise InputError(f"{name}: none of its ids, such as {unknown[0]!r}, is in the table. Use FILE:COLUMN.")
    if len(unknown):
        notice(f"{name}: ignored {len(unknown):,} ids that are not in the table, such as {unknown[0]!r}.")


def _label_of_new_rows(sheet: Sheet, recipe: dict[str, Any] | None) -> int | None:
    """The earlier table's label column, if this one has it and it holds a label."""
    place = sheet.find(recipe["label"]) if recipe and "label" in recipe else None
    return place if place is not None and len(cells.values(sheet, place, sheet.options.list_separator).rows) else None


def _labels(sheet: Sheet, place: int, nodes: Coded) -> Labels:
    labels, lists = column_labels(sheet, place, nodes)
    several = np.diff(labels.matrix.indptr) > 1
    if lists or not 0 < several.mean() < _FEW_CONFLICTS:
        return labels
    example = labels.ids[several][0]
    notice(
        f"{sheet.name}: left {several.sum():,} ids unlabelled whose rows differ in their label, such as {example!r}."
    )
    return Labels.from_pairs(*labels.take(~several).pairs())


def unused_columns(sheet: Sheet, roles: list[Role], used: Collection[int | None]) -> list[str]:
    places = sheet.unused([*used, *(place for role in roles for place in role.places)])
    return [sheet.heading(place) for place in places if sheet.names[place]]


def _report(sheet: Sheet, types: dict[str, EdgeType], labels: Labels | None, prefix: str, unused: list[str]) -> None:
    lines = [f"{sheet.name}: {len(sheet):,} rows."]
    for name, edges in types.items():
        blanks = np.sum(np.diff(edges.matrix.indptr) == 0)
        lines.append(f"  {name}: {edges.matrix.nnz:,} edges to {len(edges.ids):,} values; {blanks:,} nodes blank")
        if not edges.matrix.nnz:
            warn(f"{name} is blank in every row, and is left out.")
        elif edges.matrix.nnz == len(edges.ids) > 1 and name.startswith(prefix):  # others may be shared
            warn(f"{name} differs in every row, so it links no two nodes.")
    if labels:
        lines.append(f"  labels: {len(labels):,} nodes in {labels.variety}")
    notice("\n".join([*lines, f"  unused columns: {', '.join(unused)}"] if unused else lines))
