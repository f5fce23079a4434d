"""The pieces of a graph as its sources give them, and how they are joined by id."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from gpu_embed.data.features import Features
from gpu_embed.data.graphs import NODE, Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.data.records import Records
from gpu_embed.data.relations import Relation, as_weights, plain_name, same_entries
from gpu_embed.errors import InputError, notice
from gpu_embed.readers.assembly import Edges, FeatureRows, Pairs, undirected, union
from gpu_embed.readers.sheets.sheet import Sheet


class EdgeRows(NamedTuple):
    """The rows that edges were read from, whose other columns may date them."""

    sheet: Sheet
    ends: dict[int, str | None]  # by column: the type of its nodes, or None if it may be any


@dataclass
class Parts:
    """Each dict is by node type."""

    edges: list[Edges] = field(default_factory=list)
    nodes: dict[str, Ids] = field(default_factory=dict)  # where the source lists them; they keep their order
    features: dict[str, FeatureRows] = field(default_factory=dict)
    numbers: dict[str, Features] = field(default_factory=dict)  # with the rows of `nodes`
    labels: dict[str, Labels] = field(default_factory=dict)
    validation: dict[str, Labels] = field(default_factory=dict)
    target: str | None = None
    titles: Ids | None = None
    recipe: dict[str, Any] = field(default_factory=dict)
    records: dict[str, tuple[Records, dict[str, Ids]]] = field(default_factory=dict)  # by table, with their own nodes
    times: dict[str, np.ndarray] = field(default_factory=dict)  # with the rows of `nodes`
    horizon: float | None = None
    rows: EdgeRows | None = None

    @classmethod
    def of(cls, graph: Graph) -> Self:
        nodes, target = graph.nodes, graph.target
        edges = [
            Edges(each.name, each.source, each.target, pairs, each.directed)
            for each in graph.relations
            for pairs in [Pairs.of(each.matrix, nodes[each.source], nodes[each.target])]
        ]
        features = {kind: FeatureRows(nodes[kind], each.names, each.matrix) for kind, each in graph.features.items()}
        labels, validation = ({target: each} if each and target else {} for each in (graph.labels, graph.validation))
        numbers, recipe = dict(graph.numbers), dict(graph.recipe or {})
        records = {name: (each, nodes) for name, each in graph.records.items()}
        about = target, graph.titles, recipe, records, dict(graph.times), graph.horizon
        return cls(edges, dict(nodes), features, numbers, labels, validation, *about)

    @property
    def types(self) -> list[str]:
        linked = sorted({kind for each in self.edges for kind in (each.source, each.target)})
        return list(dict.fromkeys([*self.nodes, *linked, *self.features]))

    def ids_of(self, kind: str) -> Ids:
        """The nodes of a type that are listed or have an edge."""
        ids = union(*(end.ids for each in self.edges for own, end in each.ends if own == kind))
        return self.nodes[kind].extended(ids) if kind in self.nodes else ids


def as_graph(parts: Parts, name: str, directed: str = "auto", *, new: bool = False) -> Graph:
    """Without its labels. The nodes of a `new` graph are to join another, so edges may name nodes that it lacks."""
    nodes, features = {}, {}
    for kind in parts.types:
        ids, rows = parts.ids_of(kind), parts.features.get(kind)
        subject = name if kind == NODE else f"{name}, type {kind}"
        if kind in parts.nodes:
            rows = rows and rows.among(ids, subject, new=new)
        elif rows:
            if len(ids) and not new:
                rows.check_overlap(ids, subject)
            ids = union(ids, rows.ids)
        nodes[kind] = ids
        if rows and len(rows.names):
            features[kind] = Features(rows.placed(ids), rows.names)
    relations = _relations(parts.edges, nodes, name, directed)
    recipe = parts.recipe
    if not new and (mirrors := _mirrors(relations, name)):
        relations = [each for each in relations if each not in mirrors]
        names = {each.name: kept.name for each, kept in mirrors.items() if each.name != kept.name}
        recipe = recipe | {"mirrors": recipe.get("mirrors", {}) | names}
    numbers = {kind: each.grown(len(nodes[kind]), np.nan) for kind, each in parts.numbers.items()}
    titles = parts.titles and Ids.chain(parts.titles, nodes[str(parts.target)][len(parts.titles) :])
    nodes = {kind: ids for kind, ids in nodes.items() if len(ids)}
    records = {
        table: rows.moved({kind: nodes[kind].rows(own[kind]) for kind in own.keys() & nodes.keys()}, nodes)
        for table, (rows, own) in parts.records.items()
    }
    times = {kind: np.r_[each, np.full(len(nodes[kind]) - len(each), np.nan)] for kind, each in parts.times.items()}
    about = parts.target, titles, numbers, recipe, name
    return Graph(
        nodes, tuple(relations), features, None, None, *about, records=records, times=times, horizon=parts.horizon
    )


class _Kind(NamedTuple):
    name: str | None
    source: str
    target: str


def _relations(edges: list[Edges], nodes: dict[str, Ids], name: str, directed: str) -> list[Relation]:
    """Repeated edges add up. Edges of one kind that are given in both directions keep the larger weight."""
    kinds: dict[_Kind, list[Edges]] = defaultdict(list)
    for each in edges:
        plain = each.name == plain_name(each.source, each.target)
        kinds[_Kind(None if plain else each.name, each.source, each.target)].append(each)
    matrices: dict[_Kind, sparse.csr_array] = {}
    for kind, group in kinds.items():
        first, *others = (each.pairs.matrix(nodes[kind.source], nodes[kind.target]) for each in group)
        matrix, reverse = sum(others, first), _Kind(kind.name, kind.target, kind.source)
        if reverse in matrices:
            kind, matrix = reverse, matrices[reverse].maximum(matrix.T)
        matrices[kind] = matrix
    relations = []
    for kind, matrix in matrices.items():
        one_way, subject = False, name if len(nodes) == 1 else f"{name}, type {kind.source}"
        if kind.source == kind.target:
            matrix = _without_loops(matrix, f"{name}, relation {kind.name}" if kind.name else subject)
            wanted = any(each.directed for each in kinds[kind]) if directed == "auto" else directed == "yes"
            one_way = wanted and not same_entries(matrix, matrix.T)
            matrix = matrix if one_way else undirected(matrix)
        if matrix.nnz:
            title = kind.name or plain_name(kind.source, kind.target)
            relations.append(Relation(title, kind.source, kind.target, as_weights(matrix), one_way))
    return relations


def _without_loops(matrix: sparse.csr_array, name: str) -> sparse.csr_array:
    if loops := np.count_nonzero(diagonal := matrix.diagonal()):
        notice(f"{name}: dropped {loops:,} self-loops.")
        return sparse.csr_array(matrix - sparse.diags_array(diagonal))
    return matrix


def _mirrors(relations: list[Relation], name: str) -> dict[Relation, Relation]:
    """Every relation can be followed backwards, so one that only reverses another would count twice."""
    kept, mirrors = list[Relation](), {}
    for each in sorted(relations, key=lambda each: each.name.startswith("rev_")):
        others = [] if each.symmetric and not each.name.startswith("rev_") else kept
        others = [other for other in others if (other.source, other.target) == (each.target, each.source)]
        if mirrored := [other for other in others if same_entries(other.matrix, each.matrix.T)]:
            notice(f"{name}: left out {each.name}, which only reverses {mirrored[0].name}.")
            mirrors[each] = mirrored[0]
        else:
            kept.append(each)
    return mirrors


def as_attributed(parts: Parts, name: str, *, keep_order: bool = False, new: bool = False) -> AttributedNetwork:
    """A node for each id that has an edge or features. With `keep_order`, those with features come first."""
    links, features = [each.pairs for each in parts.edges], parts.features.get(NODE)
    ids = union(*(pairs.first.ids for pairs in links))
    if features:
        if len(ids) and not new:
            features.check_overlap(ids, name)
        ids = features.ids.extended(ids) if keep_order else union(ids, features.ids)
    if not len(ids):
        raise InputError(f"{name} holds no nodes.")
    directed = sum((pairs.matrix(ids, ids) for pairs in links), sparse.csr_array((len(ids), len(ids))))
    values = features.placed(ids) if features else sparse.csr_array((len(ids), 0), dtype=np.float32)
    labels = parts.labels.get(NODE) or (features.labels if features else None)
    adjacency = undirected(_without_loops(directed, name))
    return AttributedNetwork(ids, adjacency, values, features.names if features else Ids([]), labels, name=name)
