"""The arguments and flags of every command that reads data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpu_embed.errors import InputError

if TYPE_CHECKING:
    from gpu_embed.data.graphs import Graph

Data = Annotated[str, typer.Argument(metavar="DATA", help="A file, or the name of a dataset.", show_default=False)]
LabelsFile = Annotated[Path | None, typer.Option("--labels", help="A file of nodes and their classes.")]
FeaturesFile = Annotated[Path | None, typer.Option("--features", help="A file of the nodes' features.")]
GraphData = Annotated[
    str | None, typer.Argument(metavar="EDGES", help="A file, or the name of a dataset. With --table, leave it out.")
]
TypedFeatures = Annotated[
    list[str] | None, typer.Option("--features", metavar="[TYPE=]FILE", help="A node type's features. Repeatable.")
]
ValidationFile = Annotated[Path | None, typer.Option("--validation", help="Labels of other nodes, to choose by.")]


def load_graph(
    data: str | Path | None,
    reading: dict[str, Any],
    features: list[str] | None = None,
    labels: Path | None = None,
    validation: Path | None = None,
    target: str | None = None,
) -> "Graph":
    """The graph with its target settled, and with its `labels` and `validation`. `reading` holds GraphOptions."""
    from gpu_embed.readers.graph import read_graph

    files = feature_files(features)
    return read_graph(data, files or None, labels=labels, validation=validation, target=target, **reading).with_target()


def new_rows(model: Any, data: str | None, features: list[str] | None, reading: dict[str, Any]) -> Any:
    """The vectors of new nodes, for a run of any kind. `reading` holds GraphOptions."""
    files = feature_files(features)
    if data is None and not files and not reading.get("table"):
        raise InputError("Give the new rows: a file, or for related tables --table NAME=FILE.")
    return model.transform(data, files if set(files) - {None} else files.get(None), **reading)


def input_files(features: list[str] | None, reading: dict[str, Any]) -> list[str]:
    """The files that --features, --table and --edges name."""
    texts = [text.split("=", 1)[-1] for text in (*reading.get("table", ()), *reading.get("edges", ()))]
    return [*feature_files(features).values(), *(text.rsplit(":", cuts)[0] for text in texts for cuts in range(3))]


def feature_files(texts: list[str] | None) -> dict[str | None, str]:
    """The files of [TYPE=]FILE by their type, which is None where none is given."""
    files: dict[str | None, str] = {}
    for text in texts or []:
        kind, path = (None, text) if "=" not in text or Path(text).is_file() else text.split("=", 1)
        if kind in files:
            raise InputError(f"--features is given twice for {kind or 'one type'}. Write each as TYPE=FILE.")
        files[kind] = path
    return files
