"""The memory plan of a graph run: how many views stay at hand, and how many states are scored at once."""

from gpu_embed.curriculum.graph.actions.line import WALKS
from gpu_embed.curriculum.graph.views.catalogue import SAMPLED_ROWS, Views
from gpu_embed.curriculum.memory import MOST_KEPT_ON_HOST, RUNTIME, Layout, is_wide
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.planning.settings import Settings

WORKING_VIEWS = 8  # a view's source, its temporaries, and the result


def lay_out(views: Views, count: int, dim: int, settings: Settings, rewarded: int, budget: int) -> Layout:
    """For `count` views. The plan's part `views` is the bytes of them to keep: less only costs time."""
    graph, row = views.graph, 4 * views.width
    nodes, columns = len(graph.ids), count * views.width
    block, ends = row * nodes, [row * len(graph.nodes[path[-1].target]) for path in views.paths]
    dense = max((each.matrix.nbytes for each in graph.features.values() if hasattr(each.matrix, "nbytes")), default=0)
    lines = len(views.loops) * (count > len(views.signals))
    parts = {
        "runtime": RUNTIME,
        "edges": views.beside + 48 * graph.edge_count + 48 * WALKS * nodes * bool(lines),
        "learnt": sum(ends) + lines * block,
        "vectors": WORKING_VIEWS * block + 3 * max(ends, default=0) + 5 * dense + 4 * dim * nodes,
        "samples": 4 * columns * (min(nodes, SAMPLED_ROWS) + rewarded + dim + columns),
    }
    used = min(columns, (len(views.signals) + settings.steps) * views.width)
    state = 4 * (used * (2 * used + rewarded + 4 * dim) + 12 * rewarded * dim)
    spare = budget - sum(parts.values())
    scored = min(settings.branches, max(1, spare // 2 // state)) if is_wide(views.backend, settings.branches) else 1
    room = max(0, min(spare - scored * state, (count + len(views.sources)) * block))
    room = min(room, MOST_KEPT_ON_HOST) if views.backend.device.type == "cpu" else room
    plan = MemoryPlan(parts | {"reward": scored * state, "views": room})
    plan.require(budget, "Raise `memory` if the device has more, or use `policy='start'`.")
    return Layout(plan, settings.branches, scored)
