"""`gpu-embed predict`."""

from typing import Annotated, Any

import typer

import gpu_embed as ge
from gpu_embed.cli.app import AsJson, app, with_options
from gpu_embed.cli.inputs import READING, FeaturesFile, LabelsFile
from gpu_embed.cli.outputs import Run, TableFile, deliver, spare_inputs
from gpu_embed.readers.options import ReadOptions


@app.command()
@with_options(reading=READING)
def predict(
    run: Run,
    reading: dict[str, Any],
    output: TableFile = None,
    labels: LabelsFile = None,
    new: Annotated[str | None, typer.Option(metavar="DATA", help="Predict for these new nodes instead.")] = None,
    features: FeaturesFile = None,
    as_json: AsJson = False,
) -> None:
    """Give each unlabelled node a class and a calibrated confidence."""
    from gpu_embed.readers.labels import read_labels
    from gpu_embed.vectors.text import table_format

    spare_inputs(output, labels, new, features)
    if output:
        table_format(output)
    if features and not new:
        raise ge.InputError("--features belongs to the new nodes. Give them with --new.")
    model = ge.load(run)
    nodes = model.transform(new, features, **reading) if new else None
    # With --new, the reading flags describe its file, and only some of them hold for the labels too.
    label_reading = ReadOptions(**reading).for_other_files().as_dict() if new else reading
    deliver(model.predict(labels and read_labels(labels, **label_reading), nodes=nodes), output, as_json)
