"""Opening a run folder as the model that made it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from gpu_embed.errors import InputError
from gpu_embed.models.base import Model
from gpu_embed.runs.folder import RunFolder

_MODELS = {
    "curriculum": ("gpu_embed.models.curriculum", "Curriculum"),
    "lqanr": ("gpu_embed.codes.lqanr", "LQANR"),
    "spectral": ("gpu_embed.codes.spectral", "SpectralCodes"),
}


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
        model._write(folder)


def _load(folder: RunFolder, **placement: str) -> Model:
    folder.open()
    kind = folder.manifest["identity"]["kind"]
    if kind not in _MODELS:
        raise InputError(f"{folder.path} holds a model of the unknown kind {kind!r}. Upgrade gpu_embed to open it.")
    bundle = folder.read_result()
    module, name = _MODELS[kind]
    model = getattr(import_module(module), name)(**bundle.meta["run"]["summary"]["options"] | placement)
    model._load(bundle, folder)
    return model
