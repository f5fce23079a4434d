"""The look that the plots share."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442")
MARKERS = "os^Dv"
INK, GREY, PALE = "#222222", "#8A8A8A", "#D9D9D9"
SMALL = 8.5  # points
_WIDTH = 8.0  # inches


class Plot(Figure):
    """A figure that pyplot does not know of, and that a notebook shows all the same."""

    named_points: Sequence[tuple[float, float, str]] = ()  # in the first axes, for the report to name under the pointer

    def draw(self, renderer: Any) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=110)
        return picture.getvalue()


def new_plot(height: float) -> Plot:
    return Plot(figsize=(_WIDTH, height), layout="constrained", facecolor="white")


def dress(axes: Axes, x: str = "", y: str = "", title: str = "", grid: Any = "y") -> None:
    axes.set_xlabel(x, fontsize=SMALL + 1)
    axes.set_ylabel(y, fontsize=SMALL + 1)
    axes.set_title(title, loc="left", fontsize=SMALL + 2, fontweight="bold")
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(labelsize=SMALL, color=GREY)
    axes.set_axisbelow(True)
    if grid:
        axes.grid(axis=grid, color="#EEEEEE")


def legend(plot: Figure, entries: Sequence[tuple[Artist, str]], title: str | None = None, columns: int = 0) -> None:
    """Under the plot in `columns`, or else to its right."""
    handles, names = zip(*entries, strict=True)
    place: Any = "outside lower center" if columns else "outside right center"
    sizes: dict[str, Any] = {"fontsize": SMALL, "title_fontsize": SMALL + 1}
    plot.legend(handles, names, loc=place, ncols=columns or 1, title=title, frameon=False, alignment="left", **sizes)


def plain(text: object, longest: int = 26) -> str:
    """A user's text on one short line, which matplotlib does not read as mathematics."""
    line = str(text)
    line = line if len(line) <= longest else f"{line[: longest - 9]}…{line[-8:]}"
    return "".join(sign if sign.isprintable() else " " for sign in line).replace("$", r"\$")
