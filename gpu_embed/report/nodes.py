"""A map of the nodes in two dimensions."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError
from gpu_embed.evaluation.vector_files import opened
from gpu_embed.report.runs import task_of, vectors_and_labels
from gpu_embed.report.style import COLOURS, GREY, INK, MARKERS, PALE, SMALL, dress, legend, new_plot, plain
from gpu_embed.tasks.numbers import NUMBERS

_CLASSES = 18  # with a colour and a marker of their own
_OTHER, _UNLABELLED = _CLASSES, _CLASSES + 1
_NAME_ROOM = 0.22, 0.09  # of the map's width and height


def plot_map(run: Any, labels: Any = None, *, nodes: int = 1000, names: int = 20) -> Figure:
    """Return a t-SNE map of a sample of `nodes`, labelled ones first, with up to `names` of them named.

    `run` is a model, its folder or its vectors. The colours show `labels`, by default its own.

    >>> figure = ge.plot_map(model, nodes=50)
    """
    vectors, labels = vectors_and_labels(run := opened(run), labels)
    labelled, labels = (np.empty(0, int), None) if labels is None else labels.join(vectors.ids)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(vectors.evidence))
    rows = rows[np.argsort(~np.isin(rows, labelled), kind="stable")[: max(nodes, 0)]]
    if len(rows) < 2:
        raise InputError("A map needs at least two nodes with evidence.")
    points, plot = _flatten(vectors._take(rows).vectors), new_plot(5.4)
    axes = plot.subplots()
    if labels is None:
        _dots(axes, points, color=COLOURS[0])
    else:
        draw = _by_number if task_of(run, labels) is NUMBERS else _by_class
        draw(plot, axes, points, labels, labels.ids.rows(vectors.ids[rows]))
    part = f"{len(rows):,} of {len(vectors):,}" if len(rows) < len(vectors) else f"All {len(rows):,}"
    dress(axes, "t-SNE 1", "t-SNE 2", f"{part} nodes", grid=None)
    axes.set(xticks=[], yticks=[])
    titles = [(vectors.titles and vectors.titles[row]) or vectors.ids[row] for row in rows]
    plot.named_points = [(x, y, title) for (x, y), title in zip(points, titles, strict=True)]
    _write_names(axes, points, titles, names)
    return plot


def _dots(axes: Axes, points: np.ndarray, **look: Any) -> PathCollection:
    return axes.scatter(points[:, 0], points[:, 1], s=18, edgecolor=INK, linewidth=0.2, **look)


def _by_class(plot: Figure, axes: Axes, points: np.ndarray, labels: Labels, places: np.ndarray) -> None:
    """`places` are the points' rows in `labels`, or -1."""
    groups, classes = _groups(labels)
    groups = np.where(places < 0, _UNLABELLED, groups[places])
    names = {_OTHER: "other classes", _UNLABELLED: "no label"} | dict(enumerate(classes))
    looks = [*zip(cycle(COLOURS), cycle(MARKERS), range(_CLASSES)), (GREY, "P", _OTHER), (PALE, "o", _UNLABELLED)]
    entries: list[tuple[Artist, str]] = []
    for colour, marker, group in looks:
        if (members := groups == group).any():
            dots = _dots(axes, points[members], color=colour, marker=marker, zorder=1 + (group < _OTHER))
            entries.append((dots, plain(names[group])))
    legend(plot, entries, "Rarest class" if labels.multi else "Class")


def _by_number(plot: Figure, axes: Axes, points: np.ndarray, labels: Labels, places: np.ndarray) -> None:
    values = labels.numbers()
    low, high = np.quantile(values, [0.02, 0.98])  # or a few outliers would leave all the others one colour
    _dots(axes, points[places < 0], color=PALE)
    dots = _dots(axes, points[places >= 0], c=values[places[places >= 0]], cmap="viridis", vmin=low, vmax=high)
    bar = plot.colorbar(dots, ax=axes, shrink=0.7, extend="both")
    bar.set_label("Label" + " (grey: none)" * bool((places < 0).any()), fontsize=SMALL + 1)
    bar.ax.tick_params(labelsize=SMALL)


def _write_names(axes: Axes, points: np.ndarray, names: list[str], most: int) -> None:
    """Those of the first points that leave each other room."""
    places = (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(1e-9)
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
    taken: list[np.ndarray] = []
    for point, place, name in zip(points, places, names, strict=True):
        if len(taken) < most and all((np.abs(place - other) > _NAME_ROOM).any() for other in taken):
            taken.append(place)
            side = "left" if place[0] < 0.06 else "right" if place[0] > 0.94 else "center"
            text = axes.annotate(plain(name, 22), point, (0, 5), textcoords="offset points", ha=side, bbox=box)
            text.set(fontsize=SMALL - 1.5, in_layout=False)
            axes.plot(*point, "o", ms=5.5, mfc="none", mec=INK, mew=0.8)


def _groups(labels: Labels) -> tuple[np.ndarray, list[str]]:
    """Each node's place among the largest classes, and their names. A node of several takes the rarest of those."""
    largest = np.argsort(-labels.matrix.sum(axis=0), kind="stable")[:_CLASSES]
    places = (labels.matrix[:, largest].toarray() * np.arange(1, len(largest) + 1, dtype=np.int8)).max(axis=1)
    return np.where(places > 0, places - 1, _OTHER), labels.classes[largest].tolist()


def _flatten(vectors: np.ndarray) -> np.ndarray:
    units = np.pad(normalize(vectors.astype(np.float32)), ((0, 0), (0, 1)))
    # t-SNE cannot start from rows that are all equal, or from one column.
    units = units + np.random.default_rng(0).normal(0, 1e-3, units.shape)
    perplexity = min(30, max(1, (len(units) - 1) / 3))
    return TSNE(perplexity=perplexity, max_iter=450, angle=0.7, random_state=0).fit_transform(units)
