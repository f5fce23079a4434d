"""`gpu-embed star`."""

from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import typer

import gpu_embed
from gpu_embed.cli.app import AsJson, Overwrite, app, print_json, with_options
from gpu_embed.cli.inputs import READING, Data, FeaturesFile, LabelsFile, load_star
from gpu_embed.curriculum.options import StarOptions


@app.command()
@with_options(options=StarOptions, reading=READING)
def star(
    data: Data,
    output: Annotated[Path, typer.Option("-o", "--output", help="The run folder to write or continue.")],
    options: dict[str, Any],
    reading: dict[str, Any],
    labels: LabelsFile = None,
    features: FeaturesFile = None,
    replay: Annotated[Path | None, typer.Option(help="Take this run's curriculum instead of planning.")] = None,
    holdout: Annotated[bool, typer.Option("--holdout", help="Hide a fifth of the labels, and score on them.")] = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Learn vectors for a star network: typed edges, or a table with list columns."""
    model = gpu_embed.Curriculum(replay=replay, **options)
    network, known = load_star(data, reading, labels, features)
    if holdout:
        gpu_embed.fit_with_holdout(model, network, known, run=output, overwrite=overwrite)
    else:
        model.fit(network, known, run=output, overwrite=overwrite)
    if as_json:
        print_json(model.summary)
    else:
        print(f"{describe_run(model.summary)}\nSaved {model.embedding!r} in {output}.")


def describe_run(summary: dict[str, Any]) -> str:
    runs = [(name, len(list(repeats))) for name, repeats in groupby(summary["curriculum"])]
    lines = {"Curriculum": ", ".join(name if count == 1 else f"{name} ×{count}" for name, count in runs)}
    if summary["reward"] is not None:
        lines["Reward"] = f"{summary['reward']:.4f} ({summary['reward_name']})"
    lines["Search"] = (
        f"{summary['steps']} steps, {summary['simulations']:,} states, {summary['samples']:,} LINE samples"
    )
    phases = ", ".join(f"{phase} {seconds:.1f}" for phase, seconds in summary["phases"].items())
    lines["Time"] = f"{summary['seconds']:.1f} s ({phases}) with {summary['ran_with']}"
    if held := summary.get("holdout"):
        scores = ", ".join(f"{method} {each['micro']:.1f}" for method, each in held["scores"].items())
        lines["Held out"] = f"Micro-F1 on {held['labels']:,} labels that the planner never saw: {scores}"
    return "\n".join(f"{name + ':':<12}{text}" for name, text in lines.items())
