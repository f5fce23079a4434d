"""`gpu-embed demo`."""

from dataclasses import replace
from typing import Any

import gpu_embed
from gpu_embed.cli.app import app, with_options
from gpu_embed.cli.planned import describe_run
from gpu_embed.options import DeviceOptions
from gpu_embed.vectors.display import text_table


@app.command()
@with_options(options=DeviceOptions)
def demo(options: dict[str, Any]) -> None:
    """Run both jobs on small generated networks. It needs no download and writes no file."""
    _star_job(options)
    _codes_job(options)
    print("\nNext, see what your own file holds: gpu-embed info FILE")


def _star_job(options: dict[str, Any]) -> None:
    network = gpu_embed.generate_star(3000, classes=12)
    print(f"1. Vectors for a generated star network, with 12 planted classes and a type of pure noise.\n{network!r}")
    model = gpu_embed.fit_with_holdout(gpu_embed.Curriculum(steps=6, **options), network)
    print(describe_run(model.summary))
    print(f"Nearest to {network.ids[0]}:\n{text_table(model.similar(network.ids[0], k=3, type='center'))}")


def _codes_job(options: dict[str, Any]) -> None:
    from gpu_embed.evaluation.scores import classify

    graph = gpu_embed.generate_attributed(3000, classes=12)
    assert graph.labels is not None
    train, test = graph.labels.split(0.1)
    print(f"\n2. Low-bit codes for a generated network with features, scored with a tenth of its labels.\n{graph!r}")
    for model in (gpu_embed.SpectralCodes(levels=2, **options), gpu_embed.LQANR(levels=3, **options)):
        codes = model.fit(replace(graph, labels=None)).embedding
        score = classify(codes.vectors, codes.ids, train, test, protocol="columns").micro
        print(f"{type(model).__name__}: Micro-F1 {score:.1f} in {codes.nbytes / len(codes.ids):.0f} bytes a node")
    print(f"Nearest to {graph.ids[0]}, by popcount:\n{text_table(codes.similar(graph.ids[0], k=3))}")
