"""How much of a log a recommender looks at, and the memory that this takes."""

import numpy as np
from scipy import sparse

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


def lay_out(
    graph: ItemGraph, dim: int, budget: int, hidden: sparse.csr_array | None = None, states: int = 1
) -> tuple[MemoryPlan, int, int]:
    """The plan, the users to score at a time, and how many of the search's `states` to. Fewer change no result.

    A run that trains gives `hidden`, which has a row for each rewarded user.
    """
    log, width, trains = graph.log, graph.rank + SPARE_COLUMNS, hidden is not None
    users, items = log.matrix.shape
    hits = np.diff(hidden.indptr).clip(max=SHORTLIST) if hidden is not None else np.zeros(0)
    terms = len(graph.histories) * len(graph.paths) + len(graph.habits) + len(graph.factors)
    pair = 110 if trains and graph.device.type == "cpu" else 30  # the host also holds the events and their split
    parts = {
        "runtime": RUNTIME,
        "pairs": pair * log.edge_count + 3 * sum(each.nbytes for each in graph.attributes.values()),
        "eigenvectors": 4 * width * items + trains * (12 * width * items + 4 * PIECE * (users + 2 * items)),
        "vectors": 12 * dim * (items + len(hits)),
        "shortlists": 4 * SHORTLIST * len(hits) * (terms + 3),
    }
    widest = sum(each.shape[1] for each in graph.attributes.values())
    user = 4 * ((2 + len(graph.neighbours)) * users + 5 * items + widest + (SHORTLIST + terms) * width * trains)
    state = 4 * SHORTLIST * int(2 * len(hits) + hits.sum())
    spare = budget - sum(parts.values())
    states = min(states, max(1, spare // 2 // max(state, 1)))
    most = _HOST_BLOCK if graph.device.type == "cpu" else _DEVICE_BLOCK
    block = max(1, min(most, len(hits) if trains else most, (spare - states * state) // user))
    plan = MemoryPlan(parts | {"reward": states * state, "scores": block * user})
    advice = "Raise `memory`, if the device has more."
    if trains and plan.total - 0.9 * (parts["eigenvectors"] + parts["vectors"]) < budget:
        advice = "Lower `rank` and `dim`, or raise `memory` if the device has more."
    plan.require(budget, advice + " Or pass `device='cpu'`." * (graph.device.type != "cpu"))
    return plan, block, states
