"""GraphML, GEXF, GML and Pajek files, parsed by NetworkX, as a row for each edge."""

import io
import re
import shlex
import warnings
from collections import defaultdict
from typing import Any

import pandas as pd

from gpu_embed.data.graphs import NODE
from gpu_embed.data.ids import Ids
from gpu_embed.data.relations import plain_name
from gpu_embed.errors import InputError, suggestion
from gpu_embed.readers.assembly import encode
from gpu_embed.readers.edges.declared import GRID, ONE_TYPE, Declared
from gpu_embed.readers.names import is_relation_name, meaning, weight_place
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets.sheet import Sheet
from gpu_embed.readers.sheets.sources import open_sheet
from gpu_embed.readers.tables.label_sources import labels_in
from gpu_embed.readers.text import files

GRAPH_FORMATS = {"graphml": "GraphML", "gexf": "GEXF", "gml": "GML", "pajek": "Pajek"}
_TYPE_NAMES = "type", "node_type", "bipartite", "labelV", "labels"  # the last two are Gremlin's and Neo4j's


def read_graph_file(source: Any, form: str, options: ReadOptions) -> tuple[Sheet, Declared]:
    """Of a node's attributes only its type and its label are data; the others are mostly for drawing."""
    import networkx as nx

    # These parsers check little, so a damaged file can end in almost any error.
    faults = nx.NetworkXException, SyntaxError, ValueError, LookupError, TypeError, AttributeError, RuntimeError
    with files.opening(source, *faults, StopIteration, ArithmeticError), warnings.catch_warnings(action="ignore"):
        if form in ("graphml", "gexf"):
            graph = (nx.read_graphml if form == "graphml" else nx.read_gexf)(io.BytesIO(files.read_bytes(source)))
        else:
            graph = (_gml if form == "gml" else _pajek)(files.read_text(source, options.encoding).decode(), source)
    ids = enumerate(graph.nodes(data="SUID"))
    if form == "graphml" and all(node in (f"n{row}", str(suid)) for row, (node, suid) in ids):
        graph = _named_by(graph, "name")  # igraph's and Cytoscape's ids are running numbers
    about = dict(graph.nodes(data=True))
    names = {node: str(node).strip() for node in graph}
    if len(set(names.values()) - {""}) < len(graph):
        raise InputError(f"{source}: two of its nodes have the same id, or one has none.")
    key = next((key for key in _TYPE_NAMES if key != options.label and all(key in each for each in about.values())), "")
    kinds = {node: str(about[node][key]).strip().removeprefix(":") if key else NODE for node in graph}
    members = defaultdict(list)
    for node, kind in kinds.items():
        members[kind].append(node)
    classes = _classes(about, options.label, source)
    labels = {kind: {names[node]: classes[node] for node in own if node in classes} for kind, own in members.items()}
    declared = Declared(
        GRAPH_FORMATS[form],
        sides=None if key else ONE_TYPE,
        directed=graph.is_directed(),
        nodes={kind: encode(Ids(own).array).ids for kind, own in members.items()},
        labels={kind: labels_in(own, options.for_other_files()) for kind, own in labels.items() if own},
    )
    usual = graph.graph.get("edge_default", {}) if form == "graphml" else {}
    edges = [(first, second, usual | own) for first, second, own in graph.edges(data=True)]
    frame = _edge_frame(edges, names, kinds, typed=bool(key))
    return open_sheet(frame, ReadOptions()).without(0).named(str(source), "edge"), declared


def _classes(about: dict[Any, dict], name: str | None, source: Any) -> dict[Any, Any]:
    """Unless it is asked for, a `label` is a class only if it repeats: drawing tools put the node's name there."""
    found = {node: each[name or "label"] for node, each in about.items() if (name or "label") in each}
    if name and not found:
        known = {key for each in about.values() for key in each}
        raise InputError(f"No node of {source} has the attribute {name!r}.{suggestion(name, known)}")
    return found if name or 1 < len(set(map(str, found.values()))) <= len(found) / 2 else {}


