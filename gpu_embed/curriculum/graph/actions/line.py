"""`LINE along PATH`: add vectors that LINE trains on the two ends of walks along a meta-path."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.meta_paths import Loop, MetaPath, by_rows
from gpu_embed.curriculum.graph.views import columns
from gpu_embed.curriculum.graph.views.catalogue import ALL_SIGNALS, Views
from gpu_embed.curriculum.graph.views.fitted import FittedView
from gpu_embed.curriculum.graph.views.mix import AddView
from gpu_embed.curriculum.star.starts import train_line
from gpu_embed.kernels.line import NEGATIVES

WALKS, SAMPLES = 20, 60  # for each node
RATE = 0.025


def offered(views: Views) -> Iterator[AddView]:
    for name, loop in views.loops.items():
        title = f"LINE along {name}"
        yield AddView(title, (views.define(f"line:{name}", title, partial(_make, views, loop), views.graph.target),))


def walk_ends(path: MetaPath, walks: int, generator: np.random.Generator) -> sparse.csr_array:
    """(nodes, nodes), with a 1 for each walk that ended at another node. A step follows an edge by its weight.

    Repeated entries are not summed, so that LINE draws among equal weights and needs no alias table.
    """
    nodes = path[0].matrix.shape[0]
    starts = ends = np.repeat(np.arange(nodes), walks)
    for matrix in (hop.matrix for hop in path):
        if not (degrees := np.diff(matrix.indptr).take(ends)).all():
            starts, ends, degrees = (each[degrees > 0] for each in (starts, ends, degrees))
        first, coins = matrix.indptr.take(ends), generator.random(len(ends))
        if matrix.data.min() == matrix.data.max():
            places = first + (coins * degrees).astype(first.dtype)
        else:  # each row takes up one unit of the running sum
            sums = np.append(0, np.cumsum(by_rows(matrix).data, dtype=np.float64))
            places = (np.searchsorted(sums, sums[first] + coins, side="right") - 1).clip(first, first + degrees - 1)
        ends = matrix.indices.take(places)
    away = starts != ends
    layout = np.ones(away.sum(), np.float32), ends[away], starts[away].searchsorted(np.arange(nodes + 1))
    return sparse.csr_array(layout, (nodes, nodes))


def _make(views: Views, loop: Loop, fitted: FittedView) -> Tensor:
    def trained() -> Tensor:
        generator = fitted.generator()
        start, pairs = views[views.sources[ALL_SIGNALS].view], walk_ends(loop.path, WALKS, generator)
        how = NEGATIVES, RATE, int(generator.integers(2**62)), views.backend, views.pulse
        views.samples += SAMPLES * len(start)
        return train_line([pairs], start, 1, SAMPLES, *how)

    # One more hop, so that a node which came after the training gets a vector in the same way as the others.
    return columns.unit(loop.mean(fitted.table(len(views.graph.ids), trained)), fitted)
