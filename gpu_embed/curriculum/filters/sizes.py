"""How much of a log a recommender looks at, and the memory that this takes."""

import numpy as np

from gpu_embed.curriculum.filters.item_graph import PIECE, ItemGraph
from gpu_embed.curriculum.memory import RUNTIME
from gpu_embed.data.interactions import Interactions
from gpu_embed.kernels.memory import MemoryPlan

SHORTLIST = 128  # items that the search ranks for each user
SPARE_COLUMNS = 32  # of the randomized SVD
_MOST_RANK, _MOST_ENTRIES = 768, 10**8  # of the eigenvectors
_FEWEST_USERS, _MOST_USERS, _MOST_WORK = 1000, 4000, 4 * 10**9  # each costs a few passes over all the pairs
_HOST_BLOCK, _DEVICE_BLOCK = 128, 4096  # users; the host's stay in its cache


def choose_rank(log: Interactions, dim: int, given: int | None) -> int:
    """It follows the data and never the memory at hand, so that every machine gives the same result."""
    side = min(int(np.count_nonzero(each)) for each in (log.lengths, log.popularity))
    return int(min(side, max(dim, given or min(side // 6, _MOST_RANK, _MOST_ENTRIES // len(log.items)))))


def sampled_users(log: Interactions) -> int:
    return min(max(_MOST_WORK // log.edge_count, _FEWEST_USERS), _MOST_USERS)


def lay_out(graph: ItemGraph, dim: int, budget: int, rewarded: int = 0, scored: int = 0) -> tuple[MemoryPlan, int]:
    """The plan, and the users to score at a time. A run that trains has `rewarded` users and `scored` states."""
    log, width = graph.log, graph.rank + SPARE_COLUMNS
    users, items = log.matrix.shape
    terms = len(graph.histories) * len(graph.paths)
    parts = {
        "runtime": RUNTIME,
        "pairs": (60 if scored else 30) * log.edge_count + 3 * sum(each.nbytes for each in graph.attributes.values()),
        "eigenvectors": 4 * width * items * (4 if scored else 1) + 4 * PIECE * (users + 2 * items) * bool(scored),
        "vectors": 12 * dim * (items + rewarded),
        "reward": 4 * SHORTLIST * rewarded * (terms + 16 * scored),
    }
    widest = sum(each.shape[1] for each in graph.attributes.values())
    each = 4 * ((2 + len(graph.neighbours)) * users + 5 * items + widest + (SHORTLIST + terms) * width * bool(scored))
    most = _HOST_BLOCK if graph.device.type == "cpu" else _DEVICE_BLOCK
    block = min(most, max(1, (budget - sum(parts.values())) // each))
    plan = MemoryPlan(parts | {"scores": block * each})
    plan.require(budget, "Lower `rank` and `dim`, or raise `memory` if the device has more.")
    return plan, block