def _edge_frame(edges: list, names: dict[Any, str], kinds: dict[Any, str], *, typed: bool) -> pd.DataFrame:
    columns = {"source": [names[edge[0]] for edge in edges], "target": [names[edge[1]] for edge in edges]}
    if typed:
        columns |= {f"{end}_type": [kinds[edge[place]] for edge in edges] for place, end in enumerate([*columns])}
    keys = sorted({str(key) for *_, about in edges for key in about})
    relations = [key for key in keys if meaning(key) == "type" or is_relation_name(key) or key == "labelE"]
    if 0 < 2 * len({str(about.get("label")) for *_, about in edges}) <= len(edges) and "label" in keys:
        relations.append("label")
    if relations:
        columns["relation"] = [
            str(about.get(relations[0]) if about.get(relations[0], "") != "" else plain_name(kinds[a], kinds[b]))
            for a, b, about in edges
        ]
    if (place := weight_place(keys)) is not None:
        columns["weight"] = [str(about.get(keys[place], 1)) for *_, about in edges]
    return pd.DataFrame(columns, dtype=str)


def _gml(text: str, source: Any) -> Any:
    """A node is named by its label or name where each has its own, and else by its id."""
    import networkx as nx

    # Most writers repeat edges without saying so.
    graph = nx.parse_gml(
        re.sub(r"(?m)^((?:[ \t]*Creator.*?)?\s*graph\s*\[)", r"\1 multigraph 1 ", text, count=1), label=None
    )
    return _named_by(graph, "label", "name")


def _named_by(graph: Any, *keys: str) -> Any:
    """With the first of these attributes that gives each node a name of its own in place of its id."""
    import networkx as nx

    for key in keys:
        names = {node: str(name) for node, name in graph.nodes(data=key) if name not in (None, "")}
        if len(set(names.values())) == len(graph):
            return nx.relabel_nodes(graph, names)
    return graph


def _pajek(text: str, source: Any) -> Any:
    """NetworkX reads one section of edges, and takes any that follow for more of it, so it gets them one by one."""
    import networkx as nx

    lines = "\n".join(line for line in map(str.strip, text.split("\n")) if line and not line.startswith("%"))
    sections = [each.split("\n") for each in re.split(r"\n(?=\*)", lines) if not each.lower().startswith("*network")]
    if not (sizes := sections and re.fullmatch(r"(?i)\*vertices\s+(\d{1,7})(?:\s+(\d+))?", sections[0][0])):
        raise InputError(f"{source}: a Pajek file starts with *Vertices and their number, of at most 7 digits.")
    count, named = int(sizes[1]), (re.match(r'(\S+)\s*(?:"([^"]*)"|(\S*))', line) for line in sections[0][1:])
    listed = {each[1]: each[2] or each[3] or each[1] for each in named if each}
    numbers = [str(number) for number in range(1, count + 1)]
    # NetworkX splits lines as a shell does, and needs one for each vertex.
    vertices = [f"*vertices {count}", *(f"{number} {shlex.quote(listed.get(number, number))}" for number in numbers)]
    nodes = list(nx.parse_pajek(vertices))
    if len(nodes) < count or not listed.keys() <= set(numbers):
        raise InputError(f"{source}: expected {count:,} vertices, numbered from 1, each with a name of its own.")
    filled = [section for section in sections[1:] if len(section) > 1]
    graph = nx.MultiGraph() if all(each[0].lower().startswith("*edges") for each in filled) else nx.MultiDiGraph()
    for row, node in enumerate(nodes):  # a second number counts the nodes of the first side
        graph.add_node(node, **({"type": GRID[row >= int(sizes[2])]} if sizes[2] else {}))
    for heading, *rows in filled:
        if not (form := re.fullmatch(r'(?i)(\*(?:edges|arcs|matrix))(list)?\s*(?::\s*(\d+)\s*"?([^"]*)"?)?', heading)):
            raise InputError(f"{source}: the section {heading[:40]} is not read. Remove it.")
        if form[2]:
            rows = [f"{first} {other}" for first, *others in map(str.split, rows) for other in others]
        elif form[1].lower() != "*matrix":  # after the weight comes how to draw the edge
            rows = [re.sub(r"\s[^\d\s.+-].*", "", " ".join(row.split()[:3])) for row in rows]
        elif sizes[2]:  # its columns may be the second side alone
            rows = ["0 " * int(sizes[2]) * (len(row.split()) < count) + row for row in rows]
        part = nx.parse_pajek([*vertices, form[1], *rows])
        if len(part) > count or (form[1].lower() != "*matrix" and part.number_of_edges() < len(rows)):
            raise InputError(f"{source}: each line of {heading[:40]} must start with two of the vertices' numbers.")
        part = part.to_directed() if graph.is_directed() else part
        graph.add_edges_from(part.edges(data=True), **({"relation": form[4] or form[3]} if form[3] else {}))
    return graph
