"""A comparison's result: means, spreads and paired differences, as a table in four formats."""

import csv
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from gpu_embed.errors import InputError
from gpu_embed.vectors.display import printable, text_table

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_LATEX |= {sign: "\\" + sign for sign in "&%$#_{}"}

Cells = Sequence[Sequence[str]]  # the first row is the header


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`runs` has a row for each method and seed, and `table` one for each method. F1 is in percent."""

    runs: pd.DataFrame
    against: str  # the method that differences are taken from, seed by seed

    @cached_property
    def table(self) -> pd.DataFrame:
        """Means and sample standard deviations over the seeds, and the median time."""
        reference = self.runs[self.runs["method"] == self.against].set_index("seed")["micro_f1"]
        difference = self.runs["micro_f1"] - self.runs["seed"].map(reference)
        runs = self.runs.assign(difference=difference, wins=difference > 0)
        return runs.groupby("method", sort=False, as_index=False).agg(
            seeds=("seed", "size"),
            macro_f1=("macro_f1", "mean"),
            macro_std=("macro_f1", "std"),
            micro_f1=("micro_f1", "mean"),
            micro_std=("micro_f1", "std"),
            difference=("difference", "mean"),
            difference_std=("difference", "std"),
            wins=("wins", "sum"),
            seconds=("seconds", "median"),
            samples=("samples", "mean"),
        )

    def render(self, format: str = "terminal") -> str:
        """The table as "terminal", "csv", "markdown" or "latex" text."""
        if format == "csv":
            return self.table.round(4).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").rstrip()
        writers = {"terminal": _terminal, "markdown": markdown, "latex": _latex}
        if format not in writers:
            raise InputError(f"The format must be one of csv, {', '.join(writers)}, not {format!r}.")
        return writers[format]([[printable(cell) for cell in row] for row in self._cells()])

    def __repr__(self) -> str:
        return self.render()

    def _repr_markdown_(self) -> str:
        return self.render("markdown")

    def _cells(self) -> Cells:
        cells = [["method", "Macro-F1", "Micro-F1", f"against {self.against}", "wins", "seconds", "samples"]]
        for row in self.table.itertuples():
            scores = [with_spread(row.macro_f1, row.macro_std), with_spread(row.micro_f1, row.micro_std)]
            paired = [with_spread(row.difference, row.difference_std, "+"), f"{row.wins}/{row.seeds}"]
            cost = [f"{row.seconds:.1f}" if row.seconds >= 0.05 else "", f"{row.samples:,.0f}" if row.samples else ""]
            cells.append([row.method, *scores, *(["", ""] if row.method == self.against else paired), *cost])
        return cells


def with_spread(mean: float, spread: float, sign: str = "") -> str:
    """One seed has no spread, and none has no mean."""
    if math.isnan(mean):
        return ""
    return f"{mean:{sign}.2f}" + ("" if math.isnan(spread) else f" ± {spread:.2f}")


def markdown(cells: Cells) -> str:
    header, *body = ([re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", cell) for cell in row] for row in cells)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---", *["---:"] * len(header[1:])], *body])


def _terminal(cells: Cells) -> str:
    return text_table({name: column for name, *column in zip(*cells, strict=True)}, right=cells[0][1:])


def _latex(cells: Cells) -> str:
    header, *body = (" & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in cells)
    opening = r"\begin{tabular}{l" + "r" * len(cells[0][1:]) + "}"
    return "\n".join([opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"])
