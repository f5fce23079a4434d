"""`smooth X along PATH`: add X smoothed by personalised PageRank, and next time smooth that view again."""

from collections.abc import Iterator
from functools import partial

from torch import Tensor

from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.curriculum.graph.views.mix import AddView, ladder
from gpu_embed.curriculum.graph.views.paths import Step, averaged

RESTART, ROUNDS = 0.15, 8
TIMES = 2


def offered(views: Views) -> Iterator[AddView]:
    for way, loops in views.ways().items():
        step = partial(pagerank, averaged([loop.blur for loop in loops]))
        for word, source in views.sources.items():
            rungs = ladder(views, source, step, TIMES, partial(_name, word, way))
            yield AddView(f"smooth {word} along {way}", rungs, replaces=True)


def pagerank(blur: Step, start: Tensor) -> Tensor:
    values = start
    for _ in range(ROUNDS):
        values = blur(values).lerp_(start, RESTART)
    return values


def _name(word: str, way: str, times: int) -> str:
    return f"{word}, smoothed along {way}" + (f" {times} times" if times > 1 else "")
