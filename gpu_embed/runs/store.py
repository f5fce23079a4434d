"""A bundle as files, each named after its checksum so that a new save never writes over an old one."""

import hashlib
import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import torch
from safetensors.torch import load_file, save_file

from gpu_embed.data.bundle import Bundle
from gpu_embed.errors import InputError
from gpu_embed.vectors.files import move_into_place

# {"meta": file, "tensors": file, "tables": {name: file}}, where a file is {"name", "bytes", "sha256"}.
Listing = dict[str, Any]


class DamagedError(InputError):
    """A file of a run is missing, cut short or altered."""


def to_json(content: Any, indent: int | None = None) -> str:
    return json.dumps(content, indent=indent, default=lambda value: value.tolist())  # NumPy's and torch's numbers


def files_of(listing: Listing) -> list[dict[str, Any]]:
    return [listing["meta"], listing["tensors"], *listing["tables"].values()]


def write_bundle(bundle: Bundle, role: str, scratch: Path, folder: Path) -> Listing:
    def keep(written: Path) -> dict[str, Any]:
        checksum = _checksum(written)
        entry = {"name": f"{role}-{checksum[:16]}{written.suffix}", "bytes": written.stat().st_size, "sha256": checksum}
        move_into_place(written, folder / str(entry["name"]))
        return entry

    meta, tensors, table = (scratch / f"new.{suffix}" for suffix in ("json", "safetensors", "parquet"))
    meta.write_text(to_json(bundle.meta), encoding="utf-8")
    save_file(separate(bundle.tensors), tensors)
    with suppress(OSError):  # mounted Drive and SMB folders have no modes
        shutil.copymode(meta, tensors)  # safetensors ignores the umask
    listing: Listing = {"meta": keep(meta), "tensors": keep(tensors), "tables": {}}
    for name, content in bundle.tables.items():
        pq.write_table(content, table, compression="zstd")
        listing["tables"][name] = keep(table)
    return listing


def read_meta(listing: Listing, folder: Path) -> dict[str, Any]:
    return json.loads(_verified(listing["meta"], folder).read_bytes())


def read_bundle(listing: Listing, folder: Path) -> Bundle:
    """Tensors are memory-mapped, copy on write."""
    meta, tensors, *tables = (_verified(entry, folder) for entry in files_of(listing))
    return Bundle(
        json.loads(meta.read_bytes()),
        load_file(tensors),
        {name: pq.ParquetFile(path).read() for name, path in zip(listing["tables"], tables, strict=True)},
    )


def separate(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Contiguous CPU tensors that share no memory, as safetensors demands, with as few copies as that allows."""
    apart, seen = {}, set()
    for name, tensor in tensors.items():
        tensor = tensor.detach().cpu().contiguous()
        address = tensor.untyped_storage().data_ptr()
        apart[name] = tensor.clone() if address in seen else tensor
        seen.add(address)
    return apart


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _verified(entry: dict[str, Any], folder: Path) -> Path:
    path = folder / entry["name"]
    if not path.is_file():
        raise DamagedError(f"{path} is missing.")
    if (size := path.stat().st_size) < entry["bytes"]:
        raise DamagedError(f"{path} is truncated: it has {size:,} of its {entry['bytes']:,} bytes.")
    if _checksum(path) != entry["sha256"]:
        raise DamagedError(f"{path} is damaged: its checksum differs from the saved one.")
    return path
