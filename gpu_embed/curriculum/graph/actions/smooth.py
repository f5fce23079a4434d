"""`smooth X along PATH`: add X smoothed by personalised PageRank, and next time smooth that view again."""

from collections.abc import Iterator
from functools import partial

from torch import Tensor

from gpu_embed.algebra.meta_paths import Step, averaged
from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.curriculum.graph.views.mix import AddView, ladder

RESTART, ROUNDS = 0.15, 8
TIMES = 2


def offered(views: Views) -> Iterator[AddView]:
    for way, loops in views.ways().items():
        step = partial(pagerank, averaged([loop.blur for loop in loops]))
        for word in views.sources:
            rungs = ladder(views, word, way, step, TIMES, "smooth", "smoothed")
            yield AddView(f"smooth {word} along {way}", rungs, replaces=True)


def pagerank(blur: Step, start: Tensor) -> Tensor:
    values = start
    for _ in range(ROUNDS):
        values = blur(values).lerp_(start, RESTART)
    return values
