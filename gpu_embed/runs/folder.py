"""The run folder: a manifest, and the result and checkpoints that it lists.

A save writes new files, switches the manifest to them in one rename, and only then deletes the old ones.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from safetensors import SafetensorError

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.inputs import InputFile
from gpu_embed.errors import InputError, notice
from gpu_embed.runs.migrations import FORMAT_VERSION, NEWER_CHECKSUMS, upgraded, upgraded_facts
from gpu_embed.runs.store import DamagedError, Listing, files_of, read_bundle, read_meta, to_json, write_bundle
from gpu_embed.vectors.files import MANIFEST, OWN_FILE, move_into_place, sweep_scratch

_LOCK = ".gpu-embed.lock"
_SCRATCH = ".gpu-embed-partial"
_Read = TypeVar("_Read")
_REMEDY = "Choose another folder, or pass `overwrite=True` to replace it."


class RunFolder:
    def __init__(self, path: str | os.PathLike) -> None:
        self.path = Path(path).expanduser()
        self.manifest: dict[str, Any] = {}
        self._opened: tuple[int, ...] = ()  # tells the manifest's file from a later one with the same text
        self._unwritable: OSError | None = None

    @property
    def finished(self) -> bool:
        return self.manifest["finished"]

    @property
    def version(self) -> str:
        """Changes with the result's vectors, ids and labels, and not with its summary. Empty without a result."""
        result = self.manifest["result"]
        return "".join(file["sha256"] for file in files_of(result)[1:]) if result else ""

    def open(self) -> None:
        """Read the manifest of a run that must exist."""
        file = self.path / MANIFEST
        if not file.is_file():
            cause = f"it has no {MANIFEST}" if self.path.exists() else "it does not exist"
            raise InputError(f"{self.path} is not a run folder: {cause}.")
        try:
            with file.open("rb") as stream:
                manifest, status = json.load(stream), os.fstat(stream.fileno())
            if (version := manifest["format_version"]) <= FORMAT_VERSION:
                _check_shape(manifest)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise DamagedError(f"{file} is truncated or damaged.") from error
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} is saved in format version {version}, which is newer than this gpu_embed's "
                f"version {FORMAT_VERSION}. Upgrade gpu_embed to open it."
            )
        self.manifest, self._opened = manifest, (status.st_ino, status.st_mtime_ns)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out. The system frees the lock when its process ends, however it ends."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, and a run needs a folder.")
        created = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock: AbstractContextManager = FileLock(self.path / _LOCK).acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another process is writing to {self.path}. Wait, or choose another folder.") from None
        except OSError as error:  # a finished run can still be read
            lock, self._unwritable = nullcontext(), error
        with lock:
            try:
                yield
            finally:
                if created and [file.name for file in self.path.iterdir()] == [_LOCK]:
                    shutil.rmtree(self.path, ignore_errors=True)

    def require_writable(self) -> None:
        if error := self._unwritable:
            raise InputError(f"Cannot write to {self.path}: {error.strerror or error}. Choose another folder.")

    def claim(self, identity: dict[str, Any], defaults: dict[str, Any], overwrite: bool) -> None:
        """Take up the run that is here if it has this identity. Another stays on disk until the first save."""
        identity = json.loads(to_json(identity))
        if (self.path / MANIFEST).exists():
            try:
                self.open()
                if not (changes := "; ".join(differences(self.manifest["identity"], identity, defaults))):
                    self._sweep()
                    return
                raise InputError(f"{self.path} holds another run: {changes}.")
            except InputError as error:
                if not overwrite:
                    raise InputError(f"{error} {_REMEDY}") from None
        self.restart(identity)

    def restart(self, identity: dict[str, Any]) -> None:
        self.manifest = {
            "format_version": FORMAT_VERSION,
            "identity": identity,
            "finished": False,
            "result": None,
            "checkpoints": [],  # newest first
        }

    def read_result(self) -> Bundle:
        return upgraded(self._read_whole(read_bundle))

    def read_inputs(self) -> tuple[InputFile, ...]:
        return tuple(InputFile(*file) for file in upgraded_facts(self._read_whole(read_meta))["inputs"])

    def is_edited(self) -> bool:
        with suppress(DamagedError):
            return bool(self.manifest["result"]) and upgraded_facts(self._read_whole(read_meta))["about"]["edited"]
        return False

    def _read_whole(self, read: Callable[[Listing, Path], _Read]) -> _Read:
        """Readers take no lock, so a save may delete the files under them. They then read what it wrote."""
        while True:
            if self.manifest["result"] is None:
                raise InputError(f"The run in {self.path} has not finished. Run its command again to continue it.")
            try:
                return read(self.manifest["result"], self.path)
            except (DamagedError, OSError, RuntimeError):
                before = self.manifest, self._opened
                self.open()
                if (self.manifest, self._opened) == before:
                    raise

    def read_checkpoint(self) -> Bundle | None:
        """The newest checkpoint that is whole, or None if none was written."""
        listings = self.manifest["checkpoints"]
        while listings:
            try:
                bundle = read_bundle(listings[0], self.path)
            except DamagedError as error:
                if len(listings) == 1:
                    raise
                notice(f"{error} Going back to the checkpoint before it.")
                del listings[0]
            else:
                # Copies are aligned like fresh tensors, on which the last bit of a matrix product can depend.
                return replace(bundle, tensors={name: tensor.clone() for name, tensor in bundle.tensors.items()})
        return None

    def write_checkpoint(self, bundle: Bundle) -> None:
        with self._saving() as scratch:
            listing = write_bundle(bundle, "checkpoint", scratch, self.path)
            self._switch(scratch, checkpoints=[listing, *self.manifest["checkpoints"][:1]])

    def write_result(self, bundle: Bundle, finished: bool, resumable: bool) -> None:
        with self._saving() as scratch:
            listing = write_bundle(bundle, "result", scratch, self.path)
            kept = self.manifest["checkpoints"] if resumable and not finished else []
            self._switch(scratch, result=listing, finished=finished, checkpoints=kept)

    @contextmanager
    def _saving(self) -> Iterator[Path]:
        self.require_writable()
        scratch, before = self.path / _SCRATCH, set(self.path.iterdir())
        try:
            scratch.mkdir(exist_ok=True)
            yield scratch
        except (OSError, SafetensorError) as error:
            for file in set(self.path.iterdir()) - before:
                if OWN_FILE.fullmatch(file.name):
                    file.unlink()
            cause = getattr(error, "strerror", None) or error
            raise InputError(
                f"Could not save to {self.path}: {cause}. The last saved state is kept. "
                "If the disk is full, free some space and run the same command again."
            ) from error
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        self._sweep()

    def _switch(self, scratch: Path, **changes: Any) -> None:
        changes["format_version"] = FORMAT_VERSION
        (scratch / MANIFEST).write_text(to_json(self.manifest | changes, indent=1), encoding="utf-8")
        move_into_place(scratch / MANIFEST, self.path / MANIFEST)
        self.manifest |= changes

    def _sweep(self) -> None:
        """Delete our own files that the manifest does not list: old saves, and what a killed one left."""
        if self._unwritable:  # without the lock, they may be another process's
            return
        listed = _listed_names(self.manifest)
        sweep_scratch(self.path)
        shutil.rmtree(self.path / _SCRATCH, ignore_errors=True)
        for file in self.path.iterdir():
            if OWN_FILE.fullmatch(file.name) and file.name not in listed:
                with suppress(OSError):  # Windows keeps a file that is mapped; the next save takes it
                    file.unlink()


