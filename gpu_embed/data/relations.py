"""The edges of a graph: relations, and the hops that follow them in either direction."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class Relation:
    """The edges of one kind between two types of node, or within one."""

    name: str  # `plain_name(source, target)` where the data gives none
    source: str
    target: str
    matrix: sparse.csr_array  # (sources, targets), positive float32 weights, sorted, no repeats
    directed: bool = False  # matters within one type only, where an undirected matrix is symmetric

    @property
    def symmetric(self) -> bool:
        return self.source == self.target and not self.directed

    @property
    def key(self) -> tuple[str, str, str]:
        """Unique in its graph, whatever else the graph has."""
        return self.name, self.source, self.target

    def plus(self, edges: sparse.csr_array, sign: int = 1) -> "Relation":
        """With these edges added or taken away, less their self-loops, and both ways if it has no direction."""
        if self.source == self.target:
            edges = edges - sparse.diags_array(edges.diagonal())
            edges = edges.maximum(edges.T) if self.symmetric else edges
        total = self.matrix + sign * edges
        return replace(self, matrix=as_weights(total.multiply(total > 0)))

    @property
    def named(self) -> bool:
        """Whether the name says more than the two types do."""
        return self.name not in (plain_name(self.source, self.target), self.target)

    @property
    def edge_count(self) -> int:
        if not self.symmetric:
            return self.matrix.nnz
        return (self.matrix.nnz + int(np.count_nonzero(self.matrix.diagonal()))) // 2

    @cached_property
    def scaled(self) -> sparse.csr_array:
        """The matrix that hops follow. Weights that are all tiny are scaled up, as their squares vanish in float32."""
        largest = self.matrix.data.max(initial=0)
        if not 0 < largest < _TINY:
            return self.matrix
        return sparse.csr_array(
            (self.matrix.data / largest, self.matrix.indices, self.matrix.indptr), self.matrix.shape
        )

    @cached_property
    def transposed(self) -> sparse.csr_array:
        return self.scaled if self.symmetric else sparse.csr_array(self.scaled.T)

    def __repr__(self) -> str:
        return f"Relation({self.name}: {self.source} to {self.target}, {self.edge_count:,} edges)"


@dataclass(frozen=True)
class Hop:
    """One step along a relation, or against it. Equal hops are equal keys."""

    relation: Relation
    backward: bool = False
    spelled_out: bool = False  # the two types alone would not tell it from another hop

    @property
    def source(self) -> str:
        return self.relation.target if self.backward else self.relation.source

    @property
    def target(self) -> str:
        return self.relation.source if self.backward else self.relation.target

    @property
    def matrix(self) -> sparse.csr_array:
        """(source nodes, target nodes)."""
        return self.relation.transposed if self.backward else self.relation.scaled

    @property
    def name(self) -> str:
        """Unique in its graph: author-paper, paper-(cites)-paper or paper-(cites, reversed)-paper."""
        return path_name([self])

    def reverse(self) -> "Hop":
        return self if self.relation.symmetric else Hop(self.relation, not self.backward, self.spelled_out)

    def __repr__(self) -> str:
        return f"Hop({self.name})"


def plain_name(source: str, target: str) -> str:
    return f"{source}-{target}"


def path_name(hops: Sequence[Hop]) -> str:
    """A meta-path in words, such as author-paper-venue. Runs store these, so the spelling must never change."""
    words = [hops[0].source]
    for hop in hops:
        if hop.spelled_out:
            words.append(f"({hop.relation.name}{', reversed' if hop.backward else ''})")
        words.append(hop.target)
    return "-".join(words)


def all_hops(relations: Sequence[Relation]) -> list[Hop]:
    hops = [Hop(each, backward) for each in relations for backward in ([False] if each.symmetric else [False, True])]
    rivals = Counter((hop.source, hop.target) for hop in hops)
    return [Hop(hop.relation, hop.backward, rivals[hop.source, hop.target] > 1) for hop in hops]


def as_weights(matrix: sparse.sparray) -> sparse.csr_array:
    """A matrix of positive weights as float32, where none becomes 0 or infinite."""
    matrix, limits = sparse.csr_array(matrix), np.finfo(np.float32)
    matrix.sum_duplicates()
    weights = np.clip(matrix.data, limits.tiny, limits.max).astype(np.float32, copy=False)
    return sparse.csr_array((weights, matrix.indices, matrix.indptr), matrix.shape)


def incidence(nodes: np.ndarray, count: int) -> sparse.csr_array:
    """(len(nodes), count): row i has a 1 at `nodes[i]`, or nothing where that is -1."""
    known = nodes >= 0
    starts = np.r_[0, known.cumsum()].astype(np.int32)
    return sparse.csr_array(
        (np.ones(starts[-1], np.float32), nodes[known].astype(np.int32), starts), (len(nodes), count)
    )


def placed(matrix: sparse.sparray, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """Row i moves to `rows[i]`, and column j to `columns[j]`."""
    entries = sparse.coo_array(matrix)
    places = rows.astype(np.int32)[entries.row], columns.astype(np.int32)[entries.col]
    return sparse.csr_array((entries.data, places), shape)


def blanked(matrix: sparse.csr_array | np.ndarray, rows: np.ndarray) -> sparse.csr_array | np.ndarray:
    """With zeros in the rows that the mask marks."""
    if isinstance(matrix, np.ndarray):
        return matrix * ~rows[:, None]
    lengths = np.diff(matrix.indptr)
    kept, starts = np.repeat(~rows, lengths), np.r_[0, (lengths * ~rows).cumsum()].astype(matrix.indptr.dtype)
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], starts), matrix.shape)


def same_entries(first: sparse.sparray, second: sparse.sparray) -> bool:
    return first.shape == second.shape and first.nnz == second.nnz and not (first != second).nnz
