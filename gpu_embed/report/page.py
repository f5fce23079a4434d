"""One self-contained HTML page about a run."""

import base64
import io
import os
from collections.abc import Callable, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from gpu_embed.data.clock import Clock
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError
from gpu_embed.evaluation.scoreboard import scoreboard, tested
from gpu_embed.host import size_text
from gpu_embed.report.answers import ClassAnswers, answers_on
from gpu_embed.report.curriculum import plot_curriculum
from gpu_embed.report.edge_types import plot_edge_types
from gpu_embed.report.lqanr import plot_lqanr
from gpu_embed.report.nodes import plot_map
from gpu_embed.report.paths import plot_paths
from gpu_embed.report.periods import by_period
from gpu_embed.report.plan import explain
from gpu_embed.report.runs import PLANNED, TYPED, fitted, graph_of, silently, task_of, vectors_and_labels
from gpu_embed.report.scoring import plan_trial
from gpu_embed.report.search import plot_search
from gpu_embed.report.sizes import plot_sizes
from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.vectors.files import replacing

_KINDS = {
    "curriculum": "Star network vectors",
    "meta-paths": "Graph vectors",
    "compressed": "Compressed vectors",
    "links": "Link predictor",
    "recommender": "Recommender",
    "lqanr": "LQANR codes",
    "spectral": "Spectral codes",
}
_QUERIES, _NEIGHBOURS = 4, 5


class Picture(NamedTuple):
    svg: str = ""  # in base 64
    missing: str = ""  # why there is none
    spots: Sequence[tuple[float, float, str]] = ()  # names, in percent from the left and from the bottom


def write_report(run: Any, path: str | os.PathLike, labels: Any = None) -> Path:
    """Write a page about `run`, a model or its folder, to `path`, and return the path.

    It shows scores, plots, sample neighbours and settings. `labels` replace the run's own.

    >>> page = ge.write_report(model, "report.html")
    """
    model = fitted(run)
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is an HTML page, so its name must end in .html, unlike {path}.")
    vectors, known = vectors_and_labels(model, labels)
    known = known and known.join(vectors.ids)[1]
    source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    scoring, (found, draw_answers) = task_of(model, known), _tested(model, known, own=labels is None)
    plots = _plots(model, known) | ({"calibration": draw_answers} if draw_answers else {})
    with replacing(path) as scratch:
        page = template.render(
            kind=_KINDS.get(model.kind, model.kind),
            summary=model.summary,
            vectors=vectors,
            **found,
            scoring=scoring,
            numeric=scoring is NUMBERS,
            plan=explain(model),
            periods=by_period(model, None if labels is None else known),
            pictures={name: _picture(draw) for name, draw in plots.items()},
            neighbours=_neighbours(model, known),
            facts=_facts(model),
        )
        scratch.write_text(page, encoding="utf-8", errors="replace")
    return Path(path)


def _plots(model: Any, labels: Labels | None) -> dict[str, Callable[[], Figure]]:
    plots: dict[str, Callable[[], Figure]] = {"map": lambda: plot_map(model, labels)}
    if labels:
        plots["sizes"] = lambda: plot_sizes(model, labels)
    if model.kind == "lqanr":
        plots["lqanr"] = lambda: plot_lqanr(model)
    if model.kind == "links":
        plots["paths"] = lambda: plot_paths(model)
    if model.kind in PLANNED:
        plots["curriculum"] = lambda: plot_curriculum(model)
        plots["search"] = lambda: plot_search(model)
    if model.kind in TYPED:
        plots["types"] = lambda: plot_edge_types(model)
    return plots


def _picture(draw: Callable[[], Figure]) -> Picture:
    try:
        figure = draw()
    except InputError as error:
        return Picture(missing=str(error))
    svg = io.BytesIO()
    # Text stays text, so that the browser's fonts supply the scripts that matplotlib's lack.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "gpu_embed"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    percent = figure.axes[0].transData + figure.transFigure.inverted()
    spots = [(*100 * percent.transform((x, y)), name) for x, y, name in getattr(figure, "named_points", ())]
    return Picture(base64.b64encode(svg.getvalue()).decode(), spots=spots)


