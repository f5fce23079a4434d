"""The arguments of the commands that use a saved run, and the printing of their tables."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpu_embed.cli.app import print_json
from gpu_embed.data.inputs import refuse_overwriting
from gpu_embed.errors import InputError, notice
from gpu_embed.vectors.display import text_table

if TYPE_CHECKING:
    import pandas as pd

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.", show_default=False)]
TableFile = Annotated[Path | None, typer.Option("--output", "-o", help="Write a .csv, .tsv or .parquet file.")]
Format = Annotated[
    str | None,
    typer.Option(
        "--format", help="npz, parquet, tsv, csv, word2vec, word2vec-binary or faiss. Default: by the file's ending."
    ),
]
_SHOWN_BESIDE_A_FILE = 5


def spare_inputs(output: Path | None, *inputs: str | Path | None, run: Path) -> None:
    """Refuse to write over one of this command's `inputs`, or over a file that the run was made from."""
    from gpu_embed.runs.folder import RunFolder

    if not output or not (place := output.expanduser()).exists():
        return
    if any(each and Path(each).expanduser().exists() and place.samefile(Path(each).expanduser()) for each in inputs):
        raise InputError(f"{output} is an input of this command. Choose another name for the output.")
    (folder := RunFolder(run)).open()
    refuse_overwriting(output, folder.read_inputs(), f"the run {run}")


def id_list(given: list[str] | None, file: Path | None) -> list[str]:
    """The ids of the command line, then those of a file with one on each line. Trimmed, as the readers' ids are."""
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n") if file else []
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text with one id on each line.") from None
    return [*map(str.strip, given or []), *filter(None, map(str.strip, lines))]


def deliver(frame: "pd.DataFrame", output: Path | None, as_json: bool, floats: str = ".3f") -> None:
    """Print a table. When it goes to a file, print only its start."""
    if output:
        from gpu_embed.vectors.text import write_table

        write_table(frame, output)
        notice(f"Wrote {len(frame):,} rows to {output}.")
    if as_json:
        print_json(json.loads(frame.to_json(orient="records", double_precision=7)))
    else:
        print(text_table(frame.head(_SHOWN_BESIDE_A_FILE) if output else frame, floats=floats))


def ranking_text(shares: dict[str, float]) -> str:
    """The few columns or paths that moved a predictor's answers most."""
    return ", ".join(f"{name} {share:.0%}" for name, share in list(shares.items())[:5] if share >= 0.02)
