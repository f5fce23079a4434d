"""Edits of a graph: new data joins it, and nodes are erased. Its types, relations and columns stay as they are."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse

from gpu_embed.data.clock import Clock
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import FromFiles
from gpu_embed.data.labels import Labels
from gpu_embed.data.records import Records
from gpu_embed.data.relations import Relation, blanked, placed
from gpu_embed.errors import InputError, notice

_NONE = Ids([])


@dataclass(frozen=True, eq=False)
class NewData(FromFiles):
    """What came after a fit. A node that comes as a table's row takes the place of its old row, blank cells and all."""

    graph: Graph
    rows: Mapping[str, Ids] = field(default_factory=dict)  # by type, the nodes that came as rows
    cells: Collection[str] | None = None  # the relations that those rows' cells give; None for all of their type's
    labelled: bool = False  # whether the label is one of the cells
    _joined: list[Graph] = field(default_factory=list, init=False)  # the last graph that it joined, and the outcome

    def asked(self, known: Graph) -> Ids:
        """The target nodes that it is about: a table's rows, else those that `known` lacks, else all that it names."""
        named = self.graph.nodes.get(target := known.choose_target(), _NONE)
        if (Clock.of(known) or Clock()).forecast and not self.rows.get(target):
            return known.ids.extended(named)  # it moves the present of silent rows too
        return self.rows.get(target) or named[known.ids.rows(named) < 0] or named

    def labels_of(self, ids: Ids) -> Labels | None:
        labels = self.graph.labels
        return (labels and labels.take(ids.rows(labels.ids) >= 0)) or None

    def only(self, ids: Ids, known: Graph) -> Self:
        """Without what it says of the other nodes that it is about."""
        target, asked = known.choose_target(), self.asked(known)
        if not len(others := asked[ids.rows(asked) < 0]):
            return self
        whole = replace(self.graph, target=target, labels=self.graph.labels and self.graph.labels.erasing(others))
        graph = _without_rows(whole, {target: others.rows(whole.ids) >= 0})
        graph = _blanked(graph, {target: others}, self.cells, graph) if self.rows else graph
        graph = erase(graph, {target: others[known.ids.rows(others) < 0]}, whole).rest
        rows = {kind: own[others.rows(own) < 0] if kind == target else own for kind, own in self.rows.items()}
        return replace(self, graph=graph, rows=rows)

    def after(self, known: Graph) -> Graph:
        """`known` with this data, but for its labels. Old nodes keep their places, and new ones follow them."""
        if not self._joined or self._joined[0] is not known:
            self._joined[:] = known, self._join(known)
        return self._joined[1]

    @property
    def whole(self) -> Graph:
        """With the last graph that it joined, if any."""
        return self._joined[1] if self._joined else self.graph

    def _join(self, known: Graph) -> Graph:
        tables = [name for name in self.graph.records if name in known.records]
        self._require_old_rows(known)
        spelt = {
            kind: ids if kind == known.target else known.nodes.get(kind, _NONE).respelt(ids)
            for kind, ids in self.graph.nodes.items()
        }
        new = replace(self.graph.without_records(tables), nodes=spelt)
        cells = None if self.cells is None else {*self.cells, *(each.name for each in new.relations if each.matrix.nnz)}
        if not self.rows:
            _require_known_relation(known, new)
        whole = _union(_blanked(known.without_records(known.records), self.rows, cells, new), new)
        places = {kind: ids.rows(spelt.get(kind, _NONE)) for kind, ids in whole.nodes.items()}
        records = {name: each.moved(_places(known), whole.nodes) for name, each in known.records.items()}
        for name in tables:
            more = self.graph.records[name].moved(places, whole.nodes)
            records[name] = self._without_repeats(records[name].extended(more), len(records[name]), whole)
        if clock := (new.recipe or {}).get("clock"):  # it may have a later `as_of`
            whole = replace(whole, recipe={**(whole.recipe or {}), "clock": clock})
        return whole.with_records(records)

    def _require_old_rows(self, known: Graph) -> None:
        """A graph that has only the means of a keyless table's numbers cannot weigh one more row against them."""
        alone = {
            kind: (known.nodes[kind].rows(ids) >= 0) & (self.rows.get(kind, _NONE).rows(ids) < 0)
            for kind, ids in self.graph.nodes.items()
            if kind == known.target
        }
        for name, rows in self.graph.records.items():
            if name not in known.records and rows.numbers and rows.naming(alone).any():
                raise InputError(
                    f"This run holds only the means of {name}, not its rows. Give each row of {known.target} together "
                    f"with all its rows of {name}, or train again with `overwrite=True`."
                )

    def _without_repeats(self, records: Records, stored: int, whole: Graph) -> Records:
        """A known row may come again with its rows of a keyless table. Those that are `stored` already count once."""
        parents = {kind: ids.rows(whole.nodes[kind]) >= 0 for kind, ids in self.rows.items()}
        again = records.naming(parents)
        if not records.folded and records.times is not None:  # a later export of dated rows may overlap the stored ones
            again |= records.times >= np.nanmin(records.times[stored:], initial=np.inf)
        resent = np.flatnonzero(again)
        rows = pd.DataFrame({"row": records.take(resent).checksums(), "new": resent >= stored})
        rows["copy"] = rows.groupby(["row", "new"]).cumcount()
        return records.take(np.delete(np.arange(len(records)), resent[rows.duplicated(["row", "copy"])]))


