"""The actions, a kind to a file. A file's `offered` lists those that suit a network."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

# Named, not imported: the options list them, and `gpu-embed --help` must not wait for torch.
STAR_KINDS = (
    "spectral",
    "reweigh",
    "propagate",
    "follow",
    "whiten",
    "merge",
)
GRAPH_KINDS = (
    "carry",
    "smooth",
    "line",
    "describe",
    "weigh",
    "tilt",
    "summarise",
)
FILTER_KINDS = (
    "popularity",
    "rarity",
    "recency",
    "strength",
    "activity",
    "blur",
    "contrast",
    "resemble",
    "trend",
    "repeat",
)


def offered(family: str, kinds: Iterable[str], network: object) -> list[Any]:
    files = (import_module(f"gpu_embed.curriculum.{family}.actions.{kind}") for kind in kinds)
    return [action for file in files for action in file.offered(network)]
