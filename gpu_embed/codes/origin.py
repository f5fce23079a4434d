"""Float vectors as the input of codes: a network with no edges, and the way back to the model that made them."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

import gpu_embed
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.errors import InputError
from gpu_embed.models.base import Model
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.embedding import Embedding
from gpu_embed.vectors.files import MANIFEST


@dataclass(frozen=True)
class Origin:
    """Where the vectors came from. A run of codes names that run and does not copy it, to stay small."""

    fingerprint: str
    path: Path | None = None
    model: Model | None = None
    calibration_ids: Ids | None = None

    def new_vectors(self, source: Any, features: Any, **reading: Any) -> "VectorNetwork":
        """`source` is vectors of the same model, or rows for that model to embed."""
        vectors = source if isinstance(source, Vectors) else self._open().transform(source, features, **reading)
        if vectors.fingerprint != self.fingerprint:
            raise InputError("These vectors come from another model than the one whose vectors were quantised.")
        return as_network(vectors)

    def bundle(self, folder: Path) -> Bundle:
        """The path is kept relative to the codes' `folder`, so that the two runs can be moved together."""
        path, ids = self.path, self.calibration_ids
        if path and path.anchor == folder.anchor:
            path = Path(os.path.relpath(path, folder))
        tables = {} if ids is None else {"calibration": pa.table({"id": ids.array})}
        return Bundle({"fingerprint": self.fingerprint, "path": path and path.as_posix()}, tables=tables)

    @classmethod
    def restore(cls, saved: Bundle, folder: Path) -> Self:
        path = saved.meta["path"] and (folder / saved.meta["path"]).resolve()
        ids = Ids(saved.tables["calibration"]["id"]) if saved.tables else None
        return cls(saved.meta["fingerprint"], path, calibration_ids=ids)

    def _open(self) -> Model:
        if self.model is not None:
            return self.model
        if self.path is not None and is_run(self.path):
            model = gpu_embed.load(self.path)
            if model.embedding.fingerprint == self.fingerprint:
                return model
        missing = "" if self.path is None else f", which is no longer in {self.path}"
        raise InputError(
            f"New rows need the model whose vectors were quantised{missing}. "
            "In Python, pass its vectors: codes.transform(model.transform(rows))."
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VectorNetwork(AttributedNetwork):
    origin: Origin


def is_run(path: str | os.PathLike) -> bool:
    return (Path(path) / MANIFEST).is_file()


def holds_vectors(source: Any) -> bool:
    return isinstance(source, Model | Vectors) or (isinstance(source, str | os.PathLike) and is_run(source))


def as_network(source: Any) -> VectorNetwork:
    """From an `Embedding`, a fitted model or a run folder."""
    path = None
    if isinstance(source, str | os.PathLike):
        path, source = Path(source).resolve(), gpu_embed.load(source)
    model = source if isinstance(source, Model) else None
    calibration_ids = model._as_fitted()._calibration_ids() if model else None
    vectors = model.embedding if model else source
    if not isinstance(vectors, Embedding):
        raise InputError("These are codes already. Give float vectors, such as a star run's.")
    count, dim = vectors.vectors.shape
    return VectorNetwork(
        vectors.ids,
        sparse.csr_array((count, count), dtype=np.float32),
        vectors.vectors if vectors.evidence.all() else vectors.vectors * vectors.evidence[:, None],
        Ids(range(dim)),
        labels=model.labels if model else None,
        name=model.summary["data"]["name"] if model else "",
        titles=vectors.titles,
        origin=Origin(vectors.fingerprint, path, model, calibration_ids),
    )
