"""Files of ids and vectors to score: our own exports, and other tools' tables."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from gpu_embed.data.inputs import as_frame
from gpu_embed.errors import InputError
from gpu_embed.models.base import Model
from gpu_embed.models.loading import load
from gpu_embed.readers.formats.features import read_vectors
from gpu_embed.readers.text.files import source_name
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.embedding import Embedding


def opened(source: Any) -> Model | Vectors:
    """A run folder as its model, a file or frame as its vectors, and a model or vectors as they are."""
    if isinstance(source, str | os.PathLike):
        return _embedding(path) if (path := Path(source).expanduser()).is_file() else load(source)
    if not isinstance(source := as_frame(source), Model | Vectors | pd.DataFrame):
        raise InputError(f"Expected a model, a run folder, or vectors with ids, and found {type(source).__name__}.")
    return _embedding(source) if isinstance(source, pd.DataFrame) else source


def _embedding(source: Path | pd.DataFrame) -> Embedding:
    if (rows := read_vectors(source)).by_position:
        raise InputError(f"{source_name(source)} must have a column of ids beside its vectors.")
    return Embedding(rows.ids, rows.values)
