"""Opening a run folder as the model that made it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gpu_embed.errors import InputError
from gpu_embed.models.base import KINDS, Model
from gpu_embed.models.result import Result
from gpu_embed.runs.folder import RunFolder


def load(path: str | os.PathLike, *, device: str = "auto", backend: str = "auto") -> Model:
    """Return the model in the run folder `path`, with its vectors and ids memory-mapped.

    It answers on `device` and `backend`, wherever it was trained.

    >>> model.save("runs/saved")
    >>> vectors = ge.load("runs/saved").embedding.vectors
    """
    return _load(RunFolder(path), device=device, backend=backend)


@contextmanager
def editing(path: str | os.PathLike, *, device: str = "auto", backend: str = "auto") -> Iterator[Model]:
    """Load a run and save it back when the block ends well, keeping other writers out in between."""
    folder = RunFolder(path)
    folder.open()  # so that a wrong path gets no lock file
    with folder.locked():
        model = _load(folder, device=device, backend=backend)
        yield model
        model._result.write(folder)


def _load(folder: RunFolder, **placement: str) -> Model:
    folder.open()
    _kind_of(folder)  # a newer model's files need not be readable
    bundle = folder.read_result()
    model = _kind_of(folder)(**bundle.meta["run"]["summary"]["options"] | placement)
    model._latest = Result.restore(bundle, folder.path.resolve(), model._state_type).read_from(folder)
    return model


def _kind_of(folder: RunFolder) -> Any:
    if (kind := folder.manifest["identity"]["kind"]) not in KINDS:
        raise InputError(f"{folder.path} holds a model of the unknown kind {kind!r}. Upgrade gpu_embed to open it.")
    return KINDS[kind]
