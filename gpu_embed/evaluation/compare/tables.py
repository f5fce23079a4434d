"""A comparison's result: means, spreads and paired differences, as a table in four formats."""

import csv
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import pandas as pd

from gpu_embed.errors import InputError
from gpu_embed.tasks.classes import CLASSES
from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.tasks.task import Task
from gpu_embed.vectors.display import printable, text_table

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"²": "$^2$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_LATEX |= {sign: "\\" + sign for sign in "&%$#_{}"}

Cells = Sequence[Sequence[str]]  # the first row is the header


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`runs` has a row for each method and seed, and `table` one for each method. F1 is in percent; R² is not."""

    runs: pd.DataFrame
    against: str  # the method that differences are taken from, seed by seed

    @property
    def _scoring(self) -> Task:
        return NUMBERS if NUMBERS.main.column in self.runs else CLASSES

    @cached_property
    def table(self) -> pd.DataFrame:
        """Means and sample standard deviations over the seeds, and the median time."""
        main, scores = self._scoring.main.column, dict[str, tuple[str, str]]()
        for metric in self._scoring.metrics[::-1]:
            scores |= {metric.column: (metric.column, "mean"), metric.spread: (metric.column, "std")}
        reference = self.runs[self.runs["method"] == self.against].set_index("seed")[main]
        difference = self.runs[main] - self.runs["seed"].map(reference)
        runs = self.runs.assign(difference=difference, wins=difference > 0)
        return runs.groupby("method", sort=False, as_index=False).agg(
            seeds=("seed", "size"),
            **scores,
            difference=("difference", "mean"),
            difference_std=("difference", "std"),
            wins=("wins", "sum"),
            seconds=("seconds", "median"),
            samples=("samples", "mean"),
        )

    def render(self, format: str = "terminal") -> str:
        """The table as "terminal", "csv", "markdown" or "latex" text."""
        if format == "csv":
            decimals = dict.fromkeys(self.table.columns.difference([NUMBERS.second.column, NUMBERS.second.spread]), 4)
            text = self.table.round(decimals).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
            return text.rstrip()
        writers = {"terminal": _terminal, "markdown": markdown, "latex": _latex}
        if format not in writers:
            raise InputError(f"The format must be one of csv, {', '.join(writers)}, not {format!r}.")
        return writers[format]([[printable(cell) for cell in row] for row in self._cells()])

    def __repr__(self) -> str:
        return self.render()

    def _repr_markdown_(self) -> str:
        return self.render("markdown")

    def _cells(self) -> Cells:
        metrics = self._scoring.metrics[::-1]
        texts = [partial(each.text, finer=1, like=self.table[each.column].max()) for each in metrics]
        cells = [["method", *(each.title for each in metrics), f"against {self.against}", "wins", "seconds", "samples"]]
        for row in self.table.itertuples():
            scores = [
                with_spread(getattr(row, each.column), getattr(row, each.spread), text=text)
                for each, text in zip(metrics, texts, strict=True)
            ]
            paired = [with_spread(row.difference, row.difference_std, "+", texts[-1]), f"{row.wins}/{row.seeds}"]
            cost = [f"{row.seconds:.1f}" if row.seconds >= 0.05 else "", f"{row.samples:,.0f}" if row.samples else ""]
            cells.append([row.method, *scores, *(["", ""] if row.method == self.against else paired), *cost])
        return cells


def with_spread(mean: float, spread: float, sign: str = "", text: Callable[[float], str] = "{:z.2f}".format) -> str:
    """One seed has no spread, and none has no mean."""
    if math.isnan(mean):
        return ""
    shown = text(mean) if text(mean).startswith("-") else sign + text(mean)
    return shown + ("" if math.isnan(spread) else f" ± {text(spread)}")


def markdown(cells: Cells) -> str:
    header, *body = ([re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", cell) for cell in row] for row in cells)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---", *["---:"] * len(header[1:])], *body])


def _terminal(cells: Cells) -> str:
    return text_table({name: column for name, *column in zip(*cells, strict=True)}, right=cells[0][1:])


def _latex(cells: Cells) -> str:
    header, *body = (" & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in cells)
    opening = r"\begin{tabular}{l" + "r" * len(cells[0][1:]) + "}"
    return "\n".join([opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"])
