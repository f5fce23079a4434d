"""States and actions in a checkpoint."""

from collections.abc import Sequence

import torch
from torch import Tensor

from gpu_embed.curriculum.environment import Environment
from gpu_embed.curriculum.snapshots import Snapshots
from gpu_embed.data.bundle import Bundle
from gpu_embed.errors import InputError
from gpu_embed.planning.tree import Path
from gpu_embed.runs.migrations import unlisted_actions, with_stable_tastes


def save_states(snapshots: Snapshots, wanted: Sequence[Path]) -> tuple[list, dict[str, Tensor]]:
    """Each wanted state's nearest snapshot, as its path and its blocks' numbers; and those blocks, once each."""
    paths = list(dict.fromkeys(path for path in map(snapshots.nearest, wanted) if path))
    states = snapshots.restore(paths)
    blocks = list({id(block): block for state in states for block in state}.values())
    position = {id(block): index for index, block in enumerate(blocks)}
    listed = [[path, [position[id(block)] for block in state]] for path, state in zip(paths, states, strict=True)]
    return listed, {f"block.{index}": block for index, block in enumerate(blocks)}


def restore_states(environment: Environment, saved: Bundle, numbers: Sequence[int], device: torch.device) -> None:
    blocks = {name: block.to(device, copy=True) for name, block in saved.tensors.items() if name.startswith("block.")}
    for path, indices in saved.meta["states"]:
        state = tuple(blocks[f"block.{index}"] for index in indices)
        environment.snapshots.save([tuple(numbers[action] for action in path)], [state])


def renumbering(saved: Sequence[str] | None, names: Sequence[str]) -> list[int]:
    """Today's number for each saved action. Actions may have been added or reordered since."""
    saved = unlisted_actions(names) if saved is None else with_stable_tastes(saved, saved)
    if gone := [name for name in saved if name not in names]:
        raise InputError(f"The checkpoint has the unknown action {gone[0]!r}. Upgrade gpu_embed to continue it.")
    return [names.index(name) for name in saved]
