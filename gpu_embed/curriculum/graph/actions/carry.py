"""`carry X along PATH`: add the neighbours' mean of X as a view of its own, and next time their neighbours'.

Where linked nodes differ, averaging them into a node's own columns would destroy the signal.
"""

from collections.abc import Iterator
from functools import partial

from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.curriculum.graph.views.mix import AddView, ladder
from gpu_embed.curriculum.graph.views.paths import averaged


def offered(views: Views) -> Iterator[AddView]:
    for way, loops in views.ways().items():
        step = averaged([loop.mean for loop in loops])
        for word, source in views.sources.items():
            rungs = ladder(views, source, step, source.hops, partial(_name, word, way))
            yield AddView(f"carry {word} along {way}", rungs)


def _name(word: str, way: str, times: int) -> str:
    return f"{word}, carried along {way}" + (f" {times} times" if times > 1 else "")
