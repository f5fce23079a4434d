"""The arguments of the commands that use a saved run, and the printing of their tables."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpu_embed.cli.app import print_json
from gpu_embed.errors import InputError, notice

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


def spare_inputs(output: Path | None, *inputs: str | Path | None) -> None:
    for each in inputs:
        if output and each and output.exists() and Path(each).exists() and output.samefile(each):
            raise InputError(f"{output} is an input of this command. Choose another name for the output.")


def id_list(given: list[str] | None, file: Path | None) -> list[str]:
    """The ids of the command line, then those of a file with one on each line. Trimmed, as the readers' ids are."""
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n") if file else []
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text with one id on each line.") from None
    return [*map(str.strip, given or []), *filter(None, map(str.strip, lines))]


def deliver(frame: "pd.DataFrame", output: Path | None, as_json: bool) -> None:
    """Print a table. When it goes to a file, print only its start."""
    if output:
        from gpu_embed.vectors.text import write_table

        write_table(frame, output)
        notice(f"Wrote {len(frame):,} rows to {output}.")
    if as_json:
        print_json(json.loads(frame.to_json(orient="records", double_precision=7)))
    else:
        _print_table(frame.head(_SHOWN_BESIDE_A_FILE) if output else frame)


def _print_table(frame: "pd.DataFrame") -> None:
    columns = []
    for name, values in frame.items():
        numeric = values.dtype.kind in "fi"
        texts = [name, *(_cell(value) for value in (values if numeric else values.fillna("")))]
        width = max(map(len, texts))
        columns.append([text.rjust(width) if numeric else text.ljust(width) for text in texts])
    for row in zip(*columns, strict=True):
        print("  ".join(row).rstrip())


def _cell(value: object) -> str:
    """One line, without control characters that a terminal would act on."""
    text = f"{value:.3f}" if isinstance(value, float) else str(value)
    return "".join(repr(sign)[1:-1] if sign < " " or "\x7f" <= sign < "\xa0" else sign for sign in text)
