"""`gpu-embed graph`."""

from typing import Any

import gpu_embed
from gpu_embed.cli.app import AsJson, Overwrite, app, with_options
from gpu_embed.cli.inputs import GRAPH_READING, GraphData, LabelsFile, TypedFeatures, ValidationFile, load_graph
from gpu_embed.cli.planned import Holdout, Replay, RunFolder, train
from gpu_embed.curriculum.options import MetaPathOptions


@app.command()
@with_options(options=MetaPathOptions, reading=GRAPH_READING)
def graph(
    output: RunFolder,
    options: dict[str, Any],
    reading: dict[str, Any],
    data: GraphData = None,
    features: TypedFeatures = None,
    labels: LabelsFile = None,
    validation: ValidationFile = None,
    replay: Replay = None,
    holdout: Holdout = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Learn vectors for one type of node in any graph, or for the rows of one of several related tables."""
    model = gpu_embed.MetaPaths(replay=replay, **options)
    network = load_graph(data, reading, features, labels, validation, model.options.target)
    train(model, network, output, holdout, overwrite, as_json)
