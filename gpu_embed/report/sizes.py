"""Accuracy against bytes a node."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from gpu_embed.errors import InputError
from gpu_embed.evaluation.vector_files import opened
from gpu_embed.models.spectral import SpectralCodes
from gpu_embed.report.runs import silently, vectors_and_labels
from gpu_embed.report.scoring import Trial, plan_trial
from gpu_embed.report.style import COLOURS, INK, MARKERS, SMALL, dress, legend, new_plot, plain
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.codes import Codes
from gpu_embed.vectors.compressed import Compressed
from gpu_embed.vectors.embedding import Embedding
from gpu_embed.vectors.levels import LEVELS, WORD


def plot_sizes(runs: Any, labels: Any = None) -> Figure:
    """Return a figure of Micro-F1, or R², against bytes a node, on one split of `labels`: by default the first run's.

    `runs` maps a name to a run or to a list of runs, which are joined by a line. A single run is drawn beside
    smaller codes made from it. An `Embedding` or `Codes` may stand for a run.

    >>> figure = ge.plot_sizes(model)
    """
    given = runs if isinstance(runs, Mapping) else {"this run": runs}
    lines = {name: [*map(opened, each if isinstance(each, list | tuple) else [each])] for name, each in given.items()}
    if not lines or not all(lines.values()):
        raise InputError("Give at least one run for each name.")
    first = next(iter(lines.values()))[0]
    trial = plan_trial(None if isinstance(first, Vectors) else first, *vectors_and_labels(first, labels))
    series = {name: [vectors_and_labels(run, None)[0] for run in each] for name, each in lines.items()}
    if not isinstance(runs, Mapping | list | tuple):
        series["codes made from it"] = _smaller(series["this run"][0], trial)
    plot = new_plot(3.9)
    axes = plot.subplots()
    entries: list[tuple[Artist, str]] = []
    for (name, members), colour, marker in zip(series.items(), cycle(COLOURS), cycle(MARKERS)):
        points = sorted((each.nbytes / len(each), trial.score(each)[0], _shape(each)) for each in members)
        for (size, score, shape), rise in zip(points, cycle([9, -16] if len(entries) % 2 else [-16, 9])):
            axes.annotate(shape, (size, score), (0, rise), textcoords="offset points", ha="center", size=SMALL - 1)
        if points:
            (line,) = axes.plot(*list(zip(*points, strict=True))[:2], color=colour, marker=marker, mec=INK, mew=0.4)
            entries.append((line, plain(name)))
    scoring, main = trial.scoring, trial.scoring.main
    guess = f"{scoring.guess_title}: {main.text(scoring.guess(trial.train, trial.test)[0])}"
    measure = main.title + " (%)" * (main.best == 100)
    dress(axes, "Bytes a node", measure, "Accuracy against size (dimensions × bits)", grid="both")
    axes.set_title(guess, loc="right", fontsize=SMALL)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.08, 0.25)
    legend(plot, entries, columns=4)
    return plot


def _shape(vectors: Vectors) -> str:
    if isinstance(vectors, Compressed):
        return f"{vectors.bytes} × 8"
    return f"{vectors.dim} × {vectors.bits if isinstance(vectors, Codes) else 32}"


def _smaller(vectors: Vectors, trial: Trial) -> list[Vectors]:
    """Codes of the trial's nodes alone, at each size below that of `vectors`."""
    used = trial.rows_of(vectors)
    floats = Embedding(used.ids, used.vectors.astype(np.float32), evidence=used.evidence)
    shapes = {(min(vectors.dim, WORD), 2), *((vectors.dim, levels) for levels in LEVELS)}
    with silently():
        made = [SpectralCodes(dim=dim, levels=levels).fit(floats).embedding for dim, levels in shapes]
    return [codes for codes in made if codes.nbytes < used.nbytes]
