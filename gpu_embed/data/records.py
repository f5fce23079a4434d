"""The rows of a table that has no key, such as orders or a log. A graph keeps each, and derives edges and means."""

from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.features import Features
from gpu_embed.data.ids import Ids
from gpu_embed.data.relations import Relation, as_weights, incidence, plain_name


class Join(NamedTuple):
    type: str
    nodes: np.ndarray  # (rows,) int32: the node of that type that each row names, or -1


@dataclass(frozen=True, eq=False)
class Records:
    joins: dict[str, Join]  # by column
    values: dict[str, sparse.csr_array] = field(default_factory=dict)  # by node type, from roles: (rows, its nodes)
    numbers: Features | None = None  # dense float64, NaN where blank
    times: np.ndarray | None = None  # (rows,) float64
    texts: tuple[str, ...] = ()  # the types of `values` that count words. Any other value counts once for a node
    folded: bool = True  # whether they give edges and means. Dated rows do not, since those would mix all times

    def __len__(self) -> int:
        return len(next(iter(self.joins.values())).nodes)

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows, by position or mask."""
        return type(self)(
            {column: Join(each.type, each.nodes[rows]) for column, each in self.joins.items()},
            {kind: matrix[rows] for kind, matrix in self.values.items()},
            self.numbers and self.numbers.take(rows),
            None if self.times is None else self.times[rows],
            self.texts,
            self.folded,
        )

    def naming(self, nodes: Mapping[str, np.ndarray]) -> np.ndarray:
        """(rows,): which join to one of the nodes that each type's mask marks."""
        masks = (np.append(nodes[kind], False)[named] for kind, named in self.joins.values() if kind in nodes)
        return sum(masks, np.zeros(len(self), bool))

    def moved(self, places: Mapping[str, np.ndarray], nodes: Mapping[str, Sized]) -> Self:
        """Among other `nodes`, where node i of a type is at `places[type][i]`. At -1 it is gone."""
        joins = {
            column: Join(kind, np.append(places.get(kind, []), -1).astype(np.int32)[named])
            for column, (kind, named) in self.joins.items()
        }
        values = {
            kind: sparse.csr_array(matrix @ incidence(places[kind], len(nodes[kind]))).sorted_indices()
            for kind, matrix in self.values.items()
            if kind in places
        }
        return replace(self, joins=joins, values=values)

    def extended(self, more: "Records") -> Self:
        """With further rows among the same nodes. A column that they lack is blank."""
        blank, count = np.full(len(more), -1, np.int32), len(self) + len(more)
        joins = {
            column: Join(kind, np.r_[named, more.joins[column].nodes if column in more.joins else blank])
            for column, (kind, named) in self.joins.items()
        }
        values = {
            kind: sparse.vstack([own, more.values.get(kind, sparse.csr_array((len(more), own.shape[1])))], "csr", "f")
            for kind, own in self.values.items()
        }
        numbers = self.numbers and self.numbers.updated(count, np.arange(len(self), count), more.numbers, np.nan)
        later = np.full(len(more), np.nan) if more.times is None else more.times
        times = None if self.times is None else np.r_[self.times, later]
        return replace(self, joins=joins, values=values, numbers=numbers, times=times)

    def relations(self, name: str, nodes: Mapping[str, Sized]) -> Iterator[Relation]:
        """Each row links the nodes that it joins, and gives its values to each of them."""
        if not self.folded:
            return
        sides = {column: incidence(named, len(nodes[kind])) for column, (kind, named) in self.joins.items()}
        for first, second in combinations(sides, 2):
            title = name if len(sides) == 2 else f"{name}.{first}+{second}"
            ends = self.joins[first].type, self.joins[second].type
            yield Relation(title, *ends, as_weights(sides[first].T @ sides[second]), directed=True)
        for column, (owner, named) in self.joins.items():
            for kind, matrix in self.values.items():
                # A text that several of a node's rows repeat counts once too.
                once = _first_of_each(named, matrix) if kind in self.texts else slice(None)
                sums = as_weights(sides[column][once].T @ matrix[once])
                yield Relation(plain_name(owner, kind), owner, kind, sums if kind in self.texts else sums.sign())

    def means(self, name: str, nodes: Mapping[str, Sized]) -> Iterator[tuple[str, Features]]:
        """For each join, its type, and the mean of each number over the rows of each of those nodes."""
        for column, (kind, named) in self.joins.items():
            if self.numbers and self.folded:
                twice = sum(each.type == kind for each in self.joins.values()) > 1
                names = Ids(f"{name}.{column}: " * twice + each for each in self.numbers.names)
                yield kind, Features(self.numbers.means(named, len(nodes[kind])).matrix, names)

    def checksums(self) -> np.ndarray:
        """(rows,) uint64, equal for equal rows."""
        columns = [each.nodes for each in self.joins.values()] + [_sketch(each) for each in self.values.values()]
        columns += [*(self.numbers.matrix.T if self.numbers else ()), *(() if self.times is None else [self.times])]
        return pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), index=False).to_numpy()

    def bundle(self) -> Bundle:
        about = {"joins": {column: each.type for column, each in self.joins.items()}, "values": [*self.values]}
        return Bundle.join(
            about=Bundle(about | {"texts": self.texts, "folded": self.folded}),
            numbers=self.numbers.bundle() if self.numbers else None,
            times=None if self.times is None else Bundle.of_matrix(self.times),
            **{f"join{place}": Bundle.of_matrix(each.nodes) for place, each in enumerate(self.joins.values())},
            **{f"values{place}": Bundle.of_matrix(each) for place, each in enumerate(self.values.values())},
        )

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        joins, kinds = bundle.meta["about"]["joins"], bundle.meta["about"]["values"]
        return cls(
            {column: Join(joins[column], bundle.part(f"join{place}").matrix()) for place, column in enumerate(joins)},
            {kind: bundle.part(f"values{place}").matrix() for place, kind in enumerate(kinds)},
            bundle.optional("numbers", Features.from_bundle),
            bundle.optional("times", Bundle.matrix),
            tuple(bundle.meta["about"]["texts"]),
            bundle.meta["about"]["folded"],
        )


def _sketch(matrix: sparse.csr_array) -> np.ndarray:
    """(rows,): one number for each row's entries."""
    return matrix @ np.random.default_rng(0).random(matrix.shape[1])


def _first_of_each(nodes: np.ndarray, matrix: sparse.csr_array) -> np.ndarray:
    return np.flatnonzero(~pd.DataFrame({"node": nodes, "entries": _sketch(matrix)}).duplicated())
