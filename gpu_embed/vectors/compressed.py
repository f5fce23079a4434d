"""Float vectors in a few bytes each, searched with float queries."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids
from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.blocks import row_blocks
from gpu_embed.kernels.search import search_tables
from gpu_embed.vectors.base import Vectors, as_matrix, require_count
from gpu_embed.vectors.codebooks import Codebooks
from gpu_embed.vectors.embedding import finite_floats, inverse_lengths
from gpu_embed.vectors.reranking import exact_scores, strangers

_CANDIDATES = 10  # for each of the k, by default
_SUSPECTS = 8  # candidates that one search checks against their codes
_ORDER = "Give the rows in the order of `index.ids`, as `Embedding(ids, matrix).select(index.ids)` does."


def open_matrix(source: Any, what: str) -> np.ndarray:
    """An array as it is, or a .npy file, memory-mapped."""
    if isinstance(source, str | os.PathLike):
        try:
            source = np.lib.format.open_memmap(Path(source).expanduser(), mode="r")
        except (OSError, ValueError, EOFError) as error:
            cause = getattr(error, "strerror", None) or "it is not a whole .npy file of numbers"
            raise InputError(f"Could not read {source}: {cause}.") from None
    return as_matrix(source, what)


class Compressed(Vectors):
    """A few bytes for each row of a float matrix. Make it with `compress`.

    `recall` is the share of the true ten neighbours that its search found, with some of its own rows as queries.
    """

    _row_axis = 0
    _books: Codebooks
    _unit: bool  # whether the rows were scaled to unit length
    _usual_gap = 0.0  # the largest between a code's score and its original's that has proved to be the code's own
    recall: float

    @classmethod
    def _of(
        cls, ids: Any, codes: np.ndarray, evidence: np.ndarray, books: Codebooks, unit: bool, recall: float
    ) -> Self:
        made = cls.__new__(cls)
        made._fill(ids, codes, len(books.basis), "", evidence)
        made._books, made._unit, made.recall = books, unit, recall
        return made

    @property
    def bytes(self) -> int:
        """Bytes for each row."""
        return self._data.shape[1]

    @property
    def nbytes(self) -> int:
        """The size of the rows and of the codebooks that they share, without their ids."""
        return self._data.nbytes + self._books.nbytes

    @property
    def vectors(self) -> np.ndarray:
        """The floats that the codes stand for, decoded anew on each use."""
        values = np.empty((len(self), self.dim), np.float32)
        for rows in row_blocks(len(self), self.dim):
            values[rows] = self._books.decode(self._data[rows]) * self.evidence[rows, None]
        return values

    def search(
        self,
        queries: Any,
        k: int = 10,
        *,
        metric: str = "dot",
        among: Any = None,
        device: str = "auto",
        backend: str = "auto",
        rerank: Any = None,
        candidates: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the best `k` rows for each of the float `queries`: scores and row numbers, both (queries, k).

        `rerank` is the original matrix, or its .npy file, of which only the rows needed are read. With it, the best
        `candidates` (10 k by default) are scored again, exactly. `metric`, `among`, `device` and `backend` are as for
        an `Embedding`.

        >>> scores, rows = index.search(matrix[:2], k=3, rerank=matrix)
        """
        settings: dict[str, Any] = {"metric": metric, "among": among, "device": device, "backend": backend}
        if rerank is None:
            if candidates is not None:
                raise InputError("`candidates` has no effect without `rerank`, the original matrix.")
            return super().search(queries, k, **settings)
        require_count(k)
        originals = open_matrix(rerank, "The originals")
        if originals.shape != (len(self), self.dim):
            raise InputError(
                f"`rerank` has the shape {originals.shape}, and the codes {(len(self), self.dim)}. {_ORDER}"
            )
        if candidates is not None and not (isinstance(candidates, int | np.integer) and candidates >= k):
            raise InputError(f"`candidates` must be a whole number, at least k, not {candidates!r}.")
        asked = finite_floats(self._query_matrix(queries), "Queries")
        rough, rows = super().search(asked, candidates or _CANDIDATES * int(k), **settings)
        scales = inverse_lengths(asked)[:, None]
        if cosine := metric == "cosine":
            asked, scales = asked * scales, np.ones_like(scales)
        scores, lengths = exact_scores(originals, asked, rows, unit := cosine or self._unit)
        self._require_own_rows(originals, rows, np.abs(scores - rough) * scales / lengths.clip(min=1e-37), unit)
        best = np.arange(len(rows))[:, None], np.lexsort((rows, -scores))[:, :k]
        return scores[best], rows[best]

    def _require_own_rows(self, originals: np.ndarray, rows: np.ndarray, gaps: np.ndarray, unit: bool) -> None:
        """Edits move and replace rows. One that is not its code's shows in the gap between their scores."""
        if not (unusual := gaps > self._usual_gap).any():
            return
        suspects = rows[unusual][np.argsort(gaps[unusual])[::-1][:_SUSPECTS]]
        if len(wrong := suspects[strangers(originals[suspects], self._data[suspects], self._books, unit)]):
            name = self.ids[int(wrong[0])]
            raise InputError(f"Row {wrong[0]} of `rerank` is not the vector that {name!r} was made from. {_ORDER}")
        self._usual_gap = float(gaps.max())

    def _top(
        self, queries: np.ndarray, k: int, metric: str, allowed: np.ndarray | None, backend: Backend
    ) -> tuple[np.ndarray, np.ndarray]:
        queries, codes, books = finite_floats(queries, "Queries"), self._on(backend.device), self._books
        lengths = books.lengths.numpy()
        if metric == "dot":
            return search_tables(backend, codes, queries, books.tables, k, lengths, None, allowed)
        units = queries * inverse_lengths(queries)[:, None]
        scores, rows = search_tables(backend, codes, units, books.tables, k, lengths, self._scales, allowed)
        return scores.clip(-1, 1), rows

    @cached_property
    def _scales(self) -> np.ndarray:
        scales = np.empty(len(self), np.float32)
        for rows in row_blocks(len(self), self.dim):
            scales[rows] = inverse_lengths(self._books.directions(self._data[rows]))
        return scales

    def _facts(self) -> list[str]:
        nodes, dimensions, *rest = super()._facts()
        return [nodes, dimensions, f"{self.bytes} bytes each", *rest]

    def _like(self, ids: Ids, titles: Ids | None, data: np.ndarray, evidence: np.ndarray) -> Self:
        made = super()._like(ids, titles, data, evidence)
        made._books, made._unit, made.recall = self._books, self._unit, self.recall
        return made

    def _bundle(self) -> Bundle:
        own, books = super()._bundle(), Bundle.join(books=self._books.bundle())
        return Bundle(own.meta | books.meta | {"unit": self._unit, "recall": self.recall}, own.tensors | books.tensors)

    @classmethod
    def _from_bundle(cls, bundle: Bundle) -> Self:
        made = super()._from_bundle(bundle)
        made._books, made.recall = Codebooks.from_bundle(bundle.part("books")), bundle.meta["recall"]
        made._unit = bundle.meta.get("unit", False)
        return made
