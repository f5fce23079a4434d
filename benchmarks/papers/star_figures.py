"""Draws Figures 5 to 9 of the curriculum paper from finished runs."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from benchmarks.harness.star_study import Entry, Study
from gpu_embed.report.style import COLOURS

Panels = dict[str, dict[str, list[Entry]]]  # by setting, then by line: the line's points
Lines = dict[str, list[tuple[Entry, pd.DataFrame]]]  # the points that have finished runs
Measure = Callable[[Entry, pd.DataFrame], float]

_MEASURES: dict[str, Measure] = {
    "Micro-F1": lambda _, runs: runs["micro_f1"].mean(),
    "seconds": lambda _, runs: runs["seconds"].median(),
    "simulations": lambda row, _: row.changes["simulations"],
    "penalty": lambda row, _: row.changes["penalty"],
    "curriculum length": lambda _, runs: runs["details"].map(lambda each: len(each["curriculum"])).mean(),
}


def _against(x: str, y: str, axes: Axes, lines: Lines) -> None:
    for name, points in lines.items():
        axes.plot(*([_MEASURES[measure](*point) for point in points] for measure in (x, y)), "o-", label=name)
    axes.set(xlabel=x, ylabel=y, xscale="linear" if x == "simulations" else "log")


def _convergence(axes: Axes, lines: Lines) -> None:
    for name, [(_, runs)] in lines.items():
        # A curriculum that has stopped keeps its last score.
        scores = pd.DataFrame([each["micro_f1"] for each in runs["details"]]).ffill(axis=1).mean()
        axes.plot(scores.index, scores, ".-", label=name)
    axes.set(xlabel="step", ylabel="Micro-F1")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _curricula(axes: Axes, lines: Lines) -> None:
    [[(_, runs)]] = lines.values()
    taken = [
        (action, seed, step)
        for seed, details in zip(runs["seed"], runs["details"], strict=True)
        for step, action in enumerate(details["curriculum"], 1)
    ]
    for action, steps in pd.DataFrame(taken, columns=["action", "seed", "step"]).groupby("action"):
        axes.barh(steps["seed"], 0.92, left=steps["step"] - 0.46, label=str(action).replace("$", r"\$"))
    axes.set(xlabel="step", ylabel="seed", yticks=runs["seed"])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


_BY_TIME = partial(_against, "seconds", "Micro-F1")
FIGURES: dict[str, tuple[str, Sequence[Callable[[Axes, Lines], None]]]] = {
    "figure5": ("Figure 5: score by step", [_convergence]),
    "figure6": ("Figure 6: score by running time", [_BY_TIME]),
    "figure7": ("Figure 7: simulations", [partial(_against, "simulations", "Micro-F1"), _BY_TIME]),
    "figure8": ("Figure 8: penalty", [partial(_against, "penalty", y) for y in ("Micro-F1", "curriculum length")]),
    "figure9": ("Figure 9: learned curricula", [_curricula]),
}


def draw(name: str, study: Study, network: str, panels: Panels) -> str | None:
    """Write the figure and return its title, unless none of its runs is finished."""
    title, views = FIGURES[name]
    settings = {setting: lines for setting, panel in panels.items() if (lines := _finished(study, network, panel))}
    if not settings:
        return None
    count = len(settings) * len(views)
    figure = Figure(figsize=(6 * count, 3.6), layout="constrained")
    places = iter(figure.subplots(1, count, squeeze=False)[0])
    for setting, lines in settings.items():
        for view, axes in zip(views, places, strict=False):
            axes.set_prop_cycle(color=COLOURS)
            view(axes, lines)
            axes.set_title(f"{network}, {setting}", parse_math=False)
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    figure.savefig(study.output / f"star_{name}.png", dpi=80)
    return title


def _finished(study: Study, network: str, panel: dict[str, list[Entry]]) -> Lines:
    lines = {
        name: [(row, runs) for row in rows if len(runs := study.finished(network, row))] for name, rows in panel.items()
    }
    return {name: points for name, points in lines.items() if points}
