"""`gpu-embed predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gpu_embed as ge
from gpu_embed.cli.app import AsJson, app, with_options
from gpu_embed.cli.flags import refuse
from gpu_embed.cli.inputs import LabelsFile, TypedFeatures, input_files, new_rows
from gpu_embed.cli.outputs import Run, TableFile, deliver, ranking_text, spare_inputs
from gpu_embed.errors import notice
from gpu_embed.options import DeviceOptions
from gpu_embed.readers.options import GraphOptions

_FEW = 500  # labels; a plan that is chosen by more hardly flatters their score


@app.command()
@with_options(reading=GraphOptions, placement=DeviceOptions)
def predict(
    run: Run,
    reading: dict[str, Any],
    placement: dict[str, Any],
    output: TableFile = None,
    labels: LabelsFile = None,
    new: Annotated[str | None, typer.Option(metavar="DATA", help="Predict for these new nodes instead.")] = None,
    features: TypedFeatures = None,
    pairs: Annotated[
        Path | None, typer.Option(help="For a run of links: score these rows of source, target and perhaps relation.")
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column p:CLASS for each class.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the column because: what moved each answer most.")
    ] = False,
    task: Annotated[str | None, typer.Option(help="classification or regression. Default: the run's.")] = None,
    as_json: AsJson = False,
) -> None:
    """Give each unlabelled node a class and a calibrated confidence, or a value and its interval; or score links."""
    from gpu_embed.readers.labels import read_labels
    from gpu_embed.readers.pairs import read_pairs
    from gpu_embed.vectors.text import table_format

    spare_inputs(output, labels, new, pairs, *input_files(features, reading), run=run)
    if output:
        table_format(output)
    of_new = bool(new or reading.get("table"))
    if features and not of_new:
        raise ge.InputError("--features belongs to the new nodes. Give them with --new.")
    if not of_new:
        dated = {name: reading.get(name) for name in ("time", "horizon", "as_of", "forecast")}
        refuse("is for new rows: give them with --new or --table, or train another run", **dated)
    model = ge.load(run, **placement)
    if pairs:
        if not isinstance(model, ge.LinkPredictor):
            raise ge.InputError(
                f"{run} holds no link predictor, which --pairs needs. Train one with `gpu-embed links`."
            )
        refuse("does not go with --pairs", labels=labels, new=new, probabilities=probabilities, task=task)
        asked = read_pairs(pairs, model._result.graph, GraphOptions(**reading))
        deliver(model.predict(pairs=asked, explain=explain), output, as_json, floats=".4g")
        return
    nodes = new_rows(model, new, features, reading) if of_new else None
    # With --new, the reading flags describe its file, and only some of them hold for the labels too.
    label_reading = GraphOptions(**reading).for_other_files().as_dict() if of_new else reading
    given = labels and read_labels(labels, **label_reading)
    model.summary.pop("predictor", None)  # it is told below only if this call uses it
    frame = model.predict(given, nodes=nodes, probabilities=probabilities, task=task, explain=explain)
    if summary := model.summary.get("predictor"):
        seen = model._result.seen
        planned = bool(seen.among(given.ids).any() if given else seen.ids)
        notice(_told(summary, planned and "holdout" not in model.summary))
    deliver(frame, output, as_json)


def _told(summary: dict[str, Any], planned: bool) -> str:
    """`planned` says that the plan was chosen by the same labels, and that the run has no fairer score."""
    from gpu_embed.answers.request import score_text

    chosen = "; ".join(f"{share:.0%} {name}" for name, share in summary["chosen"].items())
    held_out = f"{summary['held_out']:,} held-out {'validation ' * summary['on_validation']}labels"
    (metric, _), *others = summary["scores"].items()
    scores = f"Its {metric} on {held_out} is {score_text(summary)}" + "".join(
        f", its {name} {each:.3f}" for name, each in others
    )
    if planned and summary["held_out" if summary["on_validation"] else "labels"] < _FEW:
        scores += ". The plan was chosen by those few too, so expect less; training with --holdout gives a fair score"
    because = f" What moves its answers: {ranking_text(summary['because'])}." if summary["because"] else ""
    return f"Predictor: {chosen}. {scores}.{because}"
