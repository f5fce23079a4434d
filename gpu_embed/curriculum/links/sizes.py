"""What a graph's size decides: how far walks go, how many paths are tried, and how much is held at a time."""

from dataclasses import dataclass

import numpy as np

from gpu_embed.curriculum.memory import RUNTIME
from gpu_embed.curriculum.options import LinkPredictorOptions
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.planning.settings import Settings
from gpu_embed.tasks.links import MOST_HIDDEN, PARTS, Edges

POOL = 2**16  # the best linked nodes, among which factors and features look for answers
PROFILE = 32  # the commonest hops, along which the ranker sees each node's degree
_SPARSE = 12  # edges at the mean node
_MOST_EXACT = 75_000  # nodes and edges, up to which walks are exact
_MOST_WORK = 2 * 10**10  # of those walks in all lessons: sources × nodes and edges × steps
_ENOUGH, _ENOUGH_TO_TRY = 18_000, 2000  # hidden edges for the ranker, and for the search
_BATCHES = 15  # of the search on a CPU. A GPU gets fewer, since it is waited for twice a hop in each
_CELL_BYTES = 130  # for each query of a block and node of the pool


def is_sparse(edges: Edges) -> bool:
    return 2 * edges.links.size <= _SPARSE * edges.numbering.nodes


@dataclass(frozen=True)
class Design:
    """Which columns the ranker reads. A run stores it, so that an edit of the graph does not change them."""

    closeness: bool
    rules: bool  # on a graph with one hop, the walks of `closeness` are its paths already
    exact: bool
    steps: int  # of the walks
    profile: list[int]
    seed: int

    @classmethod
    def of(cls, edges: Edges, options: LinkPredictorOptions) -> "Design":
        numbering, closeness = edges.numbering, "factors" not in options.without
        exact = edges.links.size + numbering.nodes <= _MOST_EXACT and numbering.nodes <= POOL
        steps = (24 if is_sparse(edges) else 6) if exact else (5 if is_sparse(edges) else 3)
        rules = "paths" not in options.without and (len(numbering.hops) > 1 or not closeness)
        counts = np.array([hop.matrix.nnz for hop in numbering.hops])
        profile = np.argsort(-counts, kind="stable")[: PROFILE * (len(counts) > 1)].tolist()
        return cls(closeness, rules, exact, steps, profile, options.seed)


def search_settings(edges: Edges, options: LinkPredictorOptions, on_gpu: bool) -> Settings:
    """A path costs far more in a dense graph, where the factors do most of the work anyway."""
    sparse, base = is_sparse(edges), len(edges.numbering.hops) + 1
    paths = options.paths or (1500 if sparse else 600)
    hops = min(options.hops or (4 if sparse else 3), int(62 / np.log2(base)))  # a path must fit in one number
    branches = max(min(paths, 32), -(-paths // (2 * hops + 2 if on_gpu else _BATCHES)))
    return Settings(
        steps=hops, simulations=paths, branches=branches, warm_up=0, optimistic=True, revisits=False, updates=40
    )


def lesson_count(edges: Edges, design: Design, part: int) -> int:
    """The hidden parts, of `part` edges each, that the ranker learns from beside the held one."""
    nodes, most = edges.numbering.nodes, 3 if design.rules else PARTS - 1 if design.exact else 1
    work = design.exact * min(nodes, 3 * part) * (nodes + edges.links.size) * design.steps
    return int(np.clip(min(_ENOUGH // part, _MOST_WORK // max(work, 1)), 1, most))


def trial_count(part: int) -> int:
    """The hidden parts on which the search tries its paths. One part of a small graph would miss most of them."""
    return int(np.clip(_ENOUGH_TO_TRY // part, 1, PARTS - 1))


@dataclass(frozen=True)
class Blocks:
    queries: int
    entries: int  # of one step of the walks
    pairs: int  # that are described and scored


def lay_out(edges: Edges, width: int, wide: bool, budget: int, training: bool = True) -> tuple[MemoryPlan, Blocks]:
    """The largest blocks that fit. On a CPU, which is not `wide`, they are to stay in the cache."""
    nodes, graph = edges.numbering.nodes, edges.numbering.graph
    hidden = min(edges.links.size, _ENOUGH + MOST_HIDDEN)
    parts = {
        "runtime": RUNTIME,
        "edges": 240 * edges.links.size,
        "nodes": 4 * nodes * (width + 50 + 640 * bool(graph.features or graph.numbers)),
        "examples": 30_000 * hidden * training,
    }
    cells = 2**25 if wide else 2**21 if nodes < 2**13 else 2**23
    while cells > 2**17 and sum(parts.values()) + _CELL_BYTES * cells > budget:
        cells //= 2
    plan = MemoryPlan(parts | {"blocks": _CELL_BYTES * cells})
    plan.require(budget, "Lower `dim`, or allow more `memory`.")
    entries, pairs = (cells // 2, cells // 128) if wide else (min(cells, 2**21), 2**13)
    return plan, Blocks(int(np.clip(cells // min(nodes, POOL), 1, 8192)), entries, pairs)
