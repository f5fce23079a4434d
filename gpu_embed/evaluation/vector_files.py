"""Files of ids and vectors to score: our own exports, and other tools' tables."""

import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import sparse

from gpu_embed.errors import InputError
from gpu_embed.models.base import Model
from gpu_embed.models.loading import load
from gpu_embed.readers.formats.features import read_features
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.text.files import source_name
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.embedding import Embedding


def opened(source: Any) -> Model | Vectors:
    """A run folder as its model, a file or frame as its vectors, and a model or vectors as they are."""
    if isinstance(source, str | os.PathLike):
        return read_vectors(path) if (path := Path(source).expanduser()).is_file() else load(source)
    if not isinstance(source, Model | Vectors | pd.DataFrame):
        raise InputError(f"Expected a model, a run folder, or vectors with ids, and found {type(source).__name__}.")
    return read_vectors(source) if isinstance(source, pd.DataFrame) else source


def is_vector_file(path: str | os.PathLike) -> bool:
    """Whether it is an .npz or Parquet file as `export` writes them, which no network can be taken for."""
    return _is_npz(path) or _is_parquet(path)


def read_vectors(path: Path | pd.DataFrame) -> Embedding:
    if isinstance(path, pd.DataFrame):
        if not {"id", "vector"} <= set(path.columns):
            return _from_columns(path)
        return Embedding(path["id"], path["vector"].tolist())
    try:
        if _is_npz(path):
            with np.load(path, allow_pickle=False) as stored:
                return Embedding(stored["ids"].astype(str), stored["vectors"])
        if _is_parquet(path):
            stored = pq.read_table(path)
            return Embedding(stored["id"], pc.list_flatten(stored["vector"]).to_numpy().reshape(len(stored), -1))
        if path.suffix.lower() == ".npz":
            raise ValueError("it is not an .npz file with `ids` and `vectors`")
    except (ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read vectors from {path}: {error}") from None
    return _from_columns(path)


def _from_columns(source: Path | pd.DataFrame) -> Embedding:
    table = read_features(source, ReadOptions())
    if table.by_position or not len(table.names):
        raise InputError(f"{source_name(source)} must have a column of ids and then a column for each dimension.")
    return Embedding(table.ids, table.values.toarray() if sparse.issparse(table.values) else table.values)


def _is_npz(path: str | os.PathLike) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return {"ids.npy", "vectors.npy"} <= set(archive.namelist())


def _is_parquet(path: str | os.PathLike) -> bool:
    try:
        schema = pq.read_schema(Path(path).absolute())
    except (OSError, pa.ArrowInvalid):
        return False
    return {"id", "vector"} <= set(schema.names) and pa.types.is_fixed_size_list(schema.field("vector").type)
