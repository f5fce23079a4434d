"""`gpu-embed evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gpu_embed as ge
from gpu_embed.cli.app import AsJson, app, show, with_options
from gpu_embed.cli.codes import Method, code_model
from gpu_embed.cli.flags import refuse, without
from gpu_embed.cli.inputs import FeaturesFile, LabelsFile
from gpu_embed.codes.options import LQANROptions, SpectralOptions
from gpu_embed.errors import InputError
from gpu_embed.evaluation.options import RATIOS, ClassOptions, HidingOptions
from gpu_embed.readers.log_options import LogOptions
from gpu_embed.readers.options import ReadOptions
from gpu_embed.vectors.display import text_table


@app.command()
@with_options(scoring=(ClassOptions, HidingOptions), options=(SpectralOptions, LQANROptions), reading=LogOptions)
def evaluate(
    source: Annotated[str, typer.Argument(help="A run, exported vectors, or a network to fit codes to.")],
    scoring: dict[str, Any],
    options: dict[str, Any],
    reading: dict[str, Any],
    labels: LabelsFile = None,
    features: FeaturesFile = None,
    ratio: Annotated[
        list[float] | None,
        typer.Option(min=0, max=1, help="A share of the labels to train on; repeatable.", show_default=str(RATIOS)),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(metavar="classification|regression", help="Labels are classes or numbers. Default: the run's."),
    ] = None,
    links: Annotated[bool, typer.Option("--links", help="Hide edges, fit codes and score them by AUC.")] = False,
    test: Annotated[
        Path | None, typer.Option(help="For a recommender or links: a file of pairs that it never saw.")
    ] = None,
    cut: Annotated[
        str | None, typer.Option(metavar="DATE", help="For a recommender: train before this time, and score after it.")
    ] = None,
    k: Annotated[
        int | None, typer.Option("-k", help="For a recommender or links: the length of each list.", show_default="20")
    ] = None,
    method: Annotated[Method, typer.Option(help="For a network: the algorithm.")] = Method.spectral,
    as_json: AsJson = False,
) -> None:
    """Score vectors or codes by F1 on classes, by R² on numbers, or by how they rank hidden links."""
    from gpu_embed.evaluation import classes
    from gpu_embed.evaluation.links import evaluate_links, read_linked
    from gpu_embed.readers.formats.features import is_vector_file
    from gpu_embed.readers.pairs import read_pairs
    from gpu_embed.vectors.files import is_run

    name = Path(source).name
    for_networks = {"links": links, "features": features, "method": method != Method.spectral}
    placement = {each: options[each] for each in ("device", "backend") if each in options}
    saved = ge.load(source, **placement) if is_run(source) and not labels else None
    if isinstance(saved, ge.LinkPredictor):
        others = without(options | scoring | for_networks, "split", "repeats", "links", *placement)
        refuse(f"does not apply to {name}, which predicts links", ratio=ratio or None, task=task, cut=cut, **others)
        refuse("is for a log", **{each: reading[each] for each in reading.keys() - ReadOptions.defaults().keys()})
        refuse("describes the file of --test", **{} if test else reading)
        asked = test and read_pairs(test, saved._result.graph, ReadOptions(**reading))
        _show_links(evaluate_links(saved, test=asked, k=20 if k is None else k, **scoring), as_json)
        return
    if isinstance(saved, ge.Recommender):
        others = without(options | scoring, "split", *placement) | for_networks
        refuse(f"does not apply to {name}, which is a recommender", ratio=ratio or None, task=task, **others)
        refuse("describes the file of --test", **{} if test else reading)
        pairs = test and ge.read_interactions(test, **reading)
        table = ge.evaluate_ranking(saved, test=pairs, split=scoring.get("split"), cut=cut, k=20 if k is None else k)
        show(as_json, table.to_dict("records"), text_table(table, floats=".4f"))
        return
    if test or k is not None or cut is not None or reading.keys() & {"user", "item", "weight", "time"}:
        raise InputError(
            "--test, --cut, -k and a log's columns are for a run of `gpu-embed interactions`, or of links."
        )
    if links and (ratio or labels or task or "protocol" in scoring):
        raise InputError("--labels, --ratio, --task and --protocol are for labels, and do not go with --links.")
    if "split" in scoring and not links:
        raise InputError("--split says how edges are hidden, and needs --links.")
    if is_run(source) or is_vector_file(source):
        refuse(f"needs the network itself, and {name} is fitted already", **for_networks, **options, **reading)
        table = classes.evaluate(source, labels, ratios=ratio or RATIOS, task=task, **scoring)
    else:
        model = code_model(method, {"for_": "links"} | options if links and method == Method.spectral else options)
        if links:
            _show_links(evaluate_links(model, read_linked(source, features, **reading), **scoring), as_json)
            return
        network = ge.read_attributed(source, features, labels=labels, **reading)
        if network.labels is None:
            raise InputError(f"{source} has no labels to score against. Give some with --labels, or use --links.")
        table = classes.evaluate(model.fit(network), ratios=ratio or RATIOS, task=task, **scoring)
    shown = table.assign(ratio=table["ratio"].map("{:g}".format))
    text = text_table(shown, floats=".4g" if "r2" in table else ".2f", right=["ratio"])
    show(as_json, table.to_dict("records"), text)


def _show_links(table: Any, as_json: bool) -> None:
    shown = table.assign(**{name: table[name].map("{:.2f}".format) for name in ("auc", "auc_std")})
    show(as_json, table.to_dict("records"), text_table(shown, floats=".3f", right=["auc", "auc_std"]))
