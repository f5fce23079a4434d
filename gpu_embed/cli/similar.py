"""`gpu-embed similar`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gpu_embed as ge
from gpu_embed.cli.app import AsJson, app, with_options
from gpu_embed.cli.outputs import Run, TableFile, deliver, id_list, spare_inputs
from gpu_embed.options import DeviceOptions


@app.command()
@with_options(placement=DeviceOptions)
def similar(
    run: Run,
    placement: dict[str, Any],
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID...", help="Ids or titles.")] = None,
    k: Annotated[int, typer.Option("-k", help="Neighbours for each id.")] = 10,
    ids_file: Annotated[Path | None, typer.Option("--ids", help="A file of further ids, one on each line.")] = None,
    kind: Annotated[
        str | None, typer.Option("--type", help="The ids' type: center, an edge type or a node type.")
    ] = None,
    to: Annotated[str | None, typer.Option(help="The neighbours' type. Default: that of the ids.")] = None,
    among: Annotated[Path | None, typer.Option(help="A file of the ids that may be returned.")] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="Only nodes with this value; numbers take < and > too. Repeatable."),
    ] = None,
    min_count: Annotated[int | None, typer.Option(help="Only nodes with at least this many edges.")] = None,
    metric: Annotated[str, typer.Option(help="cosine, dot, or hamming for one-bit codes.")] = "cosine",
    probes: Annotated[
        int | None, typer.Option(help="Compressed vectors: the cells to scan. Default: follows the measured recall.")
    ] = None,
    output: TableFile = None,
    as_json: AsJson = False,
) -> None:
    """List the nodes nearest to one or several others."""
    spare_inputs(output, ids_file, among, run=run)
    names = id_list(ids, ids_file)
    if not names:
        raise ge.InputError("Give an id to look up, or a file of them with --ids.")
    asked = names[0] if len(names) == 1 and not ids_file else names
    allowed = id_list(None, among) if among else None
    filters: dict[str, Any] = {"among": allowed, "where": where or None, "min_count": min_count, "probes": probes}
    deliver(ge.load(run).similar(asked, k, type=kind, to=to, metric=metric, **filters, **placement), output, as_json)
