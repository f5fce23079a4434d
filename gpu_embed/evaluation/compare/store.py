"""A comparison's finished runs: a CSV with a row for each method and seed, beside what they were made from."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from gpu_embed.errors import InputError
from gpu_embed.runs.folder import differences
from gpu_embed.runs.store import to_json
from gpu_embed.tasks.task import Task
from gpu_embed.vectors.files import replacing
from gpu_embed.vectors.text import write_table

RUNS, IDENTITY = "comparison.csv", "comparison.json"

Run = dict[str, Any]  # a value for each of the `columns`


def columns(scoring: Task) -> dict[str, type]:
    scores = {metric.column: float for metric in scoring.metrics}
    return {"method": str, "seed": int, **scores, "seconds": float, "samples": int, "ran_with": str, "details": str}


class RunStore:
    """Without a folder, it only remembers. With `overwrite`, the old runs stay on disk until the first new one."""

    def __init__(
        self, folder: Path | None, identity: dict[str, Any], defaults: dict[str, Any], overwrite: bool, scoring: Task
    ) -> None:
        self.folder, self.identity = folder, json.loads(to_json(identity))
        self.runs: dict[tuple[str, int], Run] = {}
        if folder and not overwrite and (folder / RUNS).exists():
            self._read(folder, defaults, columns(scoring))

    def add(self, run: Run) -> None:
        if self.folder and not self.runs:  # old runs must never stand beside the new identity
            (self.folder / RUNS).unlink(missing_ok=True)
            with replacing(self.folder / IDENTITY) as scratch:
                scratch.write_text(to_json(self.identity, indent=2) + "\n", encoding="utf-8")
        self.runs[run["method"], run["seed"]] = run
        if self.folder:
            rows = [each | {"details": to_json(each["details"])} for each in self.runs.values()]
            write_table(pd.DataFrame(rows), self.folder / RUNS)

    def _read(self, folder: Path, defaults: dict[str, Any], kinds: dict[str, type]) -> None:
        try:
            changes = "; ".join(differences(json.loads((folder / IDENTITY).read_bytes()), self.identity, defaults))
            table = pd.read_csv(folder / RUNS, dtype=kinds, keep_default_na=False)
            for run in [] if changes else table[list(kinds)].to_dict("records"):
                self.runs[run["method"], run["seed"]] = run | {"details": json.loads(run["details"])}
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            problem = f"has a {RUNS} or {IDENTITY} that is damaged or is not a comparison's"
        else:
            if not changes:
                return
            problem = f"holds another comparison: {changes}"
        raise InputError(f"{folder} {problem}. Choose another folder, or pass `overwrite=True` to replace it.")
