"""Let the latest items of a history say more than the earlier ones."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gpu_embed.curriculum.filters.dials import Turn
from gpu_embed.curriculum.filters.item_graph import ItemGraph
from gpu_embed.data.interactions import Interactions

HALF_LIVES = 3, 20  # in items, so that the unit of time does not matter


def _fading(half_life: int, had: Interactions) -> np.ndarray:
    """Halved for every `half_life` items that the user had later. Items of one moment weigh the same."""
    if had.times is None:
        return np.ones(had.edge_count)
    return np.exp2(had.later / -half_life)


def offered(graph: ItemGraph) -> Iterator[Turn]:
    for half_life in HALF_LIVES if graph.log.times is not None else ():
        name = f"the last {half_life} items"
        graph.histories[name] = partial(_fading, half_life)
        yield Turn(f"count {name} more", name, (0.0, 1.0, 4.0, 16.0))
