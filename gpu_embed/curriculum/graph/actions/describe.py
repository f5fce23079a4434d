"""Views of a node's own columns and surroundings that a linear model could not work out for itself."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from gpu_embed.algebra.dense import upload
from gpu_embed.curriculum.graph.views import columns
from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.curriculum.graph.views.mix import AddView
from gpu_embed.curriculum.graph.views.paths import averaged
from gpu_embed.curriculum.graph.views.tape import Tape


def offered(views: Views) -> Iterator[AddView]:
    if views.nearest:
        yield AddView("add the neighbours' degrees", (views.define("the neighbours' degrees", partial(_near, views)),))
    for word, matrix in views.dense.items():
        if matrix.shape[1] <= views.width:  # wider ones are embeddings, whose single columns mean little
            yield AddView(f"bend the {word}", (views.define(f"{word}, bent", partial(_bent, views, word)),))
    # Classifiers and cosines see only a row's direction. Beside a constant, its length becomes part of that.
    yield AddView("keep the rows' lengths", (views.define("a constant", partial(_constant, views)),))


def _near(views: Views, tape: Tape) -> Tensor:
    step = averaged([loop.mean for loop in views.nearest])
    first = step(columns.scaled(views.degrees(), tape))
    return columns.waves(torch.cat([first, step(first)], 1), tape, views.width)


def _bent(views: Views, word: str, tape: Tape) -> Tensor:
    return columns.waves(upload(views.dense[word], tape.device), tape, views.width)


def _constant(views: Views, tape: Tape) -> Tensor:
    return torch.ones(len(views.graph.ids), 1, dtype=torch.float32, device=tape.device)
