"""Views of a node's own columns and surroundings that a linear model could not work out for itself."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from gpu_embed.algebra.dense import upload
from gpu_embed.algebra.meta_paths import averaged
from gpu_embed.curriculum.graph.views import columns
from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.curriculum.graph.views.fitted import FittedView
from gpu_embed.curriculum.graph.views.mix import AddView


def offered(views: Views) -> Iterator[AddView]:
    if views.nearest:
        view = views.define("near:degrees", "the neighbours' degrees", partial(_near, views))
        yield AddView("add the neighbours' degrees", (view,))
    for word, matrix in views.dense.items():
        if matrix.shape[1] <= views.width:  # wider ones are embeddings, whose single columns mean little
            view = views.define(f"bent:{word}", f"{word}, bent", partial(_bent, views, word))
            yield AddView(f"bend the {word}", (view,))
    # Classifiers and cosines see only a row's direction. Beside a constant, its length becomes part of that.
    yield AddView("keep the rows' lengths", (views.define("constant", "a constant", partial(_constant, views)),))


def _near(views: Views, fitted: FittedView) -> Tensor:
    step = averaged([loop.mean for loop in views.nearest])
    first = step(columns.scaled(views.degrees(), fitted))
    return columns.waves(torch.cat([first, step(first)], 1), fitted, views.width)


def _bent(views: Views, word: str, fitted: FittedView) -> Tensor:
    return columns.waves(upload(views.dense[word], fitted.device), fitted, views.width)


def _constant(views: Views, fitted: FittedView) -> Tensor:
    return torch.ones(len(views.graph.ids), 1, dtype=torch.float32, device=fitted.device)
