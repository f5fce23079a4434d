"""`gpu-embed interactions`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gpu_embed
from gpu_embed.cli.app import AsJson, Overwrite, app, with_options
from gpu_embed.cli.planned import Replay, RunFolder, train
from gpu_embed.curriculum.options import FilterOptions
from gpu_embed.readers.log_options import LogOptions


@app.command()
@with_options(options=FilterOptions, reading=LogOptions)
def interactions(
    data: Annotated[str, typer.Argument(metavar="DATA", help="A file with a row for each user and item.")],
    output: RunFolder,
    options: dict[str, Any],
    reading: dict[str, Any],
    items: Annotated[Path | None, typer.Option(help="A table of the items, whose columns the roles name.")] = None,
    replay: Replay = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Learn what to recommend from a log of who had what."""
    model = gpu_embed.Recommender(replay=replay, **options)
    train(model, gpu_embed.read_interactions(data, items, **reading), output, False, overwrite, as_json)
