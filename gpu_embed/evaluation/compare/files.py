"""A user's own vectors as a row of a comparison."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, warn
from gpu_embed.evaluation.vector_files import opened
from gpu_embed.models.base import Model


def named_sources(vectors: Any) -> dict[str, Any]:
    """By row name. The prefix keeps them apart from the methods, and from a spreadsheet's formulas."""
    if not isinstance(vectors, Mapping):
        paths = vectors if isinstance(vectors, list | tuple) else [vectors]
        if not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InputError('Vectors that are not in a file need a name, as in vectors={"mine": embedding}.')
        vectors = {os.fspath(path): path for path in paths}
    return {f"vectors:{name}": source for name, source in vectors.items()}


def own_vectors(name: str, source: Any, ids: Ids, seed: int, train: Labels, test: Labels) -> np.ndarray:
    """(ids, dim). A labelled node without a vector gets zeros, so that every row is tested on the same nodes."""
    if isinstance(source, str | os.PathLike):
        source = Path(os.fspath(source).replace("{seed}", str(seed))).expanduser()
        if not source.exists():
            raise InputError(f"There is no file {source}.")
    if isinstance(source := opened(source), Model):
        if source._result.seen.among(test.ids).any():
            warn(f"{name} was planned with some of the test labels, so its score may be too high.")
        source = source.embedding
    missing = [node for labels in (train, test) for node in labels.ids[source.ids.rows(labels.ids) < 0]]
    if len(missing) == len(train) + len(test):
        raise InputError(f"{name} has a vector for none of the labelled nodes, such as {min(missing)!r}.")
    if missing:
        warn(f"{name} lacks {len(missing):,} labelled nodes, such as {min(missing)!r}. They count as zero vectors.")
    rows = source.ids.rows(ids)
    return source.vectors[rows] * (rows >= 0)[:, None]
