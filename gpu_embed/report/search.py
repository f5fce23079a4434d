"""The search tree at one step of a star or graph run."""

import textwrap
from collections import Counter
from itertools import count
from typing import Any

from matplotlib.figure import Figure

from gpu_embed.errors import InputError
from gpu_embed.planning.tree import Path, Tree
from gpu_embed.report.runs import PLANNED, ActionColours, fitted
from gpu_embed.report.style import INK, PALE, SMALL, dress, new_plot, plain

_DEPTH = 3
_STATES = 26
_LINE = 88  # letters across the plot


def plot_search(run: Any, step: int | None = None) -> Figure:
    """Return a figure of the states that `run`, a planned model or its folder, had tried before `step`, counted from 1.

    By default it is the earliest of the steps with the most states in view.

    >>> figure = ge.plot_search(model, step=1)
    """
    model = fitted(run, *PLANNED)
    tree, names, colours = model.tree, model.summary["actions"], ActionColours(model)
    step = _checked_step(tree, step)
    root, taken, known = tree.root[: step - 1], tree.root[:step], _known(tree, step)
    shown = _best(tree, root, known)
    rows, visits = _rows(tree, root, shown), _visits(tree, step)
    deepest = max(map(len, shown)) - len(root)
    width = _LINE // (deepest + 1) if colours.sentences else _LINE
    plot = new_plot(1.4 + (0.42 if colours.sentences else 0.3) * max(rows.values()))
    axes = plot.subplots()
    axes.scatter(0, rows[root], s=70, color=INK, zorder=3)
    for path in shown:
        depth, row, bold = len(path) - len(root), rows[path], path == taken
        line: dict[str, Any] = {"color": INK, "lw": 1.8, "zorder": 2} if bold else {"color": PALE, "zorder": 1}
        turn = depth - (0.5 if depth == 1 else 0.08)
        axes.plot([depth - 1, turn, turn, depth], [rows[path[:-1]], rows[path[:-1]], row, row], **line)
        name, gain = names[path[-1]], tree.nodes[path].score - tree.nodes[path[:-1]].score
        size = 30 + 130 * visits[path] / max(visits.values(), default=1)
        axes.scatter(depth, row, s=size, color=colours.colour(colours.parts(name)[1]), edgecolors=INK, lw=0.5, zorder=3)
        words = textwrap.wrap(f"{plain(name, 64 if colours.sentences else 22)} {gain:+.2g}", width)
        text = axes.annotate("\n".join(words), (depth, row), (8, 2), textcoords="offset points")
        text.set(fontsize=SMALL - 0.5, va="bottom", fontweight="bold" if bold else "normal")
    part = f"the best {len(shown)} of {len(known)}" if len(shown) < len(known) else f"all {len(known)}"
    dress(axes, "Actions ahead", title=f"Search for step {step}: {part} states and their gains", grid=None)
    axes.set(xlim=(-0.1, deepest + 0.9), ylim=(max(rows.values()) + 0.6, -1), xticks=range(deepest + 1), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.set_title("bold: taken; larger: more visits", loc="right", fontsize=SMALL, color="#555555")
    return plot


def _checked_step(tree: Tree, step: int | None) -> int:
    if len(tree.nodes) <= tree.step + 1:
        raise InputError("This run took its actions without a search, so it has no tree to draw.")
    last = tree.step + bool(_known(tree, tree.step + 1))  # the search that ended in STOP
    if step is None:
        return max(range(1, min(last, 50) + 1), key=lambda each: min(len(_known(tree, each)), _STATES))
    if step not in range(1, last + 1):
        raise InputError(f"The step must be between 1 and {last}, not {step!r}.")
    return int(step)


def _known(tree: Tree, step: int) -> list[Path]:
    """The states under that step's root which had been simulated by then, and the one that was taken."""
    root = tree.root[: step - 1]
    return [
        path
        for path, node in tree.nodes.items()
        if len(path) >= step and (node.step < step or path == tree.root[:step]) and path[: len(root)] == root
    ]


def _best(tree: Tree, root: Path, known: list[Path]) -> list[Path]:
    """The action taken, then the states of most worth, each with the way to it."""
    taken, shown = tree.root[: len(root) + 1], set[Path]()
    near = (path for path in known if len(path) <= len(root) + _DEPTH)
    for path in sorted(near, key=lambda path: (path != taken, -tree.worth(path))):
        if len(shown) >= _STATES:
            break
        shown.update(path[:length] for length in range(len(root) + 1, len(path) + 1))
    return sorted(shown)


def _rows(tree: Tree, root: Path, shown: list[Path]) -> dict[Path, int]:
    """Each leaf has a row, best first, and a parent is level with its first child."""
    rows, free = {}, count()

    def place(path: Path) -> int:
        children = sorted((each for each in shown if each[:-1] == path), key=tree.worth, reverse=True)
        rows[path] = min(map(place, children)) if children else next(free)
        return rows[path]

    place(root)
    return rows


def _visits(tree: Tree, step: int) -> Counter[Path]:
    earlier = (path for when, path in tree.simulations if when < step)
    return Counter(path[:length] for path in earlier for length in range(step, min(len(path), step + _DEPTH) + 1))
