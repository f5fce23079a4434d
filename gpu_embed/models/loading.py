"""Opening a run folder as the model that made it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from gpu_embed.errors import InputError
from gpu_embed.models.base import KINDS, Model
from gpu_embed.models.result import Result
from gpu_embed.runs.folder import RunFolder


def load(path: str | os.PathLike, *, device: str = "auto", backend: str = "auto") -> Model:
    """The model saved in a run folder, with its vectors and ids memory-mapped. Where it was trained does not matter."""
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
    kind = folder.manifest["identity"]["kind"]
    if kind not in KINDS:
        raise InputError(f"{folder.path} holds a model of the unknown kind {kind!r}. Upgrade gpu_embed to open it.")
    bundle = folder.read_result()
    model = KINDS[kind](**bundle.meta["run"]["summary"]["options"] | placement)
    path = folder.path.resolve()
    model._latest = Result.restore(bundle, path, model._state_type).stored_in(path)
    return model