def titles_for(ids: Ids, *sources: Any) -> Ids | None:
    """Each node's title in the first of some graphs or vectors that has one for it, or else its id."""
    given = [(each.ids, each.titles) for each in sources if each.titles]
    if not given:
        return None
    own = [np.asarray(pc.not_equal(nodes.array, titles.array)) for nodes, titles in given]
    nodes, titles = (Ids.chain(*(pair[side][at] for pair, at in zip(given, own, strict=True)), ids) for side in (0, 1))
    return titles[nodes.rows(ids)]


def _places(graph: Graph) -> dict[str, np.ndarray]:
    return {kind: np.arange(len(ids)) for kind, ids in graph.nodes.items()}


def _blanked(graph: Graph, rows: Mapping[str, Ids], cells: Collection[str] | None, new: Graph) -> Graph:
    """Without these rows' own edges, and without their numbers, features and times in the columns that `new` has."""
    masks = {kind: mask for kind, ids in rows.items() if (mask := ids.rows(graph.nodes.get(kind, _NONE)) >= 0).any()}

    def cleared(relation: Relation) -> Relation:
        if relation.source not in masks or relation.symmetric or (cells is not None and relation.name not in cells):
            return relation
        return replace(relation, matrix=blanked(relation.matrix, masks[relation.source]))

    features, numbers, times = dict(graph.features), dict(graph.numbers), dict(graph.times)
    for kind, mask in masks.items():
        if kind in features and kind in new.features:
            features[kind] = Features(blanked(features[kind].matrix, mask), features[kind].names)
        if kind in numbers and kind in new.numbers:
            given = mask[:, None] & (new.numbers[kind].names.rows(numbers[kind].names) >= 0)
            numbers[kind] = Features(np.where(given, np.nan, numbers[kind].matrix), numbers[kind].names)
        if kind in times and kind in new.times:
            times[kind] = np.where(mask, np.nan, times[kind])
    return replace(
        graph, relations=tuple(map(cleared, graph.relations)), features=features, numbers=numbers, times=times
    )


