"""How `predict` does on a trial's test labels: by class, as a confusion matrix, and against its own confidence."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpu_embed.data.labels import Labels
from gpu_embed.report.scoring import Trial
from gpu_embed.report.style import COLOURS, GREY, PALE, SMALL, dress, new_plot
from gpu_embed.tasks.numbers import NUMBERS

_LISTED, _CONFUSED = 30, 12  # the most classes in the table, and in the matrix
_BINS, _DOTS = 10, 1500


class Confusion(NamedTuple):
    classes: list[str]  # the largest; a further row and column, if there are any, hold the others
    counts: np.ndarray  # (true, predicted)


@dataclass(frozen=True, eq=False)
class ClassAnswers:
    truth: pd.DataFrame  # id and label: a row for each class of a node
    given: pd.DataFrame  # the same for the answers, with their confidence and whether they are right

    @classmethod
    def of(cls, test: Labels, answers: pd.DataFrame) -> Self:
        nodes, classes = test.pairs()
        truth = pd.DataFrame({"id": nodes.tolist(), "label": classes.tolist()})
        given = answers.dropna(subset="label")
        right = pd.MultiIndex.from_frame(given[["id", "label"]]).isin(pd.MultiIndex.from_frame(truth))
        return cls(truth, given.assign(right=right))

    @property
    def sizes(self) -> pd.Series:
        """The test nodes of each class, the largest first."""
        return self.truth["label"].value_counts().sort_index().sort_values(ascending=False, kind="stable")

    def by_class(self) -> list[dict[str, Any]]:
        """In percent. A class that is never the answer has no precision."""
        sizes, groups = self.sizes[:_LISTED], self.given.groupby("label")["right"]
        hits, said = (each.reindex(sizes.index, fill_value=0) for each in (groups.sum(), groups.size()))
        return [
            {
                "name": name,
                "nodes": size,
                "precision": 100 * hit / count if count else None,
                "recall": 100 * hit / size,
                "f1": 200 * hit / (size + count),
            }
            for name, size, hit, count in zip(sizes.index, sizes, hits, said, strict=True)
        ]

    def confusion(self) -> Confusion | None:
        """None where a node has several classes, since no wrong answer then stands for one right one."""
        if not (self.truth["id"].is_unique and self.given["id"].is_unique):
            return None
        pairs, classes = self.truth.merge(self.given, on="id"), self.sizes.index[:_CONFUSED]
        true, said = (classes.get_indexer(pairs[column]) for column in ("label_x", "label_y"))  # -1 for the others
        counts = np.zeros((len(classes) + bool((true < 0).any() or (said < 0).any()),) * 2, int)
        np.add.at(counts, (true, said), 1)
        return Confusion(classes.tolist(), counts)

    def calibration(self) -> pd.DataFrame:
        """For each tenth of the confidence: the number of answers, their mean confidence, and the share right."""
        bins = np.minimum(self.given["confidence"] * _BINS // 1, _BINS - 1).rename("bin")
        groups = self.given.groupby(bins)
        return groups.agg(answers=("right", "size"), confidence=("confidence", "mean"), right=("right", "mean"))

    def plot(self) -> Figure:
        bins, plot = self.calibration(), new_plot(3.2)
        gap = np.average((bins["confidence"] - bins["right"]).abs(), weights=bins["answers"])
        curve, counts = plot.subplots(1, 2)
        curve.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
        curve.plot(bins["confidence"], bins["right"], color=COLOURS[0], linewidth=1)
        sizes = 12 + 110 * bins["answers"] / bins["answers"].max()
        curve.scatter(bins["confidence"], bins["right"], s=sizes, color=COLOURS[0])
        dress(curve, "Confidence", "Share that is right", f"Off by {100 * gap:.1f} points on average", grid="both")
        bars = counts.bar((bins.index + 0.5) / _BINS, bins["answers"], width=0.9 / _BINS, color=PALE)
        counts.bar_label(bars, fmt="{:,.0f}", fontsize=SMALL - 1)
        dress(counts, "Confidence", title="Answers")
        counts.set(xlim=(0, 1), ymargin=0.1)
        return plot


@dataclass(frozen=True, eq=False)
class NumberAnswers:
    table: pd.DataFrame  # value, low, high and truth

    @classmethod
    def of(cls, test: Labels, answers: pd.DataFrame) -> Self:
        return cls(answers.assign(truth=test.numbers()[test.ids.rows(answers["id"])]).dropna(subset="value"))

    @property
    def covered(self) -> float:
        """The share of the labels that lie within their interval."""
        return float(self.table["truth"].between(self.table["low"], self.table["high"]).mean())

    def plot(self) -> Figure:
        shown, plot = self.table.sample(min(_DOTS, len(self.table)), random_state=0), new_plot(4.0)
        axes, inside = plot.subplots(), shown["truth"].between(shown["low"], shown["high"])
        for part, colour, name in (shown[inside], COLOURS[0], "within"), (shown[~inside], COLOURS[1], "outside"):
            axes.scatter(part["value"], part["truth"], s=10, color=colour, linewidths=0, label=f"{name} its interval")
        axes.axline((shown["value"].mean(),) * 2, slope=1, color=GREY, linestyle="--", linewidth=1)
        axes.legend(fontsize=SMALL, loc="upper left", edgecolor="none")
        dress(axes, "Predicted", "True", f"The 80% intervals hold {self.covered:.0%} of the labels", grid="both")
        return plot


def answers_on(trial: Trial, answers: pd.DataFrame) -> ClassAnswers | NumberAnswers:
    return (NumberAnswers if trial.scoring is NUMBERS else ClassAnswers).of(trial.test, answers)
