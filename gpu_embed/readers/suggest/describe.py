"""What a source holds."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from gpu_embed.data.graphs import Graph
from gpu_embed.data.networks import AttributedNetwork, StarNetwork
from gpu_embed.errors import InputError
from gpu_embed.readers import catalogue
from gpu_embed.readers.attributed import read_attributed
from gpu_embed.readers.edges.adjacency import is_square_matrix
from gpu_embed.readers.edges.declared import read_declarations
from gpu_embed.readers.edges.opening import EdgeFile, open_edges, own_layout
from gpu_embed.readers.formats.matrices import is_matrix
from gpu_embed.readers.graph import given_sides, read_graph
from gpu_embed.readers.interactions import read_interactions
from gpu_embed.readers.names import (
    end_places,
    is_person,
    is_relation_name,
    is_time_name,
    meaning,
    name_key,
    triple_places,
    weight_place,
)
from gpu_embed.readers.options import ROLES, GraphOptions
from gpu_embed.readers.sheets.databases import declarations, holds_several
from gpu_embed.readers.sheets.sheet import Sheet, key_names
from gpu_embed.readers.sheets.sources import open_sheet, read_sheet
from gpu_embed.readers.star import read_star
from gpu_embed.readers.suggest.columns import Facts
from gpu_embed.readers.suggest.suggestions import Arguments, suggest_joins, suggest_roles
from gpu_embed.readers.text.delimited import UnevenRowsError
from gpu_embed.readers.text.files import file_format

_GRAPH_OPTIONS = "table", "join", "node_types", "directed", "time"


class Description(NamedTuple):
    facts: Facts  # JSON
    arguments: Arguments | None = None  # for tables that have no roles yet, those that they could take


def describe(
    sources: list[str],
    features: Mapping[str | None, Any] | None = None,
    labels: Any = None,
    validation: Any = None,
    target: str | None = None,
    **options: Any,
) -> Description:
    """The columns of tables that have no roles yet, or else the sizes of the network. `features` are by node type."""
    reading, features = GraphOptions.create(**options), features or {}
    has_roles = any(getattr(reading, role) for role in ROLES) or bool(reading.id and reading.edges)
    if len(sources) > 1:
        if has_roles or reading.table or reading.join:
            raise InputError("With roles or joins, give each file as a `table`. Files alone get suggestions.")
        sheets = [open_sheet(source, replace(reading, header="yes")) for source in sources]
        facts, arguments = suggest_joins(sheets, target, reading)
        return Description({"kind": "tables", **facts}, arguments)
    data: Any = sources[0] if sources else None
    about: Facts = {"name": data} if data else {}
    if (database := holds_several(data)) and not (has_roles or reading.table or reading.join):
        declared = declarations(data)
        sheets = [open_sheet(f"{data}/{name}", reading) for name in declared.keys]
        facts, arguments = suggest_joins(sheets, target, reading, declared)
        return Description(about | {"kind": "tables", **facts}, arguments)
    typed = bool(database or target or validation or any(features) or options.keys() & _GRAPH_OPTIONS)
    attributed = bool(features and not has_roles) or file_format(data) in (".mat", ".mtx", ".cites")
    if catalogue.is_named(data):
        about |= {name: getattr(catalogue.DATASETS[data], name) for name in ("kind", "about", "credit", "licence")}
        attributed = about["kind"] == "attributed"
        if about["kind"] == "interactions":
            log = read_interactions(data, **options)
            return Description(about | {"users": len(log.users), "items": len(log.items), "pairs": log.edge_count})
    elif data and not (has_roles or database or is_matrix(data) or file_format(data) == ".mat"):
        named = [*key_names(reading.id), *filter(None, [reading.label])]
        found = _table_or_edges(data, reading, named, must_be_edges=typed or attributed, hints={target, *features})
        if isinstance(found, Sheet):
            facts, arguments = suggest_roles(found, reading)
            return Description(about | {"kind": "table", **facts}, arguments)
        sides = found.declared.sides
        attributed = attributed or (found.headed and _names_links(found.sheet) and not sides)
        typed = typed or found.is_typed or bool(sides) or (found.columns.relation in (0, 1) and not found.is_star)
        about |= {"jobs": _jobs(found, star=not (typed or attributed))}
        data, options = found, {name: value for name, value in options.items() if name != "label"}
    if typed:
        graph = read_graph(data, features, labels=labels, validation=validation, target=target, **options)
        return Description(about | _graph_facts(graph))
    if attributed:
        return Description(
            about | _attributed_facts(read_attributed(data, features.get(None), labels=labels, **options))
        )
    return Description(about | _star_facts(read_star(data, labels=labels, features=features.get(None), **options)))


def _jobs(file: EdgeFile, *, star: bool) -> list[str]:
    """The commands that suit a file of edges."""
    if file.is_star:
        return ["star"]
    log = is_person(file.sides[0]) and not is_person(file.sides[1]) and file.columns.relation is None
    return ["star"] * star + ["interactions"] * log + ["graph", "links"]


def _table_or_edges(
    data: str, options: GraphOptions, named: list[str], *, must_be_edges: bool, hints: set[Any]
) -> Sheet | EdgeFile:
    """A table is what has `named` columns, or a header that does not read as an edge list's."""
    source: Any = data
    if not own_layout(data, options) and (named or options.layout in ("auto", "xlsx", "jsonl")):
        with suppress(UnevenRowsError):  # `open_edges` has advice for it
            source = read_sheet(data, options, named)
    if isinstance(source, Sheet) and (named or not (must_be_edges or is_square_matrix(source))):
        sheet = read_declarations(source, guess=True)[0] if not named else source
        if not any(sheet.names) and len(sheet.columns) > 5:  # too wide for an edge list
            return open_sheet(data, replace(options, header="yes"))
        if named or _is_table(sheet):
            return open_sheet(sheet, options)
    links = must_be_edges or (isinstance(source, Sheet) and _names_links(source))
    return open_edges(source, options, given_sides(options), hints, apart=not links)


