"""`gpu-embed export`."""

from pathlib import Path
from typing import Annotated

import typer

import gpu_embed as ge
from gpu_embed.cli.app import AsJson, app, print_json
from gpu_embed.cli.outputs import Format, Run, spare_inputs


@app.command()
def export(
    run: Run,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.", show_default=False)],
    format: Format = None,
    kind: Annotated[str, typer.Option("--type", help="Whose vectors: center, or an edge type.")] = "center",
    as_json: AsJson = False,
) -> None:
    """Write a run's vectors or codes for another tool."""
    spare_inputs(output, run=run)
    nodes = ge.load(run).embedding_of(kind)
    nodes.export(output, format)
    if as_json:
        print_json({"file": str(output), "nodes": len(nodes), "dim": nodes.dim, "fingerprint": nodes.fingerprint})
    else:
        print(f"Wrote {len(nodes):,} vectors of {nodes.dim} dimensions to {output}.")
