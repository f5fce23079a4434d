"""`gpu-embed codes`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import gpu_embed as ge
from gpu_embed.cli.app import AsJson, Overwrite, app, show, with_options
from gpu_embed.cli.flags import refuse, without
from gpu_embed.cli.inputs import FeaturesFile, LabelsFile
from gpu_embed.cli.outputs import id_list
from gpu_embed.codes.options import CompressOptions, LQANROptions, SpectralOptions
from gpu_embed.errors import InputError
from gpu_embed.readers.options import ReadOptions

if TYPE_CHECKING:
    from gpu_embed.models import LQANR, SpectralCodes


class Method(StrEnum):
    spectral = "spectral"
    lqanr = "lqanr"


def code_model(method: Method, options: dict[str, Any]) -> "LQANR | SpectralCodes":
    kind = ge.LQANR if method == Method.lqanr else ge.SpectralCodes
    refuse(f"is not an option of --method {method}", **without(options, *kind.options_type.defaults()))
    return kind(**options)


@app.command()
@with_options(options=(SpectralOptions, LQANROptions, CompressOptions), reading=ReadOptions)
def codes(
    data: Annotated[str, typer.Argument(metavar="DATA", help="A file, a dataset's name, or a star run's folder.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The run folder to write or continue.")],
    options: dict[str, Any],
    reading: dict[str, Any],
    features: FeaturesFile = None,
    labels: LabelsFile = None,
    ids: Annotated[Path | None, typer.Option(help="With --bytes: a file of the rows' ids, one a line.")] = None,
    method: Annotated[Method, typer.Option(help="The algorithm.")] = Method.spectral,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Learn low-bit codes for a network with features, or for a run's vectors. With --bytes, compress a matrix."""
    from gpu_embed.vectors.files import is_run

    if is_run(data) and output.exists() and output.samefile(data):
        raise InputError(f"The codes need a folder of their own: -o would replace the vectors in {data}.")
    if "bytes" in options:
        others = without(options, *CompressOptions.defaults().keys() - {"dim"}) | reading
        refuse("has no use with --bytes", **others, features=features, method=method != Method.spectral)
        _compress(data, ids, labels, options, output, overwrite, as_json)
        return
    refuse("goes with --bytes, which compresses a matrix", ids=ids, metric=options.get("metric"))
    model = code_model(method, options)
    if is_run(data):
        refuse(f"has nothing to read, since {data} is a run", **reading, features=features)
        model.fit(data, labels, run=output, overwrite=overwrite)
    else:
        model.fit(ge.read_attributed(data, features, labels=labels, **reading), run=output, overwrite=overwrite)
    show(as_json, model.summary, f"Saved {model.embedding!r} in {output}.")


def _compress(
    data: str, ids: Path | None, labels: Path | None, options: dict, output: Path, overwrite: bool, as_json: bool
) -> None:
    from gpu_embed.models.compression import Compression

    names = id_list(None, ids) if ids else None
    model = Compression(**options).fit(data, labels, ids=names, run=output, overwrite=overwrite)
    recall = f"Its recall at 10 is {model.embedding.recall:.3f}, with a sample of the rows as queries."
    show(as_json, model.summary, f"Saved {model.embedding!r} in {output}.\n{recall}")
