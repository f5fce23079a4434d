"""A graph with any number of node types and relations."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.features import Features
from gpu_embed.data.ids import Ids, checksum
from gpu_embed.data.inputs import FromFiles
from gpu_embed.data.labels import Labels
from gpu_embed.data.records import Records
from gpu_embed.data.relations import (
    Hop,
    Relation,
    all_hops,
    as_weights,
    incidence,
    placed,
    plain_name,
    same_entries,
)
from gpu_embed.errors import InputError, suggestion

NODE = "node"  # the one type of a plain graph
CENTER = "center"  # the type of a star network's centres
_RIVAL = 0.9  # a type that holds this share of what the best type holds of the labelled ids could be meant too


@dataclass(frozen=True, eq=False)
class Graph(FromFiles):
    """Typed nodes and the relations among them. Each type has its own ids: author 7 and paper 7 are two nodes."""

    nodes: dict[str, Ids]
    relations: tuple[Relation, ...]
    features: dict[str, Features] = field(default_factory=dict)  # finite
    labels: Labels | None = None  # of the target type
    validation: Labels | None = None
    target: str | None = None  # the type that gets vectors
    titles: Ids | None = None  # what to show beside each id of the target type
    numbers: dict[str, Features] = field(default_factory=dict)  # tables' numbers and dates: dense, NaN where blank
    recipe: dict[str, Any] | None = None  # JSON that says how to read new nodes in the same way
    name: str = ""  # where the data came from, for summaries
    # The rows of each table without a key. Some relations and numbers derive from them: change them by `with_records`.
    records: dict[str, Records] = field(default_factory=dict, kw_only=True)
    times: dict[str, np.ndarray] = field(default_factory=dict, kw_only=True)  # by type: float64, NaN for none
    horizon: float | None = field(default=None, kw_only=True)  # days after a target's time, until its label is known

    @property
    def ids(self) -> Ids:
        """The nodes of the target type."""
        return self.nodes[self.target or self.choose_target()]

    @property
    def edge_count(self) -> int:
        return sum(relation.edge_count for relation in self.relations)

    def __repr__(self) -> str:
        nodes = ", ".join(f"{name} {len(ids):,}" for name, ids in self.nodes.items())
        edges = ", ".join(f"{each.name} {each.edge_count:,}" for each in self.relations)
        return f"Graph(nodes: {nodes}; edges: {edges or 'none'})"

    @cached_property
    def _hops(self) -> list[Hop]:
        return all_hops(self.relations)

    def hops(self, source: str | None = None) -> list[Hop]:
        """Each way to leave a type, or any type."""
        return [hop for hop in self._hops if source in (None, hop.source)]

    def hop(self, name: str) -> Hop:
        named = {hop.name: hop for hop in self._hops}
        if name not in named:
            raise InputError(f"The graph has no hop {name!r}. Its hops are: {', '.join(named)}.")
        return named[name]

    def edges(self) -> pd.DataFrame:
        """A row for each edge. An undirected edge comes once."""
        text = pa.large_string()
        names = "source", "source_type", "target", "target_type", "relation"
        schema = pa.schema([*((name, text) for name in names), ("weight", pa.float32())])
        parts = [schema.empty_table()]
        for each in self.relations:
            entries = sparse.coo_array(sparse.triu(each.matrix) if each.symmetric else each.matrix)
            source, target, name = (
                pa.repeat(pa.scalar(word, text), entries.nnz) for word in (each.source, each.target, each.name)
            )
            first, second = self.nodes[each.source][entries.row], self.nodes[each.target][entries.col]
            parts.append(pa.table([first.array, source, second.array, target, name, entries.data], schema=schema))
        return pa.concat_tables(parts).to_pandas()

    def types_of(self, labels: Labels) -> list[str]:
        """The types that the labelled ids could belong to."""
        held = {name: int(np.sum(ids.rows(labels.ids) >= 0)) for name, ids in self.nodes.items()}
        return [name for name, count in held.items() if count and count >= _RIVAL * max(held.values())]

    def choose_target(self, given: str | None = None, labels: Labels | None = None) -> str:
        """The type that is given, else the graph's own, else the only one, else the one that has the labels' ids."""
        if given is not None:
            return require_type(given, self.nodes, "`target`")
        if self.target is not None or len(self.nodes) == 1:
            return self.target or next(iter(self.nodes))
        choice = f"Choose the type that gets vectors with `target`, one of: {', '.join(self.nodes)}."
        if not (labels := labels or self.labels):
            raise InputError(f"The graph has {len(self.nodes)} node types. {choice}")
        if not (likely := self.types_of(labels)):
            raise InputError(f"None of the labelled ids, such as {labels.ids[0]!r}, is a node of any type. {choice}")
        if len(likely) > 1:
            raise InputError(f"The labelled ids fit the types {' and '.join(likely)}. {choice}")
        return likely[0]

    def labelled(self, labels: Labels | None = None, validation: Labels | None = None) -> Self:
        """With these labels in place of its own, where they are given. No node may be in both sets."""
        if validation is None and self.validation:  # the user's labels overrule the data's own split
            validation = self.validation if labels is None else self.validation.without(labels.ids) or None
        if labels is None:
            labels = self.labels
        if labels and validation and len(both := validation.ids[labels.ids.rows(validation.ids) >= 0]):
            raise InputError(
                f"{len(both):,} node(s), such as {both[0]!r}, are in both the labels and the `validation` labels. "
                "Keep each node in one of the two."
            )
        return replace(self, labels=labels, validation=validation)

    def with_target(
        self, target: str | None = None, labels: Labels | None = None, validation: Labels | None = None
    ) -> Self:
        """Return a copy with the target type chosen and the labels attached. Another type's labels and titles go."""
        chosen = self.choose_target(target, labels)
        own = self if self.target in (None, chosen) else replace(self, labels=None, validation=None, titles=None)
        return replace(own, target=chosen).labelled(labels, validation)

    def with_records(self, records: dict[str, Records]) -> Self:
        """Return a copy with other rows in some of its keyless tables, and with the edges and means that they give."""
        relations, numbers = {each.key: each for each in self.relations}, dict(self.numbers)
        for name, rows in records.items():
            for sign, counted in (-1, self.records[name]), (1, rows):
                for derived in counted.relations(name, self.nodes) if len(counted) else ():
                    if own := relations.get(derived.key):
                        relations[own.key] = own.plus(derived.matrix, sign)
            for kind, means in rows.means(name, self.nodes):
                if kind in numbers:
                    matrix, places = numbers[kind].matrix.copy(), numbers[kind].names.rows(means.names)
                    matrix[:, places[places >= 0]] = means.matrix[:, places >= 0]
                    numbers[kind] = Features(matrix, numbers[kind].names)
        return replace(self, relations=tuple(relations.values()), numbers=numbers, records=self.records | records)

    def without_records(self, names: Collection[str]) -> Self:
        """Return a copy in which these keyless tables have no rows."""
        return self.with_records({name: self.records[name].take(np.arange(0)) for name in names})

    def unfolded(self) -> Self:
        """Return a copy in which each keyless table's rows are nodes, numbered from 0, as if that were their key."""
        plain = self.without_records(self.records)
        nodes, numbers, times = dict(self.nodes), dict(plain.numbers), dict(self.times)
        derived = {each.key for name, rows in plain.records.items() for each in rows.relations(name, nodes)}
        relations = [each for each in plain.relations if each.matrix.nnz or each.key not in derived]
        for name, rows in self.records.items():
            nodes[name] = Ids.numbered(len(rows))
            for column, (kind, named) in rows.joins.items():
                relations.append(Relation(f"{name}.{column}", name, kind, incidence(named, len(nodes[kind])), True))
            relations += [Relation(plain_name(name, kind), name, kind, each) for kind, each in rows.values.items()]
            for kind, means in plain.records[name].means(name, nodes):
                if kind in numbers:
                    own = means.names.rows(numbers[kind].names) < 0
                    numbers[kind] = Features(numbers[kind].matrix[:, own], numbers[kind].names[own])
            if rows.numbers:
                numbers[name] = Features(rows.numbers.matrix.astype(np.float32), rows.numbers.names)
            if rows.times is not None:
                times[name] = rows.times
        numbers = {kind: each for kind, each in numbers.items() if len(each.names)}
        return replace(self, nodes=nodes, relations=tuple(relations), numbers=numbers, times=times, records={})

    @classmethod
    def from_star(cls, star: Any, center: str = CENTER, *, like: "Graph | None" = None) -> Self:
        """Give each edge type of a `StarNetwork` a relation. Attributes that are centres, as cited papers are, stay so.

        For new rows, `like` is the graph of the old ones, and says which attributes are centres.
        """
        if like is not None:
            center = (like.recipe or {}).get("star", center)
        while center in star.types and like is None:
            center += "_"
        if like is None:
            inner = [name for name, edges in star.types.items() if _links_centers(star.ids, edges.ids, edges.matrix)]
        else:
            inner = [each.name for each in like.relations if each.target == center and each.name in star.types]
        ids = star.ids
        for name in inner:
            ids = ids.extended(star.types[name].ids)
        nodes, relations, own = {center: ids}, [], np.arange(len(star.ids))
        for name, edges in star.types.items():
            target = center if name in inner else name
            ends = nodes.setdefault(target, edges.ids)
            matrix = as_weights(placed(edges.matrix, own, ends.rows(edges.ids), (len(ids), len(ends))))
            directed = name in inner and not same_entries(matrix, matrix.T)
            relations.append(Relation(name, center, target, matrix, directed))
        features = {center: star.features.grown(len(ids))} if star.features else {}
        numbers = {center: star.numbers.grown(len(ids), np.nan)} if star.numbers else {}
        titles = star.titles and Ids.chain(star.titles, ids[len(own) :])
        recipe = {**(star.recipe or {}), "star": center}
        return cls(nodes, tuple(relations), features, star.labels, None, center, titles, numbers, recipe, star.name)

    @classmethod
    def from_attributed(cls, network: Any) -> Self:
        links = Relation(plain_name(NODE, NODE), NODE, NODE, network.adjacency)
        return cls(
            {NODE: network.ids},
            (links,) if network.edge_count else (),
            {NODE: Features(network.features, network.feature_ids)} if len(network.feature_ids) else {},
            network.labels,
            target=NODE,
            titles=network.titles,
            recipe=network.recipe,
            name=network.name,
            inputs=network.inputs,
        )

    def digest(self) -> str:
        """A checksum of the nodes, edges, features and numbers, and of which type is the target. Not of the labels."""
        parts: list[Any] = [Ids([self.target or "", *self.nodes]), *self.nodes.values()]
        for each in self.relations:
            parts += [Ids([each.name, each.source, each.target, each.symmetric]), each.matrix]
        for blocks in self.features, self.numbers:
            parts += [Ids(blocks), *(part for each in blocks.values() for part in (each.names, each.matrix))]
        if (clock := (self.recipe or {}).get("clock")) or self.horizon is not None:
            parts.append(Ids([str([self.horizon, clock])]))
        return checksum(*parts, *(part for kind, each in self.times.items() for part in (Ids([kind]), each)))

    def facts(self) -> dict[str, Any]:
        """The sizes of each type and relation, as JSON."""
        widths = {name: len(each.names) for name, each in self.features.items()}
        types = [{"type": name, "nodes": len(ids), "features": widths.get(name, 0)} for name, ids in self.nodes.items()]
        relations = [
            {
                "relation": each.name,
                "source": each.source,
                "target": each.target,
                "edges": each.edge_count,
                "directed": each.directed and each.source == each.target,
            }
            for each in self.relations
        ]
        return {"target": self.target, "types": types, "relations": relations}

    def bundle(self) -> Bundle:
        about = {
            "nodes": [[name, len(ids)] for name, ids in self.nodes.items()],
            "relations": [[each.name, each.source, each.target, bool(each.directed)] for each in self.relations],
            **{name: getattr(self, name) for name in ("target", "recipe", "name", "horizon")},
        }
        tables = {"nodes": pa.table({"id": Ids.chain(*self.nodes.values()).array})}
        if self.titles is not None:
            tables["titles"] = pa.table({"title": self.titles.array})
        # Parts go by number, since a type's name may hold any sign.
        parts = {f"relation{place}": Bundle.of_matrix(each.matrix) for place, each in enumerate(self.relations)}
        for role in "features", "numbers", "records":
            about[role] = list(blocks := getattr(self, role))
            parts |= {f"{role}{place}": each.bundle() for place, each in enumerate(blocks.values())}
        about["times"] = list(self.times)
        parts |= {f"times{place}": Bundle.of_matrix(each) for place, each in enumerate(self.times.values())}
        for role, labels in ("labels", self.labels), ("validation", self.validation):
            parts |= {} if labels is None else {role: labels.bundle()}
        return Bundle.join(graph=Bundle(about, tables=tables), **parts)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        own = bundle.part("graph")
        about, ids = own.meta, Ids(own.tables["nodes"]["id"])
        ends = np.cumsum([count for _, count in about["nodes"]]).tolist()
        nodes = {name: ids[end - count : end] for (name, count), end in zip(about["nodes"], ends, strict=True)}
        relations = tuple(
            Relation(name, source, target, bundle.part(f"relation{place}").matrix(), directed)
            for place, (name, source, target, directed) in enumerate(about["relations"])
        )

        def by_name(role: str, read: Callable[[Bundle], Any]) -> dict[str, Any]:
            return {name: read(bundle.part(f"{role}{place}")) for place, name in enumerate(about.get(role, ()))}

        parts: dict[str, Any] = {name: about.get(name) for name in ("target", "recipe", "name", "horizon")}
        parts |= {role: by_name(role, Features.from_bundle) for role in ("features", "numbers")}
        parts |= {role: bundle.optional(role, Labels.from_bundle) for role in ("labels", "validation")}
        return cls(
            nodes,
            relations,
            **parts,
            titles=Ids(own.tables["titles"]["title"]) if "titles" in own.tables else None,
            records=by_name("records", Records.from_bundle),
            times=by_name("times", Bundle.matrix),
        )


def require_type(name: str, types: Collection[str], argument: str) -> str:
    if name not in types:
        raise InputError(
            f"{argument} names the node type {name!r}, which the graph lacks.{suggestion(name, types)} "
            f"Its types are: {', '.join(types)}."
        )
    return name


def _links_centers(centers: Ids, attributes: Ids, matrix: sparse.csr_array) -> bool:
    """Whether a type's attributes are the centres. Numbers match by chance, so they must also link both ways."""
    rows = centers.rows(attributes)
    if (rows < 0).any():
        return False
    square = placed(matrix, np.arange(len(centers)), rows, (len(centers), len(centers)))
    if np.count_nonzero(square.diagonal()) > square.nnz / 2:  # a copy of the id, such as the words of a title
        return False
    return not pc.all(pc.utf8_is_digit(attributes.array)).as_py() or same_entries(square, square.T)
