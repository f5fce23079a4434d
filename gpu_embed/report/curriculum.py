"""The curriculum as a strip under its reward curve (Figure 9 of the paper)."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from gpu_embed.report.runs import PLANNED, ActionColours, fitted
from gpu_embed.report.style import COLOURS, GREY, INK, PALE, SMALL, dress, legend, new_plot, plain

_NAMED_STEPS, _LEVEL_STEPS = 40, 10  # the most cells that have room for their verb: upright, and lying
_BEYOND = 2  # steps shown past the curriculum's end, for what the planner turned down
_DOTS = 3000
_SENTENCES = 12  # of a graph's actions, spelt out under the strip
_DARK = {COLOURS[0], COLOURS[2], COLOURS[5]}


def plot_curriculum(run: Any) -> Figure:
    """Return a figure of the actions of `run`, a planned model or its folder, under the reward after each.

    >>> figure = ge.plot_curriculum(model)
    """
    model = fitted(run, *PLANNED)
    colours = ActionColours(model)
    first = 0 if colours.sentences else 1  # a graph's start is a result already, and may be the best
    rewarded, steps = bool(model.summary["rewards"]), len(model.curriculum)
    width = max(1, min(steps + _BEYOND, max(map(len, model.tree.nodes))))
    listed = min(steps, _SENTENCES) if colours.sentences else 0
    plot = new_plot((4.4 if rewarded else 1.9) + 0.18 * listed)
    if rewarded:
        curve, strip = plot.subplots(2, sharex=True, height_ratios=[4, 1.15])
        _draw_rewards(curve, model, first, width)
    else:
        strip = plot.subplots()
    entries = _draw_strip(strip, model, colours, width)
    dress(strip, "Step", "Action", "" if rewarded else "The curriculum (this run computed no reward)", grid=None)
    strip.set(xlim=(first - 0.5, width + 0.5), ylim=(0, 1), yticks=[])
    strip.spines["left"].set_visible(False)
    strip.xaxis.set_major_locator(MaxNLocator(16, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    if entries:
        legend(plot, entries, columns=1 if colours.sentences else 5)
    return plot


def _draw_rewards(axes: Axes, model: Any, first: int, width: int) -> None:
    start = model.summary["rewards"][0]
    scores = model.summary["rewards"][first:] or [start]
    steps = range(first, first + len(scores))
    axes.plot(steps, scores, color=INK, marker="o" * (width <= 60), ms=4, label="the curriculum")
    tried = np.array([(len(path), node.score) for path, node in model.tree.nodes.items() if 0 < len(path) <= width])
    if len(tried) > width:
        depths, values = tried[:: 1 + len(tried) // _DOTS].T
        aside = np.random.default_rng(0).uniform(-0.22, 0.22, len(depths))
        axes.scatter(depths + aside, values, s=9, color=GREY, alpha=0.5, linewidths=0, label="states tried")
        # The start and the worst tries lie far below, and would flatten the steps that matter.
        low, high = min(*scores, np.quantile(values, 0.15)), max(*scores, *values)
        if high > low:
            axes.set_ylim(low - 0.08 * (high - low), high + 0.08 * (high - low))
    axes.plot(steps[-1], scores[-1], "*", color=INK, ms=13, label=f"the result, {scores[-1]:.4g}")
    axes.legend(fontsize=SMALL, loc="lower right", edgecolor="none", framealpha=0.9)
    axes.ticklabel_format(axis="y", useOffset=False)
    name = plain(model.summary["reward_name"], 50)
    dress(axes, y="Reward", title=f"Reward after each step: {name}")
    axes.set_title(f"{start:.3g} before step 1", loc="right", fontsize=SMALL, color="#555555")


def _draw_strip(axes: Axes, model: Any, colours: ActionColours, width: int) -> list[tuple[Artist, str]]:
    actions = [colours.parts(action) for action in model.curriculum]
    fills = [colours.colour(kind) for _, kind in actions]
    axes.bar(range(1, len(fills) + 1), 1, width=1, color=fills, edgecolor="white", linewidth=1.5 * (width <= 80))
    if width <= _NAMED_STEPS and len({verb for verb, _ in actions} - {"line"}):
        lean: dict[str, Any] = {"rotation": 90 * (width > _LEVEL_STEPS), "ha": "center", "va": "center"}
        for step, ((verb, _), fill) in enumerate(zip(actions, fills, strict=True), start=1):
            axes.text(step, 0.5, verb, color="white" if fill in _DARK else "black", fontsize=SMALL - 0.5, **lean)
    if colours.sentences:
        axes.bar(0, 1, width=1, color=PALE, edgecolor="white", linewidth=1.5)
        axes.text(0, 0.5, "start", fontsize=SMALL - 0.5, rotation=90 * (width > _LEVEL_STEPS), ha="center", va="center")
        spelt = enumerate(zip(fills, model.curriculum[:_SENTENCES], strict=False), start=1)
        return [(Patch(color=fill), f"{step}. {plain(action, 100)}") for step, (fill, action) in spelt]
    used = {colours.colour(kind): colours.name(kind) for _, kind in actions}
    return [(Patch(color=fill), plain(name, 18)) for fill, name in used.items()]
