"""GraphML, GEXF, GML and Pajek files as NetworkX graphs."""

import io
import re
import shlex
import warnings
from typing import Any

from gpu_embed.errors import InputError
from gpu_embed.readers.assembly import GRID
from gpu_embed.readers.text import files

GRAPH_FORMATS = {"graphml": "GraphML", "gexf": "GEXF", "gml": "GML", "pajek": "Pajek"}


def read_graph_file(source: Any, form: str, encoding: str) -> Any:
    import networkx as nx

    # These parsers check little, so a damaged file can end in almost any error.
    faults = nx.NetworkXException, SyntaxError, ValueError, LookupError, TypeError, AttributeError, RuntimeError
    with files.opening(source, *faults, StopIteration, ArithmeticError), warnings.catch_warnings(action="ignore"):
        if form in ("graphml", "gexf"):
            graph = (nx.read_graphml if form == "graphml" else nx.read_gexf)(io.BytesIO(files.read_bytes(source)))
        else:
            graph = (_gml if form == "gml" else _pajek)(files.read_text(source, encoding).decode(), source)
    ids = enumerate(graph.nodes(data="SUID"))
    if form == "graphml" and all(node in (f"n{row}", str(suid)) for row, (node, suid) in ids):
        graph = _named_by(graph, "name")  # igraph's and Cytoscape's ids are running numbers
    return graph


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
