"""Compression of anyone's float vectors, and the run that holds its result."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse
from torch import Tensor

from gpu_embed.codes import compression
from gpu_embed.codes.options import CompressOptions
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.edits import Erasure, NewData
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import InputFile, as_frame
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.models import fitting
from gpu_embed.models.base import Model
from gpu_embed.models.origin import Origin, holds_vectors, read_origin, training_data, with_origin
from gpu_embed.models.seen import SeenLabels
from gpu_embed.options import takes
from gpu_embed.runs.session import Session
from gpu_embed.vectors import lookup
from gpu_embed.vectors.compressed import Compressed, open_matrix


@dataclass(frozen=True, eq=False)
class CompressionState:
    """The codebooks are part of the vectors, so only the way to the run that made them is kept."""

    origin: Origin | None

    def encode(self, new: NewData, known: Graph, fitted: Compressed, options: CompressOptions) -> Compressed:
        backend = choose_backend(options.device, options.backend)
        rows = AttributedNetwork._from_graph(new.graph)
        return compression.encode(rows.ids, rows.features, fitted, options.metric == "cosine", backend)

    def keeping(self, erasure: Erasure) -> Self:
        return self

    def bundle(self, folder: Path) -> Bundle:
        return Bundle.join(origin=self.origin.bundle(folder) if self.origin else None)

    @classmethod
    def restore(cls, bundle: Bundle, folder: Path) -> Self:
        return cls(bundle.optional("origin", lambda saved: Origin.restore(saved, folder)))


class Compression(Model[CompressOptions, Compressed, CompressionState]):
    """The run behind `compress`. Its `embedding` is the index."""

    kind = "compressed"
    options_type = CompressOptions
    _state_type = CompressionState

    @takes(CompressOptions)
    def __init__(self, **options: Any) -> None:
        super().__init__(CompressOptions.create(**options))

    def fit(
        self,
        matrix: Any,
        labels: Any = None,
        *,
        ids: Any = None,
        run: str | os.PathLike | None = None,
        overwrite: bool = False,
    ) -> Self:
        rows, origin = _read(matrix, ids, 0)
        source = origin.model if origin else None
        seen, facts = (source._result.seen, {"task": source._result.task}) if source else (SeenLabels(), {})

        def train(session: Session) -> fitting.Learnt[CompressionState]:
            index, summary = compression.fit(rows.ids, rows.features, self.options, session)
            return fitting.Learnt(index, CompressionState(origin), summary | facts, seen)

        result = fitting.fit(self, training_data(rows, labels, origin), train, run, overwrite)
        self._latest = with_origin(result, origin)
        return self

    def transform(self, source: Any, features: Any = None, *, ids: Any = None, **reading: Any) -> Compressed:
        """Codes for further rows. Without `ids`, they are numbered on from the run's highest number.

        Where a run's vectors were compressed, `source` may also be new data for that run to embed.
        """
        source = as_frame(source)
        if (origin := self._result.state.origin) and ids is None and not _is_vectors(source, self.embedding.dim):
            return self._encode(origin.new_vectors(source, features, **reading))
        if features is not None or reading:
            raise InputError(
                f"New rows are a matrix or a .npy file, so `{next(iter(reading), 'features')}` has no use."
            )
        known = () if ids is not None else self.embedding.ids
        first = 1 + max((int(name) for name in known if name.isdecimal() and len(name) < 19), default=-1)
        rows = _read(source, ids, first and max(first, self.summary["data"]["nodes"]))[0]  # past removed rows too
        return self._encode(NewData(Graph.from_attributed(rows), inputs=rows.inputs))

    def search(self, queries: Any, k: int = 10, **settings: Any) -> tuple[np.ndarray, np.ndarray]:
        """As `embedding.search`."""
        return self.embedding.search(queries, k, **settings)


def compress(
    matrix: Any,
    ids: Any = None,
    *,
    bytes: int = 32,
    metric: str = "dot",
    seed: int = 0,
    device: str = "auto",
    backend: str = "auto",
    run: str | os.PathLike | None = None,
    overwrite: bool = False,
) -> Compressed:
    """Return an index of at most `bytes` for each row of `matrix`, which float queries can search.

    `matrix` is (n, d) floats, a .npy file, an `Embedding`, a model or its folder, or a frame or file with a vector on
    each row. `ids` default to a frame's or a file's own, and else to the row numbers.
    `metric="cosine"` scales the rows to unit length. The codebooks are learnt from `seed`, on `device` and `backend`.
    With `run`, the index is saved there, as `load(run).embedding`; `overwrite` lets it replace another run.

    >>> index = ge.compress(matrix, bytes=4)
    """
    model = Compression(bytes=bytes, metric=metric, seed=seed, device=device, backend=backend)
    return model.fit(matrix, ids=ids, run=run, overwrite=overwrite).embedding


def _is_vectors(source: Any, dim: int) -> bool:
    """Whether new rows are vectors already, and not data for the run that made the old ones."""
    from gpu_embed.readers.formats.features import is_vector_file

    if holds_vectors(source):
        return True
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() == ".npy" or is_vector_file(source)
    if hasattr(source, "dtypes"):  # a DataFrame
        return sum(each.kind == "f" for each in source.dtypes) == dim >= source.shape[1] - ("id" in source.columns)
    return isinstance(source, np.ndarray | Tensor | list | tuple)


def _read(source: Any, ids: Any, first: int) -> tuple[AttributedNetwork, Origin | None]:
    """The rows as a network with no edges, and the model that made them. Without `ids` they count from `first`."""
    if holds_vectors(source):
        if ids is not None:
            raise InputError("These vectors have their own ids, so `ids` has no use.")
        rows, origin = read_origin(source)
        return rows, origin if origin.model else None
    matrix, own = _matrix(source)
    ids = own if ids is None else ids
    count, dim = matrix.shape
    if not count:
        raise InputError("There are no vectors to compress: the matrix has no rows.")
    if isinstance(ids, set | frozenset):
        raise InputError("`ids` name the rows in order, and a set has no order. Give a list.")
    names = Ids(pa.array(np.arange(first, first + count))) if ids is None else lookup.as_ids(ids)
    if len(names) != count:
        raise InputError(f"There are {len(names):,} ids for {count:,} rows.")
    lookup.require_distinct(names)
    rows = AttributedNetwork(names, sparse.csr_array((count, count), dtype=np.float32), matrix, Ids.numbered(dim))
    if isinstance(source, str | os.PathLike):
        rows = replace(rows, name=str(source), inputs=(InputFile.at(source),))
    return rows, None


def _matrix(source: Any) -> tuple[np.ndarray, Ids | None]:
    """The rows, and the ids that a frame or a file gives them."""
    from gpu_embed.readers.formats.features import read_vectors

    source, path = as_frame(source), isinstance(source, str | os.PathLike)
    if not (hasattr(source, "iloc") or (path and Path(source).suffix.lower() != ".npy")):
        return open_matrix(source, "Vectors"), None
    rows = read_vectors(source)
    return rows.values, None if rows.by_position else rows.ids
