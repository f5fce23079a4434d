"""gpu-embed info"""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpu_embed.cli.app import AsJson, app, print_json, with_options
from gpu_embed.cli.inputs import READING, FeaturesFile, LabelsFile
from gpu_embed.errors import notice
from gpu_embed.readers import datasets
from gpu_embed.vectors.display import text_table


@app.command()
@with_options(reading=READING)
def info(
    data: Annotated[str | None, typer.Argument(help="A file or a dataset. Without it, list the datasets.")] = None,
    features: FeaturesFile = None,
    labels: LabelsFile = None,
    save_to: Annotated[Path | None, typer.Option(help="Copy a dataset's published files into this folder.")] = None,
    as_json: AsJson = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Show what a file or a dataset holds, and suggest roles for a table's columns."""
    from gpu_embed.readers.describe import describe

    if save_to:
        for path in datasets.save_files(data or "", save_to):
            notice(f"Saved {path}.")
    if data is None:
        named = datasets.DATASETS.items()
        facts: dict[str, Any] = {
            "datasets": [{"name": name, "kind": each.kind, "about": each.about} for name, each in named]
        }
    else:
        facts = describe(data, features, labels, **reading)
    if as_json:
        print_json(facts)
        return
    for name, value in facts.items():
        if value and isinstance(value, list) and isinstance(value[0], dict):
            _print_rows(value)
        elif value not in (None, []):
            print(f"{name.replace('_', ' ')}: {', '.join(value) if isinstance(value, list) else _shown(value)}")


def _shown(value: Any) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:g}" if isinstance(value, float) else value


def _print_rows(rows: list[dict[str, Any]]) -> None:
    print(text_table({name.replace("_", " "): [row[name] for row in rows] for name in rows[0]}, floats="g", ints=","))
