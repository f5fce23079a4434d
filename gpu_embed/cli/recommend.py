"""`gpu-embed recommend`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gpu_embed as ge
from gpu_embed.cli.app import AsJson, app, with_options
from gpu_embed.cli.flags import refuse
from gpu_embed.cli.outputs import Run, TableFile, deliver, id_list, spare_inputs
from gpu_embed.options import DeviceOptions


@app.command()
@with_options(placement=DeviceOptions)
def recommend(
    run: Run,
    placement: dict[str, Any],
    users: Annotated[
        list[str] | None, typer.Argument(metavar="USER...", help="Users, or the nodes of a run of links. Default: all.")
    ] = None,
    k: Annotated[int, typer.Option("-k", help="The length of each list.")] = 10,
    users_file: Annotated[
        Path | None, typer.Option("--users", help="A file of further users, one on each line.")
    ] = None,
    history: Annotated[
        list[str] | None, typer.Option(metavar="ITEM", help="An item of a new user, oldest first. Repeatable.")
    ] = None,
    allow: Annotated[Path | None, typer.Option(help="A file of the only items that may be given.")] = None,
    deny: Annotated[Path | None, typer.Option(help="A file of items that may not be given.")] = None,
    relation: Annotated[str | None, typer.Option(help="For links: the relation. Default: all compete.")] = None,
    queries: Annotated[
        Path | None, typer.Option(help="For links: rows of source, relation and target, each with one end blank.")
    ] = None,
    explain: Annotated[
        bool | None, typer.Option("--explain/--no-explain", help="Say why. Default: yes, unless for all users.")
    ] = None,
    output: TableFile = None,
    as_json: AsJson = False,
) -> None:
    """List the best items that each user has not had yet, or each node's likeliest new links."""
    from gpu_embed.vectors.text import table_format

    spare_inputs(output, users_file, allow, deny, queries, run=run)
    if output:
        table_format(output)
    model = ge.load(run, **placement)
    asked = id_list(users, users_file) if users or users_file else None
    if isinstance(model, ge.LinkPredictor):
        refuse("is for a run of `gpu-embed interactions`", history=history or None, allow=allow, deny=deny)
        found = model.recommend(asked, k, relation=relation, queries=queries, explain=explain is not False)
        deliver(found, output, as_json, floats=".4g")
        return
    if not isinstance(model, ge.Recommender):
        raise ge.InputError(
            f"{run} holds no recommender. Train one with `gpu-embed interactions` or `gpu-embed links`."
        )
    refuse("is for a run of `gpu-embed links`", relation=relation, queries=queries)
    allowed, denied = (id_list(None, file) if file else None for file in (allow, deny))
    had = id_list(history, None) or None
    found = model.recommend(asked, k, history=had, allow=allowed, deny=denied, explain=explain)
    deliver(found, output, as_json, floats=".5f")