def _union(graph: Graph, other: Graph) -> Graph:
    """An edge that both have takes its new weight. If that was not stated, the larger one stays."""
    weighted = (other.recipe or {}).get("weighted", False)
    nodes = {kind: ids.extended(other.nodes.get(kind, _NONE)) for kind, ids in graph.nodes.items()}
    rows = {kind: ids.rows(other.nodes.get(kind, _NONE)) for kind, ids in nodes.items()}
    relations, used = [], set()
    for old in graph.relations:
        shape = len(nodes[old.source]), len(nodes[old.target])
        starts = np.pad(old.matrix.indptr, (0, shape[0] - old.matrix.shape[0]), mode="edge")
        matrix = sparse.csr_array((old.matrix.data, old.matrix.indices, starts), shape)
        for new in other.relations:
            if (edges := _edges_for(graph, old, new)) is not None:
                edges = placed(edges, rows[old.source], rows[old.target], shape)
                edges = edges.maximum(edges.T) if old.symmetric else edges
                if weighted or (edges.data != 1).any():
                    matrix = matrix - matrix.multiply(edges != 0)
                matrix = matrix.maximum(edges)
                used.add(new)
        relations.append(replace(old, matrix=matrix))
    for each in (each for each in other.relations if each not in used and each.matrix.nnz):
        notice(f"Ignored {each.edge_count:,} edges of {each.name}, a relation that the graph does not have.")
    for kind, given in other.features.items():
        known = graph.features[kind].names if kind in graph.features else _NONE
        if len(unknown := given.names[known.value_rows(given.names) < 0]):
            notice(f"Ignored {len(unknown):,} unknown features of {kind}, such as {unknown[0]!r}.")

    def grown(old: dict[str, Features], new: dict[str, Features], blank: float) -> dict[str, Features]:
        return {kind: each.updated(len(nodes[kind]), rows[kind], new.get(kind), blank) for kind, each in old.items()}

    times = {
        kind: np.pad(each, (0, len(nodes[kind]) - len(each)), constant_values=np.nan)
        for kind, each in graph.times.items()
    }
    for kind in times.keys() & other.times.keys():
        times[kind][rows[kind]] = np.where(np.isnan(other.times[kind]), times[kind][rows[kind]], other.times[kind])
    titles = graph.titles and Ids.chain(graph.titles, nodes[graph.choose_target()][len(graph.titles) :])
    features, numbers = grown(graph.features, other.features, 0.0), grown(graph.numbers, other.numbers, np.nan)
    records = {name: each.moved(_places(graph), nodes) for name, each in graph.records.items()}
    parts = {"features": features, "numbers": numbers, "times": times, "records": records}
    return replace(graph, nodes=nodes, relations=tuple(relations), titles=titles, **parts)  # type: ignore[arg-type]


def _require_known_relation(graph: Graph, new: Graph) -> None:
    """Edges that would all be ignored were misread, and their nodes may be none."""
    given = [each for each in new.relations if each.matrix.nnz]
    if (
        given
        and graph.relations
        and all(_edges_for(graph, old, each) is None for old in graph.relations for each in given)
    ):
        known = ", ".join(each.name for each in graph.relations)[:200]
        raise InputError(
            f"The new edges are of {given[0].name}, and the graph has only {known}. "
            "Name each edge's relation, under a header such as source,relation,target."
        )


def _edges_for(graph: Graph, old: Relation, new: Relation) -> sparse.sparray | None:
    """The edges of `new` as `old` is laid out, if they are of its kind. Those without a name go by their types."""
    ends = old.source, old.target
    if {new.source, new.target} != set(ends):
        return None
    rivals = [each for each in graph.relations if {each.source, each.target} == set(ends)]
    exact = [each for each in rivals if (each.name, each.source) == (new.name, new.source)]
    alike = [each for each in rivals if each.name == new.name or not (new.named or each.named)]
    if (exact or alike or ([] if new.named else rivals)) != [old]:
        return None
    return new.matrix if (new.source, new.target) == ends else new.matrix.T


class Erasure(NamedTuple):
    rest: Graph
    kept: dict[str, np.ndarray]  # by type, a mask of the nodes that stay
    features: Ids  # the names that no node has any longer, which are blank in `rest`


def dependants(graph: Graph, kind: str, ids: Ids) -> dict[str, Ids]:
    """By table, the rows with a key that join these rows, as a customer's orders do, and the rows that join those.

    The target and the tables that it joins are spared: a department outlives its manager.
    """
    names = {join.rpartition("=")[0] for join in (graph.recipe or {}).get("options", {}).get("join", ())}
    joins = [each for each in graph.relations if each.name in names and each.source != each.target]
    spared = {graph.target}
    for _ in joins:  # no chain of joins is longer
        spared |= {each.target for each in joins if each.source in spared}
    joins = [each for each in joins if each.source not in {kind, *spared}]
    gone = {each.source: np.zeros(each.matrix.shape[0], bool) for each in joins}
    gone[kind] = ids.rows(graph.nodes[kind]) >= 0
    for each in joins * len(joins):
        if each.target in gone:
            gone[each.source] |= each.matrix @ gone[each.target] > 0
    found = {table: graph.nodes[table][mask] for table, mask in gone.items() if table != kind and mask.any()}
    for table, rows in found.items():
        notice(f"Erased the {len(rows):,} rows of {table} that belonged to them, such as {rows[0]!r}.")
    return found