def _names_links(sheet: Sheet) -> bool:
    """Whether the header is that of a plain graph: source and target, and no relation."""
    related = any(meaning(name) == "type" or is_relation_name(name) for name in sheet.names)
    return {"source", "target"} <= {*map(name_key, sheet.names)} and not related


def _is_table(sheet: Sheet) -> bool:
    sheet = sheet.without_index(2)
    if not any(sheet.names) or not len(sheet) or sheet.meaning("attribute") is not None:
        return False
    if end_places(sheet.names) or triple_places(sheet.names):
        return False
    if sheet.own_key and "+" not in sheet.own_key:
        return True
    known = {sheet.meaning("type"), weight_place(sheet.names)}
    others = [name for place, name in enumerate(sheet.names) if place not in known and not is_time_name(name)]
    return len(others) > 2 or pc.count_distinct(sheet.texts(0)).as_py() == len(sheet)


def _attributed_facts(network: AttributedNetwork) -> Facts:
    alone = int(np.sum(np.diff(network.adjacency.indptr) == 0))
    facts = {"kind": "attributed", "nodes": len(network.ids), "edges": network.edge_count} | _label_facts(network)
    return facts | {"features": len(network.feature_ids), "nodes_without_edges": alone}


def _star_facts(network: StarNetwork) -> Facts:
    facts: Facts = {"nodes": len(network.ids), "edges": network.edge_count} | _label_facts(network)
    facts |= {"features": len(network.features.names)} if network.features else {}
    facts["types"] = [
        {
            "type": name,
            "edges": edges.matrix.nnz,
            "attributes": len(edges.ids),
            "centers": int(np.count_nonzero(np.diff(edges.matrix.indptr))),
            "max_weight": float(edges.matrix.data.max()),
        }
        for name, edges in network.types.items()
    ]
    return {"kind": "star", **facts}


def _graph_facts(graph: Graph) -> Facts:
    facts = {"kind": "graph", "nodes": sum(map(len, graph.nodes.values())), "edges": graph.edge_count}
    if graph.labels:
        graph = graph.with_target()
    return (
        facts
        | _label_facts(graph)
        | ({"validation": len(graph.validation)} if graph.validation else {})
        | graph.facts()
    )


def _label_facts(network: StarNetwork | AttributedNetwork | Graph) -> Facts:
    if not network.labels:
        return {}
    rows, labels = network.labels.join(network.ids)
    majority = float(labels.matrix.sum(axis=0).max() / len(rows))
    return {"labelled": len(rows), "classes": len(labels.classes), "majority_share": round(majority, 3)}
