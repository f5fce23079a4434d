"""From columns of ids to sparse matrices. Work on texts is done once for each distinct text, never for each edge."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from gpu_embed.data.graphs import NODE
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import EdgeType
from gpu_embed.data.relations import as_weights
from gpu_embed.data.spelling import spelled
from gpu_embed.errors import InputError, notice
from gpu_embed.readers.hashing import distinct_texts

ONE_TYPE, GRID = (NODE, NODE), ("row", "column")  # the node types at the two ends of edges that name none


class Coded(NamedTuple):
    """A column of texts: item i is `ids[codes[i]]`."""

    ids: Ids
    codes: np.ndarray

    @property
    def has_blank(self) -> bool:
        """Whether some item is empty. Its code is then 0."""
        return len(self.ids) > 0 and self.ids[0] == ""

    def rows_in(self, ids: Ids) -> np.ndarray:
        """Each item's row in `ids`, or -1."""
        return self.codes if ids == self.ids else ids.rows(self.ids).astype(np.int32)[self.codes]

    def among(self, others: Ids) -> "Coded":
        """The same items, with further ids that none of them may use."""
        ids = union(self.ids, others)
        return Coded(ids, self.rows_in(ids))

    def take(self, rows: np.ndarray) -> "Coded":
        """Some of the items, with only the ids that they use."""
        codes, used = self.codes[rows], np.zeros(len(self.ids), bool)
        used[codes] = True
        return Coded(self.ids[used], (np.cumsum(used, dtype=np.int32) - 1)[codes])


class Pairs(NamedTuple):
    """Weighted edges between named nodes."""

    first: Coded
    second: Coded
    weights: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.sparray, rows: Ids, columns: Ids) -> "Pairs":
        entries = sparse.coo_array(matrix)
        return cls(Coded(rows, entries.row), Coded(columns, entries.col), entries.data)

    def matrix(self, rows: Ids, columns: Ids) -> sparse.csr_array:
        """(rows, columns). Repeated edges add up; zeros, and edges whose first end is not in `rows`, are left out."""
        row, column, weights = self.first.rows_in(rows), self.second.rows_in(columns), self.weights
        if not (known := row >= 0).all():
            row, column, weights = row[known], column[known], weights[known]
        matrix = sparse.csr_array((weights, (row, column)), shape=(len(rows), len(columns)))
        matrix.eliminate_zeros()
        return matrix


class Edges(NamedTuple):
    """The pairs of one relation, with the node types at their ends."""

    name: str | None
    source: str
    target: str
    pairs: Pairs
    directed: bool = False  # as far as the source tells

    @property
    def ends(self) -> tuple[tuple[str, Coded], tuple[str, Coded]]:
        return (self.source, self.pairs.first), (self.target, self.pairs.second)

    def with_name(self, name: str) -> "Edges":
        """A relation that has a name, such as cites, is taken to have a direction too."""
        return self if self.name else self._replace(name=name, directed=True)


class FeatureRows(NamedTuple):
    """Features with the ids of their rows, before they are joined to a network."""

    ids: Ids
    names: Ids
    values: Any  # (ids, names), a NumPy or SciPy array
    labels: Labels | None = None  # a .content file has them too
    by_position: bool = False  # the ids are row numbers, which the user never wrote

    def by_rows(self) -> Any:
        """The values in a layout whose rows can be picked."""
        return sparse.csr_array(self.values) if sparse.issparse(self.values) else self.values

    def check_overlap(self, linked: Ids, name: str) -> None:
        """Reports how these rows and the nodes that have edges differ."""
        self._check_bare(linked, name)
        if alone := int(np.sum(linked.rows(self.ids) < 0)):
            notice(f"{name}: {alone:,} nodes have features and are unknown to the edges. They are kept, without edges.")

    def among(self, ids: Ids, name: str, *, new: bool = False) -> "FeatureRows":
        """The rows of the nodes `ids`. Among `new` nodes stand old ones, which need no features."""
        if not new:
            self._check_bare(ids, name)
        if (known := ids.rows(self.ids) >= 0).all():
            return self
        notice(f"{name}: ignored the features of {np.sum(~known):,} unknown nodes, such as {self.ids[~known][0]!r}.")
        return self._replace(ids=self.ids[known], values=self.by_rows()[np.flatnonzero(known)])

    def _check_bare(self, linked: Ids, name: str) -> None:
        if not len(bare := linked[self.ids.rows(linked) < 0]):
            return
        if self.by_position:
            raise InputError(
                f"{name} has the node {bare[len(bare) - 1]!r}, but a matrix of features names its rows 0 to "
                f"{len(self.ids) - 1}. Give the features as a table whose first column holds the ids."
            )
        if len(bare) == len(linked):
            raise InputError(f"{name}: no node has features. Edges name {linked[0]!r}, and features {self.ids[0]!r}.")
        notice(f"{name}: {len(bare):,} nodes have edges and no features, such as {bare[0]!r}.")

    def placed(self, ids: Ids) -> sparse.csr_array | np.ndarray:
        """float32 rows for `ids`, zero where there are none. Dense if most values are not zero, whatever they were."""
        values = self.by_rows().astype(np.float32)
        filled = values.count_nonzero() if sparse.issparse(values) else np.count_nonzero(values)
        if ids != self.ids:
            count = len(self.ids)
            moves = np.ones(count, np.float32), (ids.rows(self.ids).astype(np.int32), np.arange(count, dtype=np.int32))
            values = sparse.csr_array(moves, (len(ids), count)) @ values
        if 2 * filled > len(self.ids) * len(self.names):
            return np.ascontiguousarray(values.toarray() if sparse.issparse(values) else values)
        values = sparse.csr_array(values)
        values.sum_duplicates()
        values.eliminate_zeros()
        return values


