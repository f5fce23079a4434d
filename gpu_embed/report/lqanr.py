"""How an LQANR fit went."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpu_embed.report.runs import fitted
from gpu_embed.report.style import COLOURS, SMALL, dress, new_plot

_NAMED_HOPS = 8


def plot_lqanr(run: Any) -> Figure:
    """Return a figure of each round's objective and each hop's final weight, in `run`, an LQANR model or its folder.

    >>> figure = ge.plot_lqanr(ge.LQANR(dim=8).fit(network))
    """
    summary = fitted(run, "lqanr").summary
    objective, hops = summary["objective"], summary["hops"]
    plot = new_plot(3.0)
    curve, weights = plot.subplots(1, 2, width_ratios=[3, 2])
    curve.plot(range(1, len(objective) + 1), objective, color=COLOURS[0], marker="o" * (len(objective) <= 60), ms=4)
    curve.ticklabel_format(axis="y", useOffset=False)
    dress(curve, "Round", "Objective (lower is better)", "Objective")
    bars = weights.bar(hops, summary["hop_weights"], color=COLOURS[1])
    if len(hops) <= _NAMED_HOPS:
        weights.bar_label(bars, fmt="{:.2g}", padding=2, fontsize=SMALL - 1)
    weights.margins(y=0.12)
    dress(weights, "Hop k", "Weight α", "Hop weights")
    for axes in (curve, weights):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return plot
