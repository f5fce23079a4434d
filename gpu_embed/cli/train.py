"""The commands that plan a run, `star`, `graph`, `interactions` and `links`, and the account that they give of it."""

from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import typer

import gpu_embed as ge
from gpu_embed.cli.app import AsJson, Overwrite, app, show, with_options
from gpu_embed.cli.inputs import (
    Data,
    FeaturesFile,
    GraphData,
    LabelsFile,
    TypedFeatures,
    ValidationFile,
    feature_files,
    load_graph,
)
from gpu_embed.cli.outputs import ranking_text
from gpu_embed.curriculum.options import FilterOptions, LinkPredictorOptions, MetaPathOptions, StarOptions
from gpu_embed.readers.log_options import LogOptions
from gpu_embed.readers.options import GraphOptions, ReadOptions

RunFolder = Annotated[Path, typer.Option("-o", "--output", help="The run folder to write or continue.")]
Replay = Annotated[Path | None, typer.Option("--replay", help="Take this run's curriculum instead of planning.")]
Holdout = Annotated[bool, typer.Option("--holdout", help="Hide a fifth of the labels, and score on them.")]
_NEXT_LINE = "\n" + 12 * " "


@app.command()
@with_options(options=StarOptions, reading=ReadOptions)
def star(
    data: Data,
    output: RunFolder,
    options: dict[str, Any],
    reading: dict[str, Any],
    labels: LabelsFile = None,
    features: FeaturesFile = None,
    replay: Replay = None,
    holdout: Holdout = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Learn vectors for a star network: typed edges, or a table with list columns."""
    model = ge.Curriculum(replay=replay, **options)
    train(model, ge.read_star(data, labels=labels, features=features, **reading), output, holdout, overwrite, as_json)


@app.command()
@with_options(options=MetaPathOptions, reading=GraphOptions)
def graph(
    output: RunFolder,
    options: dict[str, Any],
    reading: dict[str, Any],
    data: GraphData = None,
    features: TypedFeatures = None,
    labels: LabelsFile = None,
    validation: ValidationFile = None,
    replay: Replay = None,
    holdout: Holdout = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Learn vectors for one type of node in any graph, or for the rows of one of several related tables."""
    model = ge.MetaPaths(replay=replay, **options)
    network = load_graph(data, reading, features, labels, validation, model.options.target)
    train(model, network, output, holdout, overwrite, as_json)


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
    model = ge.Recommender(replay=replay, **options)
    train(model, ge.read_interactions(data, items, **reading), output, False, overwrite, as_json)


@app.command()
@with_options(options=LinkPredictorOptions, reading=GraphOptions)
def links(
    output: RunFolder,
    options: dict[str, Any],
    reading: dict[str, Any],
    data: GraphData = None,
    features: TypedFeatures = None,
    validation: Annotated[
        Path | None, typer.Option(help="Further true links, to learn from how far to trust each signal.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Learn which links a graph lacks, for any number of node types and relations."""
    from gpu_embed.readers.pairs import read_pairs

    model = ge.LinkPredictor(**options)
    network = ge.read_graph(data, feature_files(features) or None, target=model.options.target, **reading)
    held = validation and read_pairs(validation, network, GraphOptions(**reading).for_other_files())
    model.fit(network, validation=held, run=output, overwrite=overwrite)
    show(as_json, model.summary, f"{describe_links(model.summary)}\nSaved {model.embedding!r} in {output}.")


def train(model: Any, network: Any, output: Path, holdout: bool, overwrite: bool, as_json: bool) -> None:
    if holdout:
        ge.fit_with_holdout(model, network, run=output, overwrite=overwrite)
    else:
        model.fit(network, run=output, overwrite=overwrite)
    show(as_json, model.summary, f"{describe_run(model.summary)}\nSaved {model.embedding!r} in {output}.")


def describe_run(summary: dict[str, Any]) -> str:
    runs = [(name, len(list(repeats))) for name, repeats in groupby(summary["curriculum"])]
    lines = {"Curriculum": ", ".join(name if count == 1 else f"{name} ×{count}" for name, count in runs)}
    if "plan" in summary:
        lines = _plan(summary)
    if summary["reward"] is not None:
        lines["Reward"] = f"{summary['reward']:.4f} ({summary['reward_name']})"
    if recalls := summary.get("recall"):
        shown = ", ".join(f"{name} {recall:.3f}" for name, recall in recalls.items())
        lines["Recall@20"] = f"{shown} (on the {summary['hidden']['pairs']:,} hidden pairs that guided the plan)"
    lines["Search"] = f"{summary['steps']} steps, {summary['simulations']:,} states"
    if "samples" in summary:
        lines["Search"] += f", {summary['samples']:,} LINE samples"
    return _listed(lines, summary)


def describe_links(summary: dict[str, Any]) -> str:
    hidden, rules = summary["hidden"], summary["rules"][: 5 * (len(summary["actions"]) > 1)]
    given = f", and {hidden['held']:,} validation links" if hidden["validation"] else ""
    best = (f"{each['confidence']:.2f}  {each['link']}  if  {each['path']}" for each in rules)
    lines = {
        "Search": f"{summary['simulations']:,} meta-paths",
        "Best paths": _NEXT_LINE.join(best),
        "Examples": f"{hidden['others'] + hidden['held'] * (not given):,} edges, hidden a part at a time{given}",
    }
    return _listed({name: text for name, text in lines.items() if text}, summary)


def _listed(lines: dict[str, str], summary: dict[str, Any]) -> str:
    phases = ", ".join(f"{phase} {seconds:.1f}" for phase, seconds in summary["phases"].items())
    lines["Time"] = f"{summary['seconds']:.1f} s ({phases}) with {summary['ran_with']}"
    if held := summary.get("holdout"):
        lines["Held out"] = _held_out(held, summary["options"].get("task", "classification"))
        if held.get("because"):
            lines["Because"] = ranking_text(held["because"])
    return "\n".join(f"{name + ':':<12}{text}" for name, text in lines.items())


def _held_out(held: dict[str, Any], task: str) -> str:
    from gpu_embed.tasks import task_named

    def listed(metric: Any) -> str:
        return ", ".join(f"{method} {metric.text(each[metric.key])}" for method, each in held["scores"].items())

    first, *others = (each for each in task_named(task).shown(held["scores"]["this run"]) if each.key != "macro")
    lines = [f"{first.title} on {held['labels']:,} labels that the planner never saw: {listed(first)}"]
    return _NEXT_LINE.join([*lines, *(f"{each.title}: {listed(each)}" for each in others)])


def _plan(summary: dict[str, Any]) -> dict[str, str]:
    """A run's start, each action with what it added to the reward, and the views that a graph's ends with."""
    start = ", ".join(summary["signals"]) + (f" (reward {summary['rewards'][0]:.4f})" if summary["rewards"] else "")
    steps = [("" if each["gain"] is None else f"{each['gain']:+.4f}  ") + each["action"] for each in summary["plan"]]
    views = [f"{share:4.0%}  {name}" for name, share in summary.get("views", {}).items()] if steps else []
    lines = {"Start": start, "Plan": _NEXT_LINE.join(steps) or "no step", "Result": _NEXT_LINE.join(views)}
    return {name: text for name, text in lines.items() if text}