def _tested(model: Any, labels: Labels | None, own: bool) -> tuple[dict[str, Any], Callable[[], Figure] | None]:
    """What the page says of `predict`: its scores and its answers. Then the plot of its calibration."""
    held = model.summary.get("holdout") if own else None
    try:
        trial = plan_trial(model, model.embedding, labels)
        with silently():
            test = tested(model, trial.scoring, trial.train, trial.test)
    except InputError as error:
        scores = {"table": {}, "note": str(error), "seen": False}
        if not labels and (Clock.of(model._result.graph) or Clock()).forecast:
            note = f"The run was made again a horizon earlier, and tested on {held['labels']:,} rows." if held else ""
            scores |= {"table": held["scores"] if held else {}, "note": note}
        return {"scores": scores, "answers": {"missing": str(error)} if labels else None}, None
    if held:
        note = f"Each method was tested on {held['labels']:,} held-out labels that training never saw."
        scores = {"table": held["scores"], "note": note, "seen": False}
    else:
        table = scoreboard(model, trial.scoring, trial.train, trial.test, test)
        scores = {"table": table, "note": trial.told("Each method"), "seen": trial.seen}
    found = answers_on(trial, test.answers)
    facts = {"missing": "", "learnt": len(trial.train), "tested": len(trial.test), "seen": trial.seen}
    facts |= {name: test.summary[name] for name in ("because", "gives_away")}
    if isinstance(found, ClassAnswers):
        facts |= {"classes": len(found.sizes), "by_class": found.by_class(), "confusion": found.confusion()}
    return {"scores": scores, "answers": facts}, found.plot


def _neighbours(model: Any, labels: Labels | None) -> list[list[dict[str, Any]]]:
    """For each of a few random nodes, labelled ones first: its own row, then its neighbours'."""
    vectors = model.embedding
    rows = np.random.default_rng(0).permutation(np.flatnonzero(vectors.evidence))
    if labels:
        rows = rows[np.argsort(labels.ids.rows(vectors.ids[rows]) < 0, kind="stable")]
    tables = []
    for row in rows[:_QUERIES]:
        query = {"id": vectors.ids[row], "title": vectors.titles[row] if vectors.titles else None}
        found = model.similar(query["id"], _NEIGHBOURS, type="center").to_dict("records")
        tables.append([each | {"classes": _classes(labels, each["id"])} for each in (query, *found)])
    return tables


def _classes(labels: Labels | None, node: str) -> str:
    return ", ".join(labels.take(labels.ids.rows([node])).pairs()[1]) if labels and node in labels.ids else ""


def _facts(model: Any) -> dict[str, dict[str, Any]]:
    summary, vectors = model.summary, model.embedding
    data = {name: f"{value:,}" if isinstance(value, int) else value for name, value in summary["data"].items()}
    if graph := graph_of(model):
        data["node types"] = [f"{name} ({len(ids):,})" for name, ids in graph.nodes.items()]
        data["validation labels"] = f"{len(graph.validation):,}" if graph.validation else None
    phases = {f"– {name}": f"{seconds:.1f} s" for name, seconds in summary.get("phases", {}).items()}
    run = {
        "device": summary["ran_with"],
        "time": f"{summary['seconds']:.1f} s",
        **phases,
        "steps": summary.get("steps"),
    }
    # Options that were left open are shown as the run settled them.
    options = summary["options"] | {
        name: value for name, value in summary.get("settings", {}).items() if name in summary["options"]
    }
    return {
        "Data": data | (model.recipe or {}).get("options", {}),
        "Run": run | {"result": size_text(vectors.nbytes), "fingerprint": summary["fingerprint"]},
        "Options": options,
        "Versions": summary["versions"],
    }
