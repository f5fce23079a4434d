"""`gpu-embed compare`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import gpu_embed as ge
from gpu_embed.cli.app import AsJson, Overwrite, app, show, with_options
from gpu_embed.cli.inputs import GraphData, LabelsFile, TypedFeatures, ValidationFile, feature_files, load_graph
from gpu_embed.curriculum.options import StarOptions
from gpu_embed.evaluation.compare.options import GRAPH_METHODS, QUICK_METHODS, CompareOptions
from gpu_embed.readers.options import GraphOptions, ReadOptions

_METHODS = (
    f"A row; repeatable, or joined by commas. Default: {', '.join(QUICK_METHODS)}. The paper's: line, line:TYPE, "
    "line-weight, node2vec, node2vec-weight, rand, greedy, brute-force, drl-p, drl-l, drl-shuf, drl, or paper for all. "
    f"For a graph: {', '.join(GRAPH_METHODS)} (the default), drl-p, drl-l, drl-shuf, label-free."
)
_VECTORS = "A file of your own vectors or a run, as a further row; repeatable. {seed} in it stands for the seed."


class TableFormat(StrEnum):
    terminal = "terminal"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


@app.command()
@with_options(options=(CompareOptions, StarOptions), reading=GraphOptions)
def compare(
    options: dict[str, Any],
    reading: dict[str, Any],
    data: GraphData = None,
    labels: LabelsFile = None,
    validation: ValidationFile = None,
    features: TypedFeatures = None,
    target: Annotated[str | None, typer.Option(help="Read the data as a graph, and score this type of node.")] = None,
    method: Annotated[list[str] | None, typer.Option(help=_METHODS, show_default=False)] = None,
    vectors: Annotated[list[Path] | None, typer.Option(help=_VECTORS)] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="A folder for the splits and the runs, to continue from.")
    ] = None,
    format: Annotated[TableFormat, typer.Option(help="How to print the table.")] = TableFormat.terminal,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Score methods by seeds on one star network or graph, on the same splits."""
    from gpu_embed.readers.shapes import needs_graph

    files = feature_files(features)
    for_graphs = target or validation or files.keys() - {None} or reading.keys() - ReadOptions.defaults().keys()
    network: Any
    if data is None or for_graphs or needs_graph(data, ReadOptions(**reading), with_features=bool(files)):
        network = load_graph(data, reading, features, labels, validation, target)
    else:
        network = ge.read_star(data, labels=labels, features=files.get(None), **reading)
    # An edge type's name may hold a comma.
    names = [name for each in method or () for name in ([each] if each.startswith("line:") else each.split(","))]
    result = ge.compare(
        network, methods=names or None, vectors=vectors or (), folder=output, overwrite=overwrite, **options
    )
    show(as_json, {"against": result.against, "table": result.table, "runs": result.runs}, result.render(format.value))
