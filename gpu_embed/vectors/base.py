"""What float vectors and packed codes share: rows under the user's ids, search and editing."""

import hashlib
import os
from abc import ABC, abstractmethod
from functools import cache, cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np
import pyarrow as pa
import torch
from scipy import sparse

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import InputFile, refuse_overwriting
from gpu_embed.errors import InputError, notice
from gpu_embed.host import size_text
from gpu_embed.kernels.backend import Backend, choose_backend
from gpu_embed.options import DeviceOptions
from gpu_embed.vectors import lookup
from gpu_embed.vectors.display import html_table

if TYPE_CHECKING:
    import pandas as pd

VectorsT = TypeVar("VectorsT", bound="Vectors")
METRICS = ("dot", "cosine", "hamming")


@cache
def named_backend(device: str, backend: str) -> Backend:
    DeviceOptions(device=device, backend=backend)
    return choose_backend(device, backend)


def as_matrix(values: Any, what: str, one_row: bool = False) -> np.ndarray:
    if isinstance(values, torch.Tensor) and values.dtype == torch.bfloat16:  # NumPy has no such type
        values = values.float()
    if sparse.issparse(values):
        raise InputError(f"{what} must be a dense matrix. Call `toarray()` on it, or reduce it with an SVD first.")
    try:
        matrix = values.detach().cpu().numpy() if isinstance(values, torch.Tensor) else np.asarray(values)
    except ValueError:
        raise InputError(f"{what} must be a matrix of numbers, but the rows differ in length.") from None
    if one_row and matrix.ndim == 1:
        matrix = matrix[None]
    if matrix.ndim != 2 or not matrix.shape[1] or matrix.dtype.kind not in "fiub":
        raise InputError(f"{what} must be a matrix of numbers, not {matrix.dtype} of shape {matrix.shape}.")
    return matrix


def require_count(k: Any, name: str = "k", least: int = 1) -> None:
    if not isinstance(k, Integral) or k < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {k!r}.")


