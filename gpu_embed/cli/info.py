"""gpu-embed info"""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from gpu_embed.cli.app import AsJson, app, print_json, with_options
from gpu_embed.cli.flags import flag
from gpu_embed.cli.inputs import LabelsFile, TypedFeatures, ValidationFile, feature_files
from gpu_embed.errors import notice
from gpu_embed.readers import catalogue
from gpu_embed.readers.options import GraphOptions
from gpu_embed.vectors.display import text_table

_NOT_FOR = {
    "links": ("labels", "validation"),
    "interactions": ("labels", "validation", "features", "target", "node_types", "directed", "edges"),
}


@app.command()
@with_options(reading=GraphOptions)
def info(
    data: Annotated[
        list[str] | None, typer.Argument(help="A file, a dataset, or related tables. Without any, list the datasets.")
    ] = None,
    features: TypedFeatures = None,
    labels: LabelsFile = None,
    validation: ValidationFile = None,
    target: Annotated[str | None, typer.Option(help="The node type or the table that would get vectors.")] = None,
    save_to: Annotated[Path | None, typer.Option(help="Copy a dataset's published files into this folder.")] = None,
    as_json: AsJson = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Show what a file or a dataset holds, and suggest keys, joins and roles for tables."""
    from gpu_embed.readers.suggest.describe import describe

    if save_to:
        for name in data or [""]:
            for path in catalogue.save_files(name, save_to):
                notice(f"Saved {path}.")
    if data or reading.get("table"):
        facts, arguments = describe(data or [], feature_files(features), labels, validation, target, **reading)
        given = reading | {"features": features, "labels": labels, "validation": validation}
        aimed = given | {"target": target}
        for job in facts.pop("jobs", ()):
            if not any(aimed.get(name) for name in _NOT_FOR.get(job, ())):
                facts[f"{job}_command"] = _command([job, facts["name"]], [], aimed)
        if arguments is not None:
            start = ["star", facts["name"]] if facts["kind"] == "table" else ["graph"]
            if facts["kind"] == "tables" and "table" not in dict(arguments):  # a database, which declares them
                start.append(facts["name"])
            facts["command"] = _command(start, arguments, given) if arguments else None
    else:
        named = catalogue.DATASETS.items()
        facts = {"datasets": [{"name": name, "kind": each.kind, "about": each.about} for name, each in named]}
    if as_json:
        print_json(facts)
        return
    for name, value in facts.items():
        if value and isinstance(value, list) and isinstance(value[0], dict):
            _print_rows(value)
        elif value not in (None, []):
            print(f"{name.replace('_', ' ')}: {', '.join(value) if isinstance(value, list) else _shown(value)}")


def _command(start: list[str], arguments: list[tuple[str, str]], given: dict[str, Any]) -> str:
    """With the suggested arguments, and the user's own, such as the encoding, that they do not replace."""
    words = [word for name, value in arguments for word in (flag(name), value)]
    for name, value in given.items():
        if value and name not in dict(arguments):
            for each in value if isinstance(value, list) else [value]:
                words += [flag(name)] if each is True else [flag(name), str(each)]
    return shlex.join(["gpu-embed", *start, *words, "-o", "run"])


def _shown(value: Any) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:g}" if isinstance(value, float) else value


def _print_rows(rows: list[dict[str, Any]]) -> None:
    print(text_table({name.replace("_", " "): [row[name] for row in rows] for name in rows[0]}, floats="g", ints=","))
