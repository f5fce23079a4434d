"""The arguments and flags of every command that reads data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpu_embed.readers.options import ReadOptions

if TYPE_CHECKING:
    from gpu_embed.data.labels import Labels
    from gpu_embed.data.networks import AttributedNetwork, StarNetwork

READING = ReadOptions

Data = Annotated[str, typer.Argument(metavar="DATA", help="A file, or the name of a dataset.", show_default=False)]
LabelsFile = Annotated[Path | None, typer.Option("--labels", help="A file of nodes and their classes.")]
FeaturesFile = Annotated[Path | None, typer.Option("--features", help="A file of the nodes' features.")]


def load_star(
    data: str | Path, reading: dict[str, Any], labels: Path | None = None
) -> tuple["StarNetwork", "Labels | None"]:
    """The network and its labels: those of the file `labels`, or else those that come with the data."""
    from gpu_embed.readers.star import read_star

    network = read_star(data, labels=labels, **reading)
    return network, network.labels


def load_attributed(
    data: str | Path, features: Path | None, reading: dict[str, Any], labels: Path | None = None
) -> tuple["AttributedNetwork", "Labels | None"]:
    from gpu_embed.readers.attributed import read_attributed

    network = read_attributed(data, features, labels=labels, **reading)
    return network, network.labels