class Vectors(ABC):
    """One row for each id. A node whose `evidence` is False had nothing to learn from, and is nobody's neighbour."""

    _row_axis: ClassVar[int]  # of `_data`

    ids: Ids
    dim: int
    evidence: np.ndarray
    fingerprint: str  # of the model that made the rows
    titles: Ids | None = None  # shown beside the ids, and accepted for them where they are unique
    _data: np.ndarray
    _source: Any = None  # the `NewData` that `transform` made these rows from, for `predict` and `add`
    _inputs: tuple[InputFile, ...] = ()  # of the run that made the rows, which an export must not replace

    @property
    @abstractmethod
    def vectors(self) -> np.ndarray:
        """(nodes, dim)."""

    @abstractmethod
    def _top(
        self, queries: np.ndarray, k: int, metric: str, allowed: np.ndarray | None, backend: Backend
    ) -> tuple[np.ndarray, np.ndarray]:
        """`search` after its checks, with at least k rows allowed."""

    def _fill(self, ids: Any, data: np.ndarray, dim: int, fingerprint: str, evidence: Any) -> None:
        self.ids, self._data, self.dim, self.fingerprint = Ids(ids), data, dim, fingerprint
        count = data.shape[self._row_axis]
        self.evidence = np.ones(count, bool) if evidence is None else np.array(evidence, bool)
        if len(self.ids) != count or self.evidence.shape != (count,):
            given = f"{len(self.ids):,} ids" if len(self.ids) != count else f"{self.evidence.size:,} evidence flags"
            raise InputError(f"There are {given} for {count:,} rows.")
        lookup.require_distinct(self.ids)

    @classmethod
    def _assemble(
        cls, ids: Ids, titles: Ids | None, data: np.ndarray, evidence: np.ndarray, dim: int, fingerprint: str
    ) -> Self:
        """From parts that are known to be sound."""
        made = cls.__new__(cls)
        vars(made).update(ids=ids, titles=titles, _data=data, evidence=evidence, dim=dim, fingerprint=fingerprint)
        return made

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def nbytes(self) -> int:
        """The size of the rows, without their ids."""
        return self._data.nbytes

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False and self._row_axis:
            raise ValueError("Packed codes cannot become an array without a copy.")
        return np.array(self.vectors, dtype, copy=copy)

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each node, indexed by its id, with the columns v0, v1 and so on.

        >>> frame = model.embedding.to_frame()
        """
        import pandas as pd

        index = pd.Index(self.ids.array.to_pandas(), name="id")
        return pd.DataFrame(self.vectors, index, Ids.numbered(self.dim, "v").tolist(), copy=True)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self._facts())})"

    def _facts(self) -> list[str]:
        blank = len(self) - np.count_nonzero(self.evidence)
        sizes = [f"{len(self):,} nodes", f"{self.dim} dimensions", size_text(self.nbytes)]
        return [*sizes, f"{blank:,} without evidence"] if blank else sizes

    def _repr_html_(self) -> str:
        head = self._take(np.arange(min(5, len(self))))
        rows = (" ".join(f"{value:.3g}" for value in row[:8]) + " …" * (self.dim > 8) for row in head.vectors)
        return html_table(repr(self), dict(zip(head.ids, rows, strict=True)))

    def search(
        self,
        queries: Any,
        k: int = 10,
        *,
        metric: str = "dot",
        among: Any = None,
        device: str = "auto",
        backend: str = "auto",
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the exact best `k` rows for each query: scores and row numbers, both (queries, k), ties in row order.

        `queries` is a matrix, one vector, or another result of the same model. The `metric` is "dot", "cosine" or, for
        one-bit codes, "hamming". `among` lists the ids that may be returned; with fewer than k, the answer is narrower.
        The search runs on `device` and `backend`.

        >>> scores, rows = model.embedding.search(model.embedding.vectors[:2], k=3, metric="cosine")
        """
        k, allowed = self._checked(k, metric, among)
        return self._top(self._query_matrix(queries), k, metric, allowed, named_backend(device, backend))

    def _checked(self, k: int, metric: str, among: Any) -> tuple[int, np.ndarray | None]:
        """How many answers there can be, and the rows that may be among them."""
        require_count(k)
        if metric not in METRICS:
            raise InputError(f"The metric must be one of {', '.join(METRICS)}, not {metric!r}.")
        if metric == "hamming" and getattr(self, "levels", None) != 2:
            raise InputError("Hamming distance is for one-bit codes. Use the metric dot or cosine.")
        allowed = self._with_evidence if among is None else self._allowed(lookup.as_ids(among))
        return min(int(k), len(self) if allowed is None else int(np.count_nonzero(allowed))), allowed

    def similar(
        self,
        ids: Any,
        k: int = 10,
        *,
        metric: str = "cosine",
        among: Any = None,
        device: str = "auto",
        backend: str = "auto",
        probes: int | None = None,
    ) -> "pd.DataFrame":
        """Return the `id` and `score` of a node's `k` nearest others. For a list of `ids`, the column `query` is first.

        `metric`, `among`, `device` and `backend` are as for `search`, and so is `probes`, for compressed vectors.

        >>> nearest = model.embedding.similar(["a0", "a1"], k=3)
        """
        search = {"metric": metric, "among": among, "device": device, "backend": backend}
        found = self._neighbours(self.select(ids), k, True, probes, **search)
        return found.drop(columns="query") if lookup.is_single(ids) else found

    def select(self, ids: Any) -> Self:
        """Return the rows of these `ids` or titles, in their order.

        >>> two = model.embedding.select(["a1", "a0"])
        """
        chosen = self._take(lookup.require_rows(self.ids, self.titles, lookup.as_ids(ids)))
        chosen._source = self._source
        return chosen

    def export(self, path: str | os.PathLike, format: str | None = None) -> None:
        """Write the file `path`, in the `format` that its ending stands for unless one is named.

        The formats are npz, parquet, tsv, csv, word2vec, word2vec-binary and faiss.

        >>> model.embedding.export("authors.parquet")
        """
        from gpu_embed.vectors.export import export

        refuse_overwriting(path, self._inputs, "the run that made these vectors")
        export(self, path, format)

    def add(self, new: Self, *, replace: bool = False) -> Self:
        """Return a copy with the rows of `new` at the end. With `replace`, a known id's new row takes its old place.

        >>> whole = model.embedding.remove("a0").add(model.embedding.select("a0"))
        """
        self._require_same_space(new)
        if getattr(new, "levels", None) != getattr(self, "levels", None):
            raise InputError(f"{new!r} cannot be added to {self!r}.")
        lookup.require_distinct(new.ids)
        rows = lookup.find_rows(self.ids, new.ids)
        known = rows >= 0
        if known.any() and not replace:
            raise InputError(
                f"{known.sum():,} of the ids are already there, such as {new.ids[known][0]!r}. "
                "Pass `replace=True` to give them their new vectors."
            )
        order = np.concatenate([np.arange(len(self)), len(self) + np.flatnonzero(~known)])
        order[rows[known]] = len(self) + np.flatnonzero(known)
        ids = Ids(pa.concat_arrays([self.ids.array, new.ids.array]))
        titles = (
            None if self.titles is None else Ids(pa.concat_arrays([self.titles.array, (new.titles or new.ids).array]))
        )
        data = np.concatenate([self._data, new._data], self._row_axis)
        evidence = np.concatenate([self.evidence, new.evidence])
        return self._like(ids, titles, data, evidence)._take(order)

    def remove(self, ids: Any) -> Self:
        """Return a copy without these `ids`.

        >>> others = model.embedding.remove(["a0", "a1"])
        """
        rows = lookup.require_rows(self.ids, self.titles, lookup.as_ids(ids))
        return self._take(np.delete(np.arange(len(self)), rows))

    def _same_rows(self, other: "Vectors") -> np.ndarray:
        """For each row of `other`, the row here with its id and its values, or -1."""
        rows = self.ids.rows(other.ids)
        if type(other) is not type(self) or other.dim != self.dim or not len(self):
            return np.full(len(other), -1)
        equal = self._data.take(rows, self._row_axis) == other._data
        return np.where(np.moveaxis(equal, self._row_axis, 0).all(axis=tuple(range(1, equal.ndim))), rows, -1)

    def _take(self, rows: np.ndarray) -> Self:
        data, titles = self._data.take(rows, self._row_axis), None if self.titles is None else self.titles[rows]
        return self._like(self.ids[rows], titles, data, self.evidence[rows])

    def _like(self, ids: Ids, titles: Ids | None, data: np.ndarray, evidence: np.ndarray) -> Self:
        """Other rows in the same space."""
        return self._lend_origin(self._assemble(ids, titles, data, evidence, self.dim, self.fingerprint))

    def _lend_origin(self, other: VectorsT) -> VectorsT:
        """`other`, marked as made by the same run."""
        other.fingerprint, other._inputs = self.fingerprint, self._inputs
        return other

    def _names(self, rows: np.ndarray | slice = slice(None)) -> dict[str, pa.Array]:
        """The columns that name some rows in a table."""
        return {name: ids[rows].array for name, ids in (("id", self.ids), ("title", self.titles)) if ids is not None}

    def _neighbours(
        self, queries: "Vectors", k: int, skip_self: bool, probes: int | None = None, **search: Any
    ) -> "pd.DataFrame":
        require_count(k)
        if probes is not None:
            if not hasattr(self, "cells"):
                raise InputError("`probes` is for compressed vectors. These have no cells, so every row is scanned.")
            search["probes"] = probes
        if len(blank := queries.ids[~queries.evidence]):
            notice(f"No neighbours for {len(blank):,} of the ids, such as {blank[0]!r}: they had no edges or features.")
        scores, rows = self.search(queries, k + skip_self, **search)
        keep = queries.evidence[:, None].repeat(rows.shape[1], axis=1)
        if skip_self:
            keep &= rows != lookup.find_rows(self.ids, queries.ids)[:, None]
        keep &= keep.cumsum(axis=1) <= k
        asked = queries.ids[keep.nonzero()[0]].array
        return pa.table({"query": asked, **self._names(rows[keep]), "score": scores[keep]}).to_pandas()

    @cached_property
    def _with_evidence(self) -> np.ndarray | None:
        return None if self.evidence.all() else self.evidence

    def _allowed(self, among: Ids) -> np.ndarray:
        rows = lookup.find_rows(self.ids, among)
        if len(unknown := among[rows < 0]):
            notice(f"Ignored {len(unknown):,} unknown ids in the filter, such as {unknown[0]!r}.")
        allowed = np.zeros(len(self), bool)
        allowed[rows[rows >= 0]] = True
        return allowed & self.evidence

    def _query_matrix(self, queries: Any) -> np.ndarray:
        if isinstance(queries, Vectors):
            self._require_same_space(queries)
            queries = queries.vectors
        matrix = as_matrix(queries, "Queries", one_row=True)
        if matrix.shape[1] != self.dim:
            raise InputError(f"The queries have {matrix.shape[1]} dimensions, and the rows have {self.dim}.")
        return matrix

    def _require_same_space(self, other: "Vectors") -> None:
        if other.fingerprint != self.fingerprint:
            raise InputError(
                f"These vectors come from different models (fingerprints {self.fingerprint or 'none'} and "
                f"{other.fingerprint or 'none'}) and cannot be mixed. Embed the nodes with the same run."
            )
        if other.dim != self.dim:
            raise InputError(f"Vectors of {other.dim} and of {self.dim} dimensions cannot be mixed.")

    @cached_property
    def _copies(self) -> dict[torch.device, torch.Tensor]:
        return {}

    def _on(self, device: torch.device) -> torch.Tensor:
        """The rows on a device, copied there once."""
        if device not in self._copies:
            self._copies[device] = torch.from_numpy(self._data).to(device)
        return self._copies[device]

    def _digest(self) -> str:
        return hashlib.sha256(self._data.data).hexdigest()

    def _bundle(self) -> Bundle:
        arrays = {"data": self._data, "evidence": np.packbits(self.evidence)}
        for name, texts in self._names().items():
            arrays |= lookup.to_arrays(texts, name)
        meta = {"class": type(self).__name__, "dim": self.dim, "fingerprint": self.fingerprint}
        return Bundle(meta, {name: torch.from_numpy(array) for name, array in arrays.items()})

    @classmethod
    def _from_bundle(cls, bundle: Bundle) -> Self:
        arrays = {name: tensor.numpy() for name, tensor in bundle.tensors.items()}
        ids = lookup.from_arrays(arrays, "id")
        titles = lookup.from_arrays(arrays, "title") if "title_text" in arrays else None
        evidence = np.unpackbits(arrays["evidence"], count=len(ids)).view(bool)
        return cls._assemble(ids, titles, arrays["data"], evidence, bundle.meta["dim"], bundle.meta["fingerprint"])
