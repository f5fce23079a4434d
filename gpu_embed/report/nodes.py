"""A map of the nodes in two dimensions."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError
from gpu_embed.report.runs import vectors_and_labels
from gpu_embed.report.style import COLOURS, GREY, INK, MARKERS, PALE, dress, legend, new_plot, plain

_CLASSES = 18  # with a colour and a marker of their own
_OTHER, _UNLABELLED = _CLASSES, _CLASSES + 1


def plot_map(run: Any, labels: Any = None, *, nodes: int = 1000) -> Figure:
    """A t-SNE map of a sample of `nodes`, labelled ones first, by class. `run` may be an `Embedding` or `Codes` too."""
    vectors, labels = vectors_and_labels(run, labels)
    groups, names = np.full(len(vectors), _UNLABELLED), {_OTHER: "other classes", _UNLABELLED: "no label"}
    if labels is not None:
        labelled, labels = labels.join(vectors.ids)
        groups[labelled], classes = _groups(labels)
        names |= dict(enumerate(classes))
    rows = np.random.default_rng(0).permutation(np.flatnonzero(vectors.evidence))
    rows = rows[np.argsort(groups[rows] == _UNLABELLED, kind="stable")[: max(nodes, 0)]]
    if len(rows) < 2:
        raise InputError("A map needs at least two nodes with evidence.")
    points, groups = _flatten(vectors._take(rows).vectors), groups[rows]
    plot = new_plot(5.4)
    axes = plot.subplots()
    looks = [*zip(cycle(COLOURS), cycle(MARKERS), range(_CLASSES)), (GREY, "P", _OTHER), (PALE, "o", _UNLABELLED)]
    entries: list[tuple[Artist, str]] = []
    for colour, marker, group in looks:
        if (members := groups == group).any():
            x, y = points[members].T
            dots = axes.scatter(x, y, s=18, color=colour if labels else COLOURS[0], marker=marker)
            dots.set(edgecolor=INK, linewidth=0.2, zorder=1 + (group < _OTHER))
            entries.append((dots, plain(names[group])))
    part = f"{len(rows):,} of {len(vectors):,}" if len(rows) < len(vectors) else f"All {len(rows):,}"
    dress(axes, "t-SNE 1", "t-SNE 2", f"{part} nodes", grid=None)
    axes.set(xticks=[], yticks=[])
    if labels is not None:
        legend(plot, entries, "Rarest class" if labels.multi else "Class")
    return plot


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
