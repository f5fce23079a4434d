"""A saved curriculum, to be taken again."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpu_embed.curriculum.moves import Moves
from gpu_embed.errors import InputError, suggestion
from gpu_embed.planning.tree import Path
from gpu_embed.runs.folder import RunFolder

# What an action does depends on these, so a replay takes them from the run unless the user gives others.
_INHERITED = (
    "dim",
    "without",
    "preset",
    "step_samples",
    "rate",
    "negatives",
    "semi_supervised",
    "task",
    "target",
    "rank",
    "again",
)


def read_curriculum(source: Any, kind: str) -> tuple[list[str], dict[str, Any]]:
    """The actions' names and their options, from a run folder, a fitted model or a list of names."""
    if isinstance(source, str | os.PathLike):
        folder = RunFolder(source)
        folder.open()
        summary = folder.read_result().meta["run"]["summary"]
    else:
        summary = source.summary if hasattr(source, "summary") else {"curriculum": [str(name) for name in source]}
    names = summary.get("curriculum")
    if names is None or (kind == "curriculum" and not names):  # a graph's start is a result already
        raise InputError(f"{source} holds no curriculum to replay.")
    if summary.get("kind", kind) != kind:
        raise InputError(f"{source} holds a run of another model, whose actions this one does not have.")
    options = {name: value for name, value in summary.get("options", {}).items() if name in _INHERITED}
    if "target" in summary:  # as it was settled, perhaps by labels that the replay does not have
        options["target"] = summary["target"]
    if kind != "curriculum":
        return names, options
    line_only = names[0].startswith("line:") or names[0] == "labels"
    return names, options | {"actions": "line" if line_only else "all"}


def as_path(names: Sequence[str], moves: Moves, shuffle_seed: int | None) -> Path:
    path: list[int] = []
    for name in names:
        if name not in moves.names:
            raise InputError(f"Cannot replay {name!r} with this network and options.{suggestion(name, moves.names)}")
        if moves.names.index(name) not in moves.allowed(tuple(path)):
            raise InputError(f"{name!r} cannot be step {len(path) + 1} of a curriculum.")
        path.append(moves.names.index(name))
    if shuffle_seed is None or not path:
        return tuple(path)
    fixed = int(not moves.starts_whole and path[0] not in moves.allowed((path[0],)))  # a start stays first
    return (*path[:fixed], *np.random.default_rng(shuffle_seed).permutation(path[fixed:]).tolist())
