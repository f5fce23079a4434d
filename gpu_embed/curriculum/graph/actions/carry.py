"""`carry X along PATH`: add the neighbours' mean of X as a view of its own, and next time their neighbours'.

Where linked nodes differ, averaging them into a node's own columns would destroy the signal.
"""

from collections.abc import Iterator

from gpu_embed.algebra.meta_paths import averaged
from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.curriculum.graph.views.mix import AddView, ladder


def offered(views: Views) -> Iterator[AddView]:
    for way, loops in views.ways().items():
        step = averaged([loop.mean for loop in loops])
        for word, source in views.sources.items():
            rungs = ladder(views, word, way, step, source.hops, "carry", "carried")
            yield AddView(f"carry {word} along {way}", rungs)
