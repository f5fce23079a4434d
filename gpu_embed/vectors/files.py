"""Writes that leave the old file or the new one, and never a part of either."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpu_embed.errors import InputError

# What a run folder holds.
MANIFEST = "gpu-embed-run.json"
OWN_FILE = re.compile(r"(result|checkpoint)-[0-9a-f]{16}\.(json|safetensors|parquet)")


def is_run(path: str | os.PathLike) -> bool:
    return (Path(path) / MANIFEST).is_file()


def move_into_place(written: Path, path: Path) -> None:
    """Rename a finished file so that a power cut cannot leave the name without the bytes."""
    with written.open("r+b") as file:
        os.fsync(file.fileno())
    written.replace(path)
    with suppress(OSError):  # Windows and some network drives cannot sync a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def replacing(path: str | os.PathLike) -> Iterator[Path]:
    """A scratch path of the same name, which takes the place of `path` if the block ends well."""
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is a folder or a device. Name a file to write.")
    real = target.resolve()  # write through a link, not over it
    if real.name == MANIFEST or OWN_FILE.fullmatch(real.name):
        raise InputError(f"{real.name} is the name of one of a run's own files. Choose another for the output.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".gpu-embed-", dir=real.parent) as scratch:
            yield Path(scratch, target.name)
            move_into_place(Path(scratch, target.name), real)
    except OSError as error:
        raise InputError(f"Could not write {path}: {error.strerror or error}. Nothing was replaced.") from error
