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
from gpu_embed.kernels.tables.ranks import ranked, unranked
from gpu_embed.vectors.base import Vectors, as_matrix, named_backend, require_count
from gpu_embed.vectors.cells import Cells, Probing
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


def _directions(queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At unit length, and their lengths (queries, 1)."""
    inverses = inverse_lengths(queries)[:, None]
    return queries * inverses, np.divide(1, inverses, out=np.zeros_like(inverses), where=inverses > 0)


class Compressed(Vectors):
    """A few bytes for each row of a float matrix. Make it with `compress`.

    `recall` is the share of the true ten neighbours that its search found, with some of its own rows as queries.
    """

    _row_axis = 0
    _books: Codebooks
    _unit: bool  # whether the rows were scaled to unit length
    _probing: dict[str, Probing]  # by metric; where there is none, the default is a full scan
    _usual_gap = 0.0  # the largest between a code's score and its original's that has proved to be the code's own
    recall: float

    @classmethod
    def _of(cls, ids: Any, codes: np.ndarray, evidence: np.ndarray, books: Codebooks, unit: bool) -> Self:
        made = cls.__new__(cls)
        made._fill(ids, codes, len(books.basis), "", evidence)
        made._books, made._unit, made._probing, made.recall = books, unit, {}, 0.0
        return made

    @property
    def bytes(self) -> int:
        """Bytes for each row."""
        return self._data.shape[1]

    @property
    def cells(self) -> int:
        """The number of cells, which are groups of similar rows."""
        return len(self._books.spreads)

    @property
    def probes(self) -> int:
        """The cells that a search by dot product scans by default, before it adds any that could hold better rows."""
        return self._probing.get("dot", Probing(self.cells)).probes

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
        probes: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the best `k` rows for each of the float `queries`: scores and row numbers, both (queries, k).

        Each query scans its `probes` nearest cells, and more if they hold too few rows. `probes=index.cells` scans
        every row. The default was measured to lose less than 0.01 of that scan's recall.

        `rerank` is the original matrix, or its .npy file, of which only the rows needed are read. With it, the best
        `candidates` (10 k by default) are scored again, exactly. `metric`, `among`, `device` and `backend` are as for
        an `Embedding`.

        >>> scores, rows = index.search(matrix[:2], k=3, rerank=matrix)
        """
        wanted, allowed = self._checked(k, metric, among)
        asked, chosen = finite_floats(self._query_matrix(queries), "Queries"), named_backend(device, backend)
        if probes is not None:
            require_count(probes, "`probes`")
        if rerank is None:
            if candidates is not None:
                raise InputError("`candidates` has no effect without `rerank`, the original matrix.")
            return self._top(asked, wanted, metric, allowed, chosen, probes)
        originals = open_matrix(rerank, "The originals")
        if originals.shape != (len(self), self.dim):
            raise InputError(
                f"`rerank` has the shape {originals.shape}, and the codes {(len(self), self.dim)}. {_ORDER}"
            )
        if candidates is not None and not (isinstance(candidates, int | np.integer) and candidates >= k):
            raise InputError(f"`candidates` must be a whole number, at least k, not {candidates!r}.")
        available = len(self) if allowed is None else int(np.count_nonzero(allowed))
        count = min(int(candidates or _CANDIDATES * wanted), available)
        units, sizes = _directions(asked)
        rough, rows = self._best(units, count, wanted, metric, allowed, chosen, probes)
        missing, unit = rows < 0, metric == "cosine" or self._unit
        scores, lengths = exact_scores(originals, units, np.where(missing, rows[:, :1], rows), unit, chosen)
        gaps = np.abs(scores - rough) / lengths.clip(min=1e-37)
        gaps[missing], scores[missing] = 0, -np.inf
        self._require_own_rows(originals, rows, gaps, unit)
        scores, rows = unranked(np.sort(ranked(scores, rows))[:, ::-1][:, :wanted])
        return scores if metric == "cosine" else scores * sizes, rows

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
        self,
        queries: np.ndarray,
        k: int,
        metric: str,
        allowed: np.ndarray | None,
        backend: Backend,
        probes: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        units, sizes = _directions(queries)
        keys, rows = self._best(units, k, k, metric, allowed, backend, probes)
        return keys.clip(-1, 1) if metric == "cosine" else keys * sizes, rows

    def _best(
        self,
        units: np.ndarray,
        k: int,
        needed: int,
        metric: str,
        allowed: np.ndarray | None,
        backend: Backend,
        probes: int | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        probing = self._probing.get(metric, Probing(self.cells))
        if probes is not None:
            probing = probing._replace(probes=int(probes))
        elif allowed is not None and allowed is not self._with_evidence:  # no recall was measured under this filter
            probing = Probing(self.cells)
        return self._cells(metric, backend).best(units, k, needed, allowed, probing, measured=probes is None)

    @cached_property
    def _prepared(self) -> dict[tuple[bool, Backend], Cells]:
        return {}

    def _cells(self, metric: str, backend: Backend) -> Cells:
        """Each row's bytes name its cell, so this follows from the rows after any edit."""
        if (key := (metric == "cosine", backend)) not in self._prepared:
            self._prepared[key] = Cells(self._books.index(self._data, self.evidence, key[0], backend.device), backend)
        return self._prepared[key]

    def _facts(self) -> list[str]:
        nodes, dimensions, *rest = super()._facts()
        return [nodes, dimensions, f"{self.bytes} bytes each", *rest]

    def _like(self, ids: Ids, titles: Ids | None, data: np.ndarray, evidence: np.ndarray) -> Self:
        made = super()._like(ids, titles, data, evidence)
        made._books, made._unit, made._probing, made.recall = self._books, self._unit, self._probing, self.recall
        return made

    def _bundle(self) -> Bundle:
        own, books = super()._bundle(), Bundle.join(books=self._books.bundle())
        probing = {metric: each._asdict() for metric, each in self._probing.items()}
        meta = {"unit": self._unit, "recall": self.recall, "probing": probing}
        return Bundle(own.meta | books.meta | meta, own.tensors | books.tensors)

    @classmethod
    def _from_bundle(cls, bundle: Bundle) -> Self:
        made = super()._from_bundle(bundle)
        made._books, made.recall = Codebooks.from_bundle(bundle.part("books")), bundle.meta["recall"]
        made._unit = bundle.meta["unit"]
        made._probing = {metric: Probing(**each) for metric, each in bundle.meta["probing"].items()}
        return made
