"""What each edge type contributed to a star or graph run."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.preprocessing import normalize

from gpu_embed.curriculum.star.actions.reweigh import FACTORS
from gpu_embed.errors import InputError
from gpu_embed.report.runs import TYPED, ActionColours, fitted, graph_of
from gpu_embed.report.style import COLOURS, GREY, SMALL, dress, new_plot, plain

_SHOWN = 20
_PAIRS = 4000
Panel = tuple[str, str, Any, str]  # title, axis, values by type, format


def plot_edge_types(run: Any) -> Figure:
    """Return a figure of each edge type in `run`: its weight, its steps' gain, and how alike the nodes it links are.

    A graph's actions follow whole meta-paths, so each of its target's relations shows only the likeness.

    >>> figure = ge.plot_edge_types(model)
    """
    model = fitted(run, *TYPED)
    graph, colours, vectors = graph_of(model), ActionColours(model), model._result.neighbours.placed.vectors
    types = {each.name: each for each in (graph.hops(graph.target) if graph else model._result.graph.relations)}
    if not types:
        raise InputError("The nodes have features and no edges.")
    actions, middle = [] if graph else [colours.parts(action) for action in model.curriculum], vectors.mean(axis=0)
    steps = Counter(kind for _, kind in actions)
    likeness = {
        kind: _likeness(edges.matrix, vectors, middle, direct=bool(graph) and edges.source == edges.target)
        for kind, edges in types.items()
    }
    kinds = sorted(types, key=lambda kind: (-steps[kind], -likeness[kind]))[:_SHOWN]
    panels = [] if graph else _planned(model, actions, kinds)
    fills = [COLOURS[0] if graph else colours.colour(kind) for kind in kinds]
    panels.append(("Likeness", "Cosine of the nodes it links", likeness, "{:.2f}"))
    plot = new_plot(1.1 + 0.34 * len(kinds))
    row = plot.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, axis, by_type, style) in zip(row, panels, strict=True):
        values = [by_type[kind] for kind in kinds]
        bars = axes.barh(range(len(kinds)), values, height=0.66, color=fills)
        axes.bar_label(bars, [style.format(value) if value else "0" for value in values], padding=3, fontsize=SMALL)
        dress(axes, axis, title=title, grid=None)
        span = (max(0, *values) - min(0, *values)) or 1
        axes.set(xlim=(min(values) - 0.5 * span if min(values) < 0 else 0, max(0, *values) + 0.45 * span), xticks=[])
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.tick_params(length=0)
    row[0].set_yticks(
        range(len(kinds)), [f"{plain(kind, 44 if graph else 22)} ({types[kind].matrix.nnz:,})" for kind in kinds]
    )
    row[0].invert_yaxis()
    if len(kinds) < len(types):
        row[0].set_ylabel(
            f"The {len(kinds)} {'most alike' if graph else 'most used'} of {len(types)} edge types", fontsize=SMALL + 1
        )
    return plot


def _planned(model: Any, actions: list[tuple[str, str | None]], kinds: list[str]) -> list[Panel]:
    steps = Counter(kind for _, kind in actions)
    panels: list[Panel] = []
    if model.options.line_only:
        panels.append(("Use", "Steps", steps, "{:.0f}"))
    else:
        panels.append(("Weight", "Relative to the start", _weights(actions, kinds), "×{:.2g}"))
    if rewards := model.summary["rewards"]:
        gains = dict.fromkeys(steps.keys() | kinds, 0.0)
        for (_, kind), gain in zip(actions, np.diff(rewards), strict=True):
            gains[kind] += gain
        panels.append(("Gain", "Reward from its steps", gains, "{:+.2g}"))
    return panels


def _weights(actions: list[tuple[str, str | None]], kinds: list[str]) -> dict[str, float]:
    return {kind: float(np.prod([FACTORS.get(verb, 1) for verb, of in actions if of == kind])) for kind in kinds}


def _likeness(matrix: sparse.csr_array, vectors: np.ndarray, middle: np.ndarray, direct: bool) -> float:
    """The mean cosine, about the `middle`, of two nodes that share a neighbour or, if `direct`, an edge.

    Strangers have about 0.
    """
    if not matrix.nnz:
        return 0.0
    rng, members = np.random.default_rng(0), matrix.tocsc()
    edges = rng.integers(members.nnz, size=_PAIRS)
    ends = np.searchsorted(members.indptr, edges, side="right")
    nodes = members.indices[edges]
    partners = ends - 1 if direct else members.indices[rng.integers(members.indptr[ends - 1], members.indptr[ends])]
    if not (distinct := nodes != partners).any():
        return 0.0
    first, second = (normalize(vectors[each[distinct]] - middle) for each in (nodes, partners))
    return float(np.vecdot(first, second).mean())
