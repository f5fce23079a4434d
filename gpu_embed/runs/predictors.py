"""The predictors that were fitted on a result: kept in memory, and beside the result in its run folder.

Each is one file that the manifest does not list, so storing it needs no lock, and losing it costs only a new fit.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from gpu_embed.data.bundle import Bundle
from gpu_embed.errors import InputError, notice
from gpu_embed.runs.store import separate, to_json
from gpu_embed.vectors.files import is_run, replacing

# For the run's own labels or for the latest others; reading all the data, or the latest part of it.
SLOTS = OWN, OWN_PART, OTHER, OTHER_PART = "predictor", "predictor-part", "predictor-other", "predictor-other-part"
_UNREADABLE = OSError, SafetensorError, ValueError, KeyError, TypeError


class PredictorCache:
    def __init__(self) -> None:
        self.folder: Path | None = None
        self._held: dict[str, Bundle] = {}

    def get(self, slot: str) -> Bundle | None:
        if slot not in self._held and self.folder:
            with suppress(*_UNREADABLE), safe_open(_file(self.folder, slot), "pt") as file:
                names, header = file.keys(), file.metadata()
                bundle = Bundle(json.loads(header["meta"]), {name: file.get_tensor(name).clone() for name in names})
                if _checksum(bundle) == header["sha256"]:
                    self._held[slot] = bundle
        return self._held.get(slot)

    def put(self, slot: str, bundle: Bundle) -> None:
        self._held[slot] = bundle = Bundle(bundle.meta, separate(bundle.tensors))
        if self.folder and is_run(self.folder):
            header = {"meta": to_json(bundle.meta), "sha256": _checksum(bundle)}
            try:
                with replacing(_file(self.folder, slot)) as scratch:
                    scratch.write_bytes(save(bundle.tensors, header))
            except InputError:
                notice(f"Could not store the predictor in {self.folder}, so another process will fit it again.")

    def meta(self, slot: str) -> dict[str, Any]:
        """Of a stored predictor, without reading its tensors. Empty where there is none."""
        if self.folder:
            with suppress(*_UNREADABLE), safe_open(_file(self.folder, slot), "pt") as file:
                return json.loads(file.metadata()["meta"])
        return {}

    def move_to(self, folder: Path) -> None:
        """Make these the folder's only predictors, and store further ones there."""
        held = {slot: self.get(slot) for slot in SLOTS}
        self.folder = folder
        for file in folder.glob("predictor*.safetensors"):  # an earlier release's have other names
            with suppress(OSError):
                file.unlink()
        for slot, bundle in held.items():
            if bundle:
                self.put(slot, bundle)


def _file(folder: Path, slot: str) -> Path:
    return folder / f"{slot}.safetensors"


def _checksum(bundle: Bundle) -> str:
    return hashlib.sha256(to_json(bundle.meta).encode() + save(bundle.tensors)).hexdigest()
