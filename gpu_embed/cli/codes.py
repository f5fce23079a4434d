"""`gpu-embed codes`."""

from dataclasses import fields
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import gpu_embed
from gpu_embed.cli.app import AsJson, Overwrite, app, print_json, with_options
from gpu_embed.cli.flags import flag
from gpu_embed.cli.inputs import READING, FeaturesFile, LabelsFile, load_attributed
from gpu_embed.codes.options import LQANROptions, SpectralOptions
from gpu_embed.errors import InputError

if TYPE_CHECKING:
    from gpu_embed.models import LQANR, SpectralCodes


class Method(StrEnum):
    spectral = "spectral"
    lqanr = "lqanr"


def code_model(method: Method, options: dict[str, Any]) -> "LQANR | SpectralCodes":
    kind = gpu_embed.LQANR if method == Method.lqanr else gpu_embed.SpectralCodes
    if foreign := sorted(options.keys() - {each.name for each in fields(kind.options_type)}):
        raise InputError(f"{flag(foreign[0])} is not an option of --method {method}.")
    return kind(**options)


@app.command()
@with_options(options=(SpectralOptions, LQANROptions), reading=READING)
def codes(
    data: Annotated[str, typer.Argument(metavar="DATA", help="A file, a dataset's name, or a star run's folder.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The run folder to write or continue.")],
    options: dict[str, Any],
    reading: dict[str, Any],
    features: FeaturesFile = None,
    labels: LabelsFile = None,
    method: Annotated[Method, typer.Option(help="The algorithm.")] = Method.spectral,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Learn low-bit codes for a network with features, or for a star run's vectors."""
    from gpu_embed.vectors.files import is_run

    model = code_model(method, options)
    if not is_run(data):
        model.fit(*load_attributed(data, features, reading, labels), run=output, overwrite=overwrite)
    elif features or reading:
        raise InputError(f"{data} is a run, so {flag(next(iter(reading), 'features'))} has nothing to read.")
    elif output.exists() and output.samefile(data):
        raise InputError(f"The codes need a folder of their own: -o would replace the vectors in {data}.")
    else:
        model.fit(data, labels, run=output, overwrite=overwrite)
    if as_json:
        print_json(model.summary)
    else:
        print(f"Saved {model.embedding!r} in {output}.")
