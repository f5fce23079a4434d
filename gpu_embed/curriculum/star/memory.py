"""The memory plan of a star run: how many branches and snapshots fit."""

from gpu_embed.curriculum.memory import MOST_KEPT_ON_HOST, RUNTIME, Layout, is_wide
from gpu_embed.curriculum.options import StarOptions
from gpu_embed.data.networks import StarNetwork
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.line import LineTrainer
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.planning.settings import Settings

WORKING_BLOCKS = 9  # the start, LINE's result, and the temporaries of a round of propagation


def lay_out(
    network: StarNetwork,
    options: StarOptions,
    settings: Settings,
    backend: Backend,
    searching: bool,
    rewarded: int,
    budget: int,
    classes: int,
) -> tuple[Layout, int]:
    """The roomiest layout within `budget`, and the blocks that siblings share. `rewarded` is the reward's rows."""
    slots = settings.simulations + 2 * settings.branches if searching else 1
    branches = settings.branches if searching else 1
    while True:
        layout, remembered = _layout(network, options, branches, backend, slots, rewarded, classes)
        modest = backend.device.type != "cpu" or layout.snapshot_bytes <= MOST_KEPT_ON_HOST
        if slots == 1 or (modest and layout.plan.total <= budget):
            layout.plan.require(budget, "Lower `dim`, or raise `memory` if the device has more.")
            return layout, remembered
        slots = slots * 3 // 4


def _layout(
    network: StarNetwork, options: StarOptions, branches: int, backend: Backend, slots: int, rewarded: int, classes: int
) -> tuple[Layout, int]:
    row, matrices = 4 * options.dim, [edges.matrix for edges in network.types.values()]
    block, tables = row * len(network.ids), [row * matrix.shape[1] for matrix in matrices]
    wide = is_wide(backend, branches)
    batch = max(1, min(branches, slots // 3)) if wide or options.line_only else 1
    scored = batch if wide else 1
    sampling = LineTrainer.bytes_needed(backend, matrices, options.dim, batch if options.line_only else 1)
    parts = {"runtime": RUNTIME, "reward": 4 * scored * rewarded * row + (scored > 1) * scored * block}
    spread = 3 * batch * len(network.ids) if options.semi_supervised and not options.line_only else 0
    parts["classes"] = 4 * classes * (4 * scored * rewarded + spread)
    if options.line_only:
        # The root and the best state may share nothing. A child has its own centres and one attribute table.
        snapshots, remembered = 2 * (block + sum(tables)) + slots * (block + max(tables)), 0
        parts |= {"samplers": sampling, "result": 3 * block + sum(tables)}
    else:
        snapshots, remembered = (slots + 5) * block, min(3 * len(matrices) + 4, slots // 3 * 2)
        if batch > 1:  # a batch must keep its parents' spreads until its last class of action
            remembered = batch * (len(matrices) + 2) + len(matrices)
        merging = sampling * ("merge" not in options.without)
        edges = 20 * network.edge_count
        parts |= {"edges": edges, "vectors": (batch * WORKING_BLOCKS + remembered) * block}
        parts["tables"] = merging + sum(tables) + batch * max(tables)
    return Layout(MemoryPlan(parts | {"snapshots": snapshots}), batch, scored, snapshots), remembered