def _listed_names(manifest: dict[str, Any]) -> set[str]:
    listings: list[Listing] = [each for each in (manifest["result"], *manifest["checkpoints"]) if each is not None]
    return {file["name"] for listing in listings for file in files_of(listing)}


def _check_shape(manifest: dict[str, Any]) -> None:
    described = {"kind", "options"} <= manifest["identity"].keys() and isinstance(manifest["finished"], bool)
    if not described or not all(map(OWN_FILE.fullmatch, _listed_names(manifest))):
        raise ValueError("not a manifest")


def differences(saved: dict[str, Any], wanted: dict[str, Any], defaults: dict[str, Any]) -> Iterator[str]:
    """Between two identities, in words. An option that one lacks is newer than it, so it had its default."""
    if saved["kind"] != wanted["kind"]:
        yield f"its model is {saved['kind']}, not {wanted['kind']}"
        return
    defaults = json.loads(to_json(defaults))
    for name in saved["options"] | wanted["options"]:
        old, value = (each["options"].get(name, defaults.get(name)) for each in (saved, wanted))
        if old != value:
            yield f"its `{name}` is {'unset' if old is None else old}, not {'unset' if value is None else value}"
    for name in saved | wanted:
        comparable = name != "options" and (name not in NEWER_CHECKSUMS or (name in saved and name in wanted))
        if comparable and saved.get(name) != wanted.get(name):
            yield f"it was made with other {name}"
