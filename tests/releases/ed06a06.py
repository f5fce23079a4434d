"""The jobs pinned from release ed06a06. Run with that release on the path, this file wrote their fixtures."""

# ruff: noqa: I001 (it imports the modules of the release, which are gone)
import inspect
import json
import shutil
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from unittest.mock import patch

import numpy as np
import typer

import gpu_embed as ge
from gpu_embed.cli.main import app

FOLDER = Path(__file__).parents[1] / "fixtures" / "release-ed06a06"
ROLES = {"id": "film", "label": "genre", "list": "cast", "text": "plot", "number": "year"}
PLANNED = {"dim": 8, "steps": 4, "simulations": 5, "patience": 4}
JOBS = {
    "star": ("Curriculum", PLANNED),
    "line": ("Curriculum", PLANNED | {"actions": "line", "step_samples": 5000, "semi_supervised": True}),
    "table": ("Curriculum", PLANNED | {"dim": 16, "semi_supervised": True}),
    "spectral": ("SpectralCodes", {"dim": 8}),
    "lqanr": ("LQANR", {"dim": 8, "iterations": 8}),
}
STATES = "finished", "stopped", "killed"  # the last two: by the time limit, and after a few checkpoints


def model(job, **more):
    name, options = JOBS[job]
    return getattr(ge, name)(device="cpu", **options | more)


def network(job):
    if job == "table":
        return ge.read_star(FOLDER.parent / "format-1" / "films.csv", **ROLES)
    if JOBS[job][0] == "Curriculum":
        return ge.read_star(FOLDER / "star.tsv", labels=FOLDER / "labels.tsv")
    return ge.read_attributed(FOLDER / "links.tsv", FOLDER / "features.tsv", labels=FOLDER / "labels.tsv")


def new_rows(job):
    return FOLDER.parent / "format-1" / "new.csv" if job == "table" else network(job).take(np.arange(3))


def arguments(function):
    """Each argument's name, kind and default."""
    named = [each for each in inspect.signature(function).parameters.values() if each.kind != each.VAR_KEYWORD]
    return [[each.name, each.kind.name, repr(each.default)] for each in named if each.name != "self"]


def flags():
    commands = typer.main.get_command(app).commands
    return {name: sorted(flag for each in command.params for flag in each.opts) for name, command in commands.items()}


def _write_inputs():
    import pandas as pd

    from gpu_embed.data.writers import write_labels, write_star

    shapes = {"author": (20, 120, 0.6), "citation": (60, 150, 0.6), "word": (20, 200, 0.3)}
    star, graph = ge.generate_star(60, classes=2, types=shapes), ge.generate_attributed(60, features=24, classes=2)
    write_star(star, FOLDER / "star.tsv")
    write_labels(star.labels.take(np.arange(40)), FOLDER / "labels.tsv")
    for name, matrix, ids, header in (
        ("links", graph.adjacency, graph.ids, "target"),
        ("features", graph.features, graph.feature_ids, "feature"),
    ):
        rows, columns = matrix.nonzero()
        frame = pd.DataFrame({"source" if name == "links" else "node": graph.ids[rows], header: ids[columns]})
        frame.to_csv(FOLDER / f"{name}.tsv", sep="\t", index=False)


def _write_runs():
    from gpu_embed.results.folder import RunFolder

    write, answers = RunFolder.write_checkpoint, {}

    def dying(folder, bundle):
        write(folder, bundle)
        saved = bundle.meta["model"]
        if len(saved["tree"]["root"]) >= 2 if "tree" in saved else sum(saved["done"].values()) >= 3:
            raise SystemExit

    for job in JOBS:
        finished = model(job).fit(network(job), run=FOLDER / f"{job}-finished")
        model(job, time_limit=0).fit(network(job), run=FOLDER / f"{job}-stopped")
        with suppress(SystemExit), patch.object(RunFolder, "write_checkpoint", dying):
            model(job, checkpoint_seconds=0).fit(network(job), run=FOLDER / f"{job}-killed")
        answers |= {
            f"{job}.vectors": finished.embedding.vectors,
            f"{job}.new": finished.transform(new_rows(job)).vectors,
        }
    ge.fit_with_holdout(model("star"), network("star"), run=FOLDER / "holdout")
    for source in ("holdout", "line-finished"):
        model("spectral").fit(FOLDER / source, run=FOLDER / f"codes-of-{source}")
    ge.compare(network("star"), methods="default", seeds=1, train_share=0.5, folder=FOLDER / "comparison", **PLANNED)
    np.savez_compressed(FOLDER / "answers.npz", **answers)
    for lock in FOLDER.glob("*/.gpu-embed.lock"):
        lock.unlink()


def _write_interface():
    from gpu_embed.data.options import ReadOptions
    from gpu_embed.evaluation.compare_options import CompareOptions
    from gpu_embed.evaluation.options import ClassOptions, LinkOptions

    def keywords(*kinds):
        return [[each.name, "KEYWORD_ONLY", repr(each.default)] for kind in kinds for each in fields(kind)]

    further = dict.fromkeys(["read_star", "read_attributed", "read_labels"], keywords(ReadOptions))
    further |= {"evaluate": keywords(ClassOptions), "evaluate_links": keywords(LinkOptions)}
    further |= {"compare": keywords(CompareOptions, ge.Curriculum.options_type)}
    names = {}
    for name in ge.__all__:
        public = getattr(ge, name)
        if inspect.isfunction(public):
            names[name] = arguments(public) + further.get(name, [])
        elif issubclass(public, Exception):
            names[name] = None
        else:
            names[name] = arguments(public) + (keywords(public.options_type) if hasattr(public, "kind") else [])
            for member in (each for each in dir(public) if not each.startswith("_") and each != "options_type"):
                found = getattr(public, member)
                names[f"{name}.{member}"] = arguments(found) if inspect.isroutine(found) else None
    lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in names.items()]
    (FOLDER / "names.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in flags().items()]
    (FOLDER / "flags.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    _write_inputs()
    _write_runs()
    _write_interface()
