"""`gpu-embed report`."""

from pathlib import Path
from typing import Annotated

import typer

import gpu_embed as ge
from gpu_embed.cli.app import AsJson, app, print_json
from gpu_embed.cli.outputs import Run, spare_inputs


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
    if as_json:
        print_json({"file": str(page)})
    else:
        print(f"Wrote {page}.")