def erase(graph: Graph, gone: Mapping[str, Ids], before: Graph | None = None, citing: Ids = _NONE) -> Erasure:
    """Take out these nodes, the keyless rows that name them, and the values, classes and features that only they had.

    With the graph as it was `before` some rows were replaced, what only their old cells held goes too. So do the
    target's features that are `citing` an erased node.
    """
    kept = {kind: gone.get(kind, _NONE).rows(ids) < 0 for kind, ids in graph.nodes.items()}
    rest, before, target = _subgraph(graph, kept), before or graph, graph.choose_target()
    unused = {}
    for kind in graph.nodes.keys() - {graph.target, *(graph.recipe or {}).get("keys", ())}:
        used = np.pad(_in_use(before, kind), (0, len(graph.nodes[kind]) - len(before.nodes[kind])), constant_values=1)
        unused[kind] = used[kept[kind]] & ~_in_use(rest, kind)
        kept[kind][np.flatnonzero(kept[kind])[unused[kind]]] = False
    rest = _subgraph(rest, {kind: ~mask for kind, mask in unused.items()})
    lost = {k: each.names[(each.holders == 0) & (before.features[k].holders > 0)] for k, each in rest.features.items()}
    lost[target] = Ids.chain(lost.get(target, _NONE), citing)
    features = {kind: Features(each.matrix, each.names.forgetting(lost[kind])) for kind, each in rest.features.items()}
    return Erasure(unlabelled(replace(rest, features=features), gone.get(target, _NONE)), kept, lost[target])


def unlabelled(graph: Graph, ids: Ids) -> Graph:
    """Without the labels of these target nodes, and the classes that only they had."""
    labels, validation = (each and each.erasing(ids) for each in (graph.labels, graph.validation))
    return replace(graph, labels=labels, validation=validation)


def _in_use(graph: Graph, kind: str) -> np.ndarray:
    """Which nodes of a type have an edge or features, or occur in a keyless table."""
    used = np.zeros(len(graph.nodes[kind]) + 1, bool)  # the last is for -1
    for hop in graph.hops(kind):
        used[:-1] |= np.diff(hop.matrix.indptr) > 0
    for rows in graph.records.values():
        for join in rows.joins.values():
            used[join.nodes if join.type == kind else []] = True
        used[rows.values[kind].indices if kind in rows.values else []] = True
    return used[:-1] | ((graph.features[kind].matrix != 0).sum(axis=1) > 0 if kind in graph.features else False)


def _without_rows(graph: Graph, nodes: Mapping[str, np.ndarray]) -> Graph:
    """Without the keyless rows that name one of the marked nodes."""
    return graph.with_records({name: each.take(~each.naming(nodes)) for name, each in graph.records.items()})


def _subgraph(graph: Graph, some: Mapping[str, np.ndarray]) -> Graph:
    if all(mask.all() for mask in some.values()):
        return graph
    kept = {kind: some.get(kind, np.ones(len(ids), bool)) for kind, ids in graph.nodes.items()}
    graph = _without_rows(graph, {kind: ~mask for kind, mask in some.items()})
    nodes = {kind: ids[kept[kind]] for kind, ids in graph.nodes.items()}
    places = {kind: np.where(mask, mask.cumsum() - 1, -1) for kind, mask in kept.items()}

    return replace(
        graph,
        nodes=nodes,
        relations=tuple(
            replace(each, matrix=each.matrix[kept[each.source]][:, kept[each.target]].sorted_indices())
            for each in graph.relations
        ),
        features={kind: each.take(kept[kind]) for kind, each in graph.features.items()},
        numbers={kind: each.take(kept[kind]) for kind, each in graph.numbers.items()},
        times={kind: each[kept[kind]] for kind, each in graph.times.items()},
        records={name: each.moved(places, nodes) for name, each in graph.records.items()},
        titles=graph.titles and graph.titles[kept[graph.choose_target()]],
    )
