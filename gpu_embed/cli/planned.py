"""What `star`, `graph` and `interactions` share: their flags, and the account of a planned run."""

from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import typer

from gpu_embed.cli.app import print_json

RunFolder = Annotated[Path, typer.Option("-o", "--output", help="The run folder to write or continue.")]
Replay = Annotated[Path | None, typer.Option("--replay", help="Take this run's curriculum instead of planning.")]
Holdout = Annotated[bool, typer.Option("--holdout", help="Hide a fifth of the labels, and score on them.")]
_NEXT_LINE = "\n" + 12 * " "


def train(model: Any, network: Any, output: Path, holdout: bool, overwrite: bool, as_json: bool) -> None:
    import gpu_embed as ge

    if holdout:
        ge.fit_with_holdout(model, network, run=output, overwrite=overwrite)
    else:
        model.fit(network, run=output, overwrite=overwrite)
    if as_json:
        print_json(model.summary)
    else:
        print(f"{describe_run(model.summary)}\nSaved {model.embedding!r} in {output}.")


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
    phases = ", ".join(f"{phase} {seconds:.1f}" for phase, seconds in summary["phases"].items())
    lines["Time"] = f"{summary['seconds']:.1f} s ({phases}) with {summary['ran_with']}"
    if held := summary.get("holdout"):
        lines["Held out"] = _held_out(held, summary["options"].get("task", "classification"))
    return "\n".join(f"{name + ':':<12}{text}" for name, text in lines.items())


def _held_out(held: dict[str, Any], task: str) -> str:
    from gpu_embed.evaluation.scores import CLASSES, Metric, scoring_for

    def listed(metric: Metric) -> str:
        return ", ".join(f"{method} {metric.text(each[metric.key])}" for method, each in held["scores"].items())

    scoring = scoring_for(task)
    first = f"{scoring.main.title} on {held['labels']:,} labels that the planner never saw: {listed(scoring.main)}"
    return first if scoring is CLASSES else f"{first}{_NEXT_LINE}{scoring.second.title}: {listed(scoring.second)}"


def _plan(summary: dict[str, Any]) -> dict[str, str]:
    """A run's start, each action with what it added to the reward, and the views that a graph's ends with."""
    start = ", ".join(summary["signals"]) + (f" (reward {summary['rewards'][0]:.4f})" if summary["rewards"] else "")
    steps = [("" if each["gain"] is None else f"{each['gain']:+.4f}  ") + each["action"] for each in summary["plan"]]
    views = [f"{share:4.0%}  {name}" for name, share in summary.get("views", {}).items()] if steps else []
    lines = {"Start": start, "Plan": _NEXT_LINE.join(steps) or "no step", "Result": _NEXT_LINE.join(views)}
    return {name: text for name, text in lines.items() if text}
