"""Writes that leave the old file or the new one, and never a part of either."""

import os
import platform
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from gpu_embed.errors import InputError

# What a run folder holds.
MANIFEST = "gpu-embed-run.json"
OWN_FILE = re.compile(r"(result|checkpoint)-[0-9a-f]{16}\.(json|safetensors|parquet)")
_DAY = 86_400  # seconds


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


def _machine() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"


def sweep_scratch(folder: Path) -> None:
    """Delete the scratch folders of killed writers. Another machine's writer counts as dead after a day."""
    for scratch in folder.glob(".gpu-embed-*-*-*"):
        if found := re.fullmatch(r"\.gpu-embed-([0-9a-f]{8})-(\d{1,9})-\w+", scratch.name):
            with suppress(OSError):
                dead = found[1] == _machine() and not psutil.pid_exists(int(found[2]))
                if dead or time.time() - scratch.stat().st_mtime > _DAY:
                    shutil.rmtree(scratch)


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
        sweep_scratch(real.parent)
        prefix = f".gpu-embed-{_machine()}-{os.getpid()}-"
        with tempfile.TemporaryDirectory(prefix=prefix, dir=real.parent, ignore_cleanup_errors=True) as scratch:
            yield Path(scratch, target.name)
            move_into_place(Path(scratch, target.name), real)
    except OSError as error:
        raise InputError(f"Could not write {path}: {error.strerror or error}. Nothing was replaced.") from error
