"""Add a low-pass filter: a history's projection on the leading eigenvectors, which are the broad tastes."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from gpu_embed.curriculum.filters.dials import Turn, both_ways
from gpu_embed.curriculum.filters.item_graph import ItemGraph

STOPS = 0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0
# Each filter is a third as wide as the last. The names give no number, since the rank grows with the log.
WIDTHS = "all tastes", "a third of the tastes", "a ninth of the tastes", "the broadest tastes"
NARROWING, FEWEST = 3, 8


def _low_pass(rank: int, values: Tensor) -> Tensor:
    """It has fallen to half at `rank`. Its height follows the eigenvalues, so a weight means the same on every log."""
    return values[rank // 2 : rank].mean() / (1 + (torch.arange(len(values), device=values.device) / rank).square())


def offered(graph: ItemGraph) -> Iterator[Turn]:
    for step, name in enumerate(WIDTHS):
        graph.bands[name] = partial(_low_pass, max(graph.rank // NARROWING**step, min(graph.rank, FEWEST)))
        yield from both_ways(f"blur over {name}", f"blur less over {name}", name, STOPS)
