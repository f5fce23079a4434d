"""`gpu-embed embed` and `gpu-embed remove`: new nodes, and changes to a saved result."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

import gpu_embed as ge
from gpu_embed.cli.app import AsJson, app, show, with_options
from gpu_embed.cli.inputs import LabelsFile, TypedFeatures, input_files, new_rows
from gpu_embed.cli.outputs import Format, Run, id_list, spare_inputs
from gpu_embed.options import DeviceOptions
from gpu_embed.readers.options import GraphOptions


@app.command()
@with_options(reading=GraphOptions, placement=DeviceOptions)
def embed(
    run: Run,
    reading: dict[str, Any],
    placement: dict[str, Any],
    data: Annotated[
        str | None, typer.Argument(metavar="NEW_DATA", help="New rows, laid out like the run's data.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write their vectors to this file.")] = None,
    format: Format = None,
    features: TypedFeatures = None,
    labels: LabelsFile = None,
    add: Annotated[bool, typer.Option("--add", help="Add the nodes, or a log's events, to the run.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Like --add, and known ids get new vectors.")] = False,
    as_json: AsJson = False,
) -> None:
    """Give vectors to nodes that the run never saw, without training."""
    from gpu_embed.data.interactions import LOG
    from gpu_embed.models.loading import editing
    from gpu_embed.vectors.export import export_format

    if not (output or add or replace):
        raise ge.InputError("Say where the vectors go: -o FILE, or --add to put them in the run.")
    if labels and not (add or replace):
        raise ge.InputError("--labels are kept with the nodes that --add or --replace puts in the run.")
    spare_inputs(output, data, labels, *input_files(features, reading), run=run)
    if output:
        export_format(output, format)
    with editing(run, **placement) if add or replace else nullcontext(ge.load(run, **placement)) as model:
        new = new_rows(model, data, features, reading)
        before = model._result.graph.records.get(LOG) if LOG in new._source.graph.records else None
        if add or replace:
            shared = GraphOptions(**reading).for_other_files().as_dict()
            model.add(new, replace=replace, labels=labels and ge.read_labels(labels, **shared))
        if output:
            new.export(output, format)
    blank = int((~new.evidence).sum())
    facts = {"nodes": len(new), "without_evidence": blank, "dim": new.dim, "fingerprint": new.fingerprint}
    places = " and ".join(str(place) for place in (output, (add or replace) and run) if place)
    unknown = f" ({blank:,} without evidence)" if blank else ""
    text = f"Embedded {len(new):,} nodes{unknown} into {places}."
    if before is not None and add and isinstance(model, ge.Recommender):
        facts["events"] = len(model.interactions.rows) - len(before)
        text = f"Added {facts['events']:,} new events, with {len(new):,} new items, to {run}."
    show(as_json, facts, text)


@app.command()
def remove(
    run: Run,
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID...", help="The nodes to take out.")] = None,
    ids_file: Annotated[Path | None, typer.Option("--ids", help="A file of further ids, one on each line.")] = None,
    type: Annotated[str | None, typer.Option(help="The type of the nodes, such as user or item.")] = None,
) -> None:
    """Erase nodes from a run, with their labels, edges and own values."""
    from gpu_embed.models.loading import editing

    names = id_list(ids, ids_file)
    if not names:
        raise ge.InputError("Give an id to remove, or a file of them with --ids.")
    with editing(run) as model:
        model.remove(names, type)
    print(f"Removed {len(set(names)):,} nodes from {run}, which now holds {len(model.embedding):,} vectors.")
