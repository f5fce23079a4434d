"""Give a user's own items a score for having been had: often, or in their last few visits."""

from collections.abc import Iterator

import numpy as np

from gpu_embed.curriculum.filters.dials import Turn, both_ways
from gpu_embed.curriculum.filters.item_graph import ItemGraph
from gpu_embed.data.interactions import Interactions

HALF_LIFE = 2  # in a user's moments, so that the unit of time does not matter
OFTEN, LATELY = "items had often", "items had lately"
STOPS = 0.0, 0.03, 0.1, 0.3, 1.0, 3.0  # at 1, a habit weighs about as much as item-user-item
AGAINST = -1.0, -0.3  # that path leads back to a user's own items too, which may be too much already


def _often(had: Interactions) -> np.ndarray:
    return had.counts.data


def _lately(had: Interactions) -> np.ndarray:
    entries, times = had.visits
    if times is None:
        return _often(had)
    owners = had.owners[entries]
    order = np.lexsort((-times, owners))
    owners = owners[order]
    moments = np.cumsum((np.diff(times[order], prepend=np.nan) != 0) | (np.diff(owners, prepend=-1) != 0))
    later = moments - moments[owners.searchsorted(owners)]
    return np.bincount(entries[order], 0.5 ** (later / HALF_LIFE), had.edge_count)


def offered(graph: ItemGraph) -> Iterator[Turn]:
    if not graph.again:
        return
    if share := graph.log.repeated:
        graph.habits[OFTEN], graph.start[OFTEN] = _often, min(STOPS, key=lambda stop: abs(stop - share))
    else:  # a log of totals, whose weights are all that tells of habits
        graph.habits[OFTEN], graph.start[OFTEN] = lambda had: had.matrix.data, 0.3
    yield from both_ways(f"repeat {OFTEN} more", f"repeat {OFTEN} less", OFTEN, AGAINST + STOPS)
    if graph.log.times is not None:
        graph.habits[LATELY] = _lately
        yield from both_ways(f"repeat {LATELY} more", f"repeat {LATELY} less", LATELY, STOPS)