def encode(texts: pa.Array | pa.ChunkedArray, spelling: Callable[[pa.Array], pa.Array] = spelled) -> Coded:
    """Code texts, each in its one spelling. The ids are in the standard order: by length, then by bytes.

    That is numerical order for whole numbers, and it does not depend on the order of a file's lines.
    """
    if not len(texts):
        return Coded(Ids([]), np.empty(0, np.int32))
    distinct, spread = distinct_texts(texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts]))
    distinct = spelling(distinct)
    order = _standard_order(distinct)
    ordered = distinct.take(order)
    new = np.ones(len(order), bool)  # spelling can make two texts equal
    new[1:] = pc.not_equal(ordered[1:], ordered[:-1])
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.cumsum(new) - 1
    return Coded(Ids(ordered.filter(new)), spread(ranks))


def _standard_order(texts: pa.Array) -> np.ndarray:
    lengths = pc.binary_length(texts)
    if len(texts) < 1000 or pc.max(lengths).as_py() > 15:
        keys = pa.record_batch({"length": lengths, "text": texts})
        return pc.sort_indices(keys, [("length", "ascending"), ("text", "ascending")]).to_numpy()
    # A short text fits two numbers with its length. Those sort several times faster, being side by side in memory.
    padded = pc.ascii_rpad(texts, 15, "\0").buffers()[2]
    rows = np.column_stack(
        [lengths.to_numpy().astype(np.uint8), np.frombuffer(padded, np.uint8, 15 * len(texts)).reshape(-1, 15)]
    )
    first, second = rows.view(">u8").astype(np.uint64).T
    return np.lexsort([second, first]) if second.any() else np.argsort(first)


def union(*groups: Ids) -> Ids:
    """The ids of all the groups, each of which is in the standard order."""
    if all(group == groups[0] for group in groups):
        return groups[0] if groups else Ids([])
    return encode(pa.chunked_array([group.array for group in groups])).ids


def edge_type(centers: Ids, parts: list[Pairs]) -> EdgeType:
    """One type from the edges of one or several columns or files."""
    attributes = union(*(part.second.ids for part in parts))
    first, *others = (part.matrix(centers, attributes) for part in parts)
    return EdgeType(attributes, sum(others, first)).without_unused()


def values_by_row(cells: Sequence[tuple[np.ndarray, Coded]], count: int) -> tuple[Ids, sparse.csr_array]:
    """The values of one type that occur in some columns, and (count, values): how often each row has each."""
    ids = union(*(values.ids for _, values in cells))
    rows, columns = np.hstack([(rows, values.rows_in(ids)) for rows, values in cells], dtype=np.int32)
    edges = EdgeType(ids, sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (count, len(ids))))
    return (edges := edges.without_unused()).ids, edges.matrix


def undirected(matrix: sparse.csr_array) -> sparse.csr_array:
    """Symmetric float32 without self-loops. An edge that is given in both directions keeps its larger weight."""
    upper = as_weights(sparse.triu(matrix.maximum(matrix.T), k=1, format="csr"))
    return sparse.csr_array(upper + upper.T)
