"""Named columns of numbers, with a row for each node."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids


@dataclass(frozen=True, eq=False)
class Features:
    matrix: sparse.csr_array | np.ndarray  # (nodes, names), float32
    names: Ids

    def __repr__(self) -> str:
        kind = "sparse" if sparse.issparse(self.matrix) else "dense"
        return f"Features({self.matrix.shape[0]:,} nodes, {len(self.names):,} {kind} columns)"

    def dense(self) -> np.ndarray:
        return self.matrix if isinstance(self.matrix, np.ndarray) else self.matrix.toarray()

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows, by position or mask."""
        return type(self)(self.matrix[rows], self.names)

    @property
    def holders(self) -> np.ndarray:
        """(names,): how many nodes have each feature. All have a dense column, which is a measurement."""
        if isinstance(self.matrix, np.ndarray):
            return np.full(len(self.names), len(self.matrix))
        return np.bincount(self.matrix.indices, minlength=len(self.names))

    def means(self, nodes: np.ndarray, count: int) -> Self:
        """(count, names): each node's mean of the dense rows that name it, or NaN where all of them are blank."""
        means = np.full((count, len(self.names)), np.nan, np.float32)
        for mean, column in zip(means.T, self.matrix.T, strict=True):
            filled = (nodes >= 0) & ~np.isnan(column)
            rows = np.bincount(nodes[filled], minlength=count)
            np.divide(np.bincount(nodes[filled], column[filled], count), rows, out=mean, where=rows > 0)
        return type(self)(means, self.names)

    def like(self, other: "Features", blank: float = 0.0) -> Self:
        """The same rows in the columns of `other`, and as dense or sparse as it is. Absent columns hold `blank`."""
        places = other.names.value_rows(self.names)
        known = np.flatnonzero(places >= 0)
        shape = self.matrix.shape[0], len(other.names)
        if sparse.issparse(other.matrix):
            part = sparse.coo_array(self.matrix[:, known])
            return type(self)(sparse.csr_array((part.data, (part.row, places[known][part.col])), shape), other.names)
        matrix = np.full(shape, blank, np.result_type(other.matrix, np.float32))
        matrix[:, places[known]] = Features(self.matrix[:, known], self.names[known]).dense()
        return type(self)(matrix, other.names)

    @classmethod
    def side_by_side(cls, *blocks: "Features") -> Self:
        """Dense blocks with the same rows, as one."""
        return cls(np.hstack([each.dense() for each in blocks]), Ids.chain(*(each.names for each in blocks)))

    def grown(self, count: int, blank: float = 0.0) -> Self:
        """With blank rows at the end, up to `count`."""
        return self if count == self.matrix.shape[0] else self.updated(count, np.empty(0, int), None, blank)

    def updated(self, count: int, rows: np.ndarray, new: "Features | None", blank: float = 0.0) -> Self:
        """Grown to `count` rows, with those of `new` at `rows`. A blank row, or a NaN, replaces nothing."""
        old, width = self.matrix.shape
        order = np.minimum(np.arange(count), old)  # row `old` of the stack is blank
        parts = [self.matrix, np.full((1, width), blank, np.float32)]
        if new is not None:
            values = new.like(self, blank).matrix
            if np.isnan(blank):
                values = np.where(np.isnan(values), np.vstack(parts)[order[rows]], values)
            filled = np.flatnonzero((values != blank).sum(axis=1))
            order[rows[filled]] = old + 1 + filled
            parts.append(values)
        if sparse.issparse(self.matrix):
            return type(self)(sparse.vstack([*map(sparse.csr_array, parts)], format="csr")[order], self.names)
        return type(self)(np.vstack(parts)[order], self.names)

    def bundle(self) -> Bundle:
        values = Bundle.of_matrix(self.matrix)
        return Bundle(values.meta, values.tensors, {"names": pa.table({"name": self.names.array})})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        return cls(bundle.matrix(), Ids(bundle.tables["names"]["name"]))
