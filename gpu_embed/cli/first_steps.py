"""`gpu-embed demo` and `gpu-embed doctor`, which try a new installation and need no data."""

from dataclasses import replace
from typing import Any

import typer

import gpu_embed as ge
from gpu_embed.cli.app import AsJson, app, print_json, with_options
from gpu_embed.options import DeviceOptions
from gpu_embed.vectors.display import text_table


@app.command()
@with_options(options=DeviceOptions)
def demo(options: dict[str, Any]) -> None:
    """Learn vectors and codes for small generated networks. It needs no download and writes no file."""
    _star_job(options)
    _codes_job(options)
    print("\nNext, see what your own file holds: gpu-embed info FILE")


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """List the devices and back ends, and check each one's numbers. The exit status is 1 if a check fails."""
    table = ge.doctor()
    if as_json:
        print_json({**table.attrs, "backends": table})
    else:
        print(", ".join(f"{name} {version}" for name, version in table.attrs["versions"].items()))
        for device, hardware in table.attrs["devices"].items():
            print(f"{device}: {hardware}")
        shown = table.assign(auto=table["auto"].map({True: "chosen", False: ""}))
        print("\n" + text_table(shown, floats=".0e"))
    if (table["status"] == "failed").any():
        raise typer.Exit(1)


def _star_job(options: dict[str, Any]) -> None:
    from gpu_embed.cli.train import describe_run

    network = ge.generate_star(3000, classes=12)
    print(f"1. Vectors for a generated star network, with 12 planted classes and a type of pure noise.\n{network!r}")
    model = ge.fit_with_holdout(ge.Curriculum(steps=6, **options), network)
    print(describe_run(model.summary))
    print(f"Nearest to {network.ids[0]}:\n{text_table(model.similar(network.ids[0], k=3, type='center'))}")


def _codes_job(options: dict[str, Any]) -> None:
    from gpu_embed.tasks.classes import classify

    graph = ge.generate_attributed(3000, classes=12)
    assert graph.labels is not None
    train, test = graph.labels.split(0.1)
    print(f"\n2. Low-bit codes for a generated network with features, scored with a tenth of its labels.\n{graph!r}")
    for model in (ge.SpectralCodes(levels=2, **options), ge.LQANR(levels=3, **options)):
        codes = model.fit(replace(graph, labels=None)).embedding
        score = classify(codes.vectors, codes.ids, train, test, protocol="columns").micro
        print(f"{type(model).__name__}: Micro-F1 {score:.1f} in {codes.nbytes / len(codes.ids):.0f} bytes a node")
    print(f"Nearest to {graph.ids[0]}, by popcount:\n{text_table(codes.similar(graph.ids[0], k=3))}")
