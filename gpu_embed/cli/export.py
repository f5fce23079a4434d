"""`gpu-embed export` and `gpu-embed report`, which write a file from a run."""

from pathlib import Path
from typing import Annotated

import typer

import gpu_embed as ge
from gpu_embed.cli.app import AsJson, app, show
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
    facts = {"file": str(output), "nodes": len(nodes), "dim": nodes.dim, "fingerprint": nodes.fingerprint}
    show(as_json, facts, f"Wrote {len(nodes):,} vectors of {nodes.dim} dimensions to {output}.")


@app.command()
def report(
    run: Run,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The page to write. Default: RUN.html, beside the folder.")
    ] = None,
    labels: Annotated[Path | None, typer.Option(help="Labels to score on, at best ones the run never saw.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write one HTML page with a run's scores, plots and sample neighbours."""
    spare_inputs(output, labels, run=run)
    page = ge.write_report(run, output or f"{run.resolve()}.html", labels)
    show(as_json, {"file": str(page)}, f"Wrote {page}.")
