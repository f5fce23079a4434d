"""The search of a link predictor over meta-paths."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gpu_embed.errors import InputError
from gpu_embed.report.runs import fitted
from gpu_embed.report.style import COLOURS, INK, MARKERS, dress, legend, new_plot

_NOTABLE = 0.1  # of one hidden edge's confidence


def plot_paths(run: Any) -> Figure:
    """Return a figure of what each meta-path added, in the order in which `run`, a `LinkPredictor`, scored them.

    >>> figure = ge.plot_paths(links)
    """
    nodes = {path: node for path, node in fitted(run, "links").tree.nodes.items() if path}
    if not nodes:
        raise InputError("The run was set to go without paths, so it made no search.")
    gains, lengths = np.array([node.score for node in nodes.values()]), np.array([*map(len, nodes)])
    order, plot = np.arange(1, len(gains) + 1), new_plot(4.6)
    total, each = plot.subplots(2, sharex=True)
    total.step(order, gains.cumsum(), where="post", color=INK)
    dress(total, y="sum of the rewards", title="What the paths found together")
    entries = []
    for place, length in enumerate(np.unique(lengths)):
        shown = (lengths == length) & (gains >= _NOTABLE)
        dots = each.scatter(
            order[shown], gains[shown], s=14, color=COLOURS[place], marker=MARKERS[place % len(MARKERS)]
        )
        entries.append((dots, f"{length} ({np.sum(lengths == length):,})"))
    each.set_ylim(_NOTABLE, 2 * max(1, gains.max()))
    each.set_yscale("log")
    dress(each, x="paths scored", y="reward", title="What each added")
    legend(plot, entries, title="hops (paths)")
    return plot
