"""Labels: one or several classes for each of some nodes."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import FromFiles
from gpu_embed.data.numbers import CellError, parse_numbers
from gpu_embed.errors import InputError, notice, warn

# With more distinct values than these, labels look like a quantity. Whole numbers are often the codes of classes.
_MOST_CODES, _MOST_FRACTIONS = 50, 5


@dataclass(frozen=True, eq=False)
class Labels(FromFiles):
    ids: Ids  # distinct nodes, each with at least one class
    classes: Ids  # sorted
    matrix: sparse.csr_array  # (nodes, classes), bool
    numbered_by: str = ""  # "array" or "Series", if the ids may only be the row numbers of one
    marked: "Labels | None" = None  # the nodes left out for a -1, which marks no class and yet may be a quantity

    @classmethod
    def from_pairs(cls, nodes: Iterable[Any], labels: Iterable[Any]) -> Self:
        """Return labels in which each of the `nodes` has the class at its place in `labels`. A node may occur again.

        >>> labels = ge.Labels.from_pairs(["Up", "Us", "Us"], ["comedy", "horror", "thriller"])
        """
        node_codes, names = Ids(nodes).array.dictionary_encode(), Ids(labels)
        classes = Ids(pc.unique(names.array).sort())
        where = node_codes.indices.to_numpy(), classes.rows(names)
        shape = len(node_codes.dictionary), len(classes)
        return cls(Ids(node_codes.dictionary), classes, sparse.csr_array((np.ones(len(names), bool), where), shape))

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Labels({len(self):,} nodes, {self.variety}{', several a node' if self.multi else ''})"

    @property
    def variety(self) -> str:
        """Such as "7 classes". Labels are read before their task is known, so their look decides the word."""
        return f"{len(self.classes):,} {'different numbers' if self.look_numeric else 'classes'}"

    @property
    def multi(self) -> bool:
        """Whether some node has several classes."""
        return self.matrix.nnz > len(self)

    def under(self, task: str) -> "Labels":
        """The labels as a task of that name takes them."""
        if task != "regression" or self.marked is None:
            return self
        return replace(merged(self, self.marked) or self, numbered_by=self.numbered_by, inputs=self.inputs)

    def pairs(self) -> tuple[Ids, Ids]:
        """The inverse of `from_pairs`."""
        rows, columns = self.matrix.nonzero()
        return self.ids[rows], self.classes[columns]

    def take(self, rows: np.ndarray) -> Self:
        """Some of the nodes, by position or mask, with the same list of classes."""
        return replace(self, ids=self.ids[rows], matrix=self.matrix[rows], marked=None)

    def commonest(self, count: int) -> Self:
        """With at most `count` classes, and only the nodes that have one of them."""
        if len(self.classes) <= count:
            return self
        kept = np.sort(np.argsort(-self.matrix.sum(axis=0), kind="stable")[:count])
        fewer = replace(self, classes=self.classes[kept], matrix=self.matrix[:, kept])
        return fewer.take(np.diff(fewer.matrix.indptr) > 0)

    def without(self, ids: Ids) -> Self:
        return self.take(ids.rows(self.ids) < 0)

    def erasing(self, ids: Ids) -> Self | None:
        """Without these nodes and the classes that only they had, or None if no node is left."""
        rest = self.without(ids)
        return (self if len(rest) == len(self) else self.from_pairs(*rest.pairs())) or None

    @property
    def look_numeric(self) -> bool:
        """Whether the classes are so many different numbers that they were probably meant as a quantity."""
        if len(self.classes) <= _MOST_FRACTIONS:
            return False
        try:
            values = np.unique(self.numbers())
        except InputError:
            return False
        return len(values) > (_MOST_CODES if (values == np.round(values)).all() else _MOST_FRACTIONS)

    def numbers(self) -> np.ndarray:
        """(nodes,) float64: the labels as quantities, in the order of `ids`."""
        if self.multi:
            node = self.ids[np.diff(self.matrix.indptr) > 1][0]
            raise InputError(f"`task='regression'` needs one number for each node, and {node!r} has several labels.")
        used, codes = np.unique(self.matrix.indices, return_inverse=True)
        try:
            values, _ = parse_numbers(self.classes[used].array, None)
            faulty = np.flatnonzero(~np.isfinite(values))
        except CellError as error:
            faulty = np.array([error.place])
        if len(faulty):
            node, label = self.ids[int(np.argmax(codes == faulty[0]))], self.classes[used[faulty[0]]]
            raise InputError(
                f"`task='regression'` needs numbers such as 1234.5, and the label of {node!r} is {label[:60]!r}. "
                "If that means no label, name it with `missing`."
            )
        return values[codes]

    def split(self, share: float, seed: int = 0) -> tuple[Self, Self]:
        """Return the labels of a `share` of the nodes, and the rest. The ids and the `seed` decide, and not the order.

        >>> train, test = graph.labels.split(0.2, seed=0)
        """
        if not 0 <= share <= 1:
            raise InputError(f"The share of a split must be between 0 and 1, not {share}.")
        keys = np.array([hashlib.sha256(f"{seed}:{node}".encode()).digest() for node in self.ids], "S32")
        first = np.zeros(len(self), bool)
        first[np.argsort(keys)[: int(share * len(self))]] = True
        return self.take(first), self.take(~first)

    def join(self, ids: Ids) -> tuple[np.ndarray, Self]:
        """The ascending rows of `ids` that have labels, and their labels in that order."""
        rows = ids.rows(self.ids)
        if self.numbered_by and len(self):
            self._check_numbering(rows, len(ids))
        known = np.flatnonzero(rows >= 0)
        if not len(known):
            example = f", such as {self.ids[0]!r}," if len(self) else ""
            raise InputError(f"None of the {len(self):,} labelled ids{example} is a node of the network.")
        if len(known) < len(self):
            notice(f"Ignored {len(self) - len(known):,} labels of unknown nodes, such as {self.ids[rows < 0][0]!r}.")
        known = known[np.argsort(rows[known])]
        return rows[known], replace(self.take(known), numbered_by="")

    def _check_numbering(self, rows: np.ndarray, count: int) -> None:
        """Row numbers taken for ids move each label to another node: to its neighbour, where ids count from 1."""
        numbers, series = self.ids.array.cast(pa.int64()).to_numpy(), self.numbered_by == "Series"
        unknown = rows < 0
        could_be_rows = numbers.max() < count or (series and (numbers[unknown] == 0).any())
        if not could_be_rows or (rows == numbers).all():
            return
        message = (
            f"The labels are named by the row numbers of their {self.numbered_by}, which are not the ids of those rows "
            "of the network. Name them by id, as frame.set_index(ID)[LABEL] or a dict does."
        )
        if unknown.any() or (series and len(self) == count):
            raise InputError(message)
        if series:
            warn(f"{message} Here the numbers are read as ids.")

    def digest(self) -> str:
        nodes, names = self.pairs()
        return hashlib.sha256(nodes.digest() + names.digest()).hexdigest()

    def bundle(self) -> Bundle:
        classes = pa.LargeListArray.from_arrays(self.matrix.indptr.astype(np.int64), self.matrix.indices)
        table = pa.table({"id": self.ids.array, "classes": classes})
        return Bundle({"classes": self.classes.tolist()}, tables={"nodes": table})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        table, names = bundle.tables["nodes"], Ids(bundle.meta["classes"])
        classes = table["classes"].combine_chunks()
        layout = np.ones(len(classes.values), bool), np.array(classes.values), np.array(classes.offsets)
        return cls(Ids(table["id"]), names, sparse.csr_array(layout, shape=(len(table), len(names))))


def merged(old: Labels | None, new: Labels | None) -> Labels | None:
    """A node's new labels replace its old ones."""
    if not (old and new):
        return old or new
    (nodes, classes), (more, theirs) = old.without(new.ids).pairs(), new.pairs()
    return Labels.from_pairs(Ids.chain(nodes, more), Ids.chain(classes, old.classes.respelt(theirs)))
