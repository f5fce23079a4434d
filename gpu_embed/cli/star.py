"""`gpu-embed star`."""

from typing import Any

import gpu_embed
from gpu_embed.cli.app import AsJson, Overwrite, app, with_options
from gpu_embed.cli.inputs import READING, Data, FeaturesFile, LabelsFile, load_star
from gpu_embed.cli.planned import Holdout, Replay, RunFolder, train
from gpu_embed.curriculum.options import StarOptions


@app.command()
@with_options(options=StarOptions, reading=READING)
def star(
    data: Data,
    output: RunFolder,
    options: dict[str, Any],
    reading: dict[str, Any],
    labels: LabelsFile = None,
    features: FeaturesFile = None,
    replay: Replay = None,
    holdout: Holdout = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Learn vectors for a star network: typed edges, or a table with list columns."""
    model = gpu_embed.Curriculum(replay=replay, **options)
    train(model, load_star(data, reading, labels, features)[0], output, holdout, overwrite, as_json)
