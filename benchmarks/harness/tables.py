"""Markdown tables and a plot, generated from the results CSV."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

# The heading, the CSV column that must have a value, and the cell's text.
_COLUMNS: tuple[tuple[str, str, Callable[[Any], str]], ...] = (
    ("case", "case", lambda row: row.case),
    ("contender", "contender", lambda row: row.contender),
    ("seconds", "seconds", lambda row: rounded(row.seconds)),
    ("spread", "spread", lambda row: f"{row.spread:.0%}"),
    ("first run adds", "compile_seconds", lambda row: f"{row.compile_seconds:.1f} s"),
    ("a second", "rate", lambda row: f"{engineering(row.rate)} {row.unit}"),
    ("speed", "speedup", lambda row: f"{rounded(row.speedup)} × {row.against}"),
    ("peak MB", "peak_mb", lambda row: f"{row.peak_mb:,.0f}"),
    ("quality", "quality", lambda row: f"{rounded(row.quality)} {row.measure}"),
    ("check", "passed", lambda row: "passed" if row.passed else "FAILED"),
    ("note", "note", lambda row: row.note),
)
# What a section's speeds rest on, shown wherever they are.
_CONDITIONS = {
    "line_speed": "Shared noise gives eight samples the same negatives. gensim's are like own noise.",
    "line_peers": "Shared noise gives eight samples the same negatives. gensim's are like own noise.",
    "planner_parts": "Our samples share their negatives in eights, and gensim's do not.",
    "star_speed": "A whole run is the row `default`. A row with `steps` is cut short.",
    "search_peers": "The lead depends on the processor's vector instructions.",
}


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def engineering(value: float) -> str:
    thousands = min(max(int(f"{value:.2e}".split("e")[1]) // 3, 0), 4)
    return f"{value / 1000**thousands:.3g}{' kMGT'[thousands]}".strip()


def markdown(results: pd.DataFrame) -> str:
    """One table for each section and size, with the columns that it uses."""
    lines = []
    results = results.astype({"unit": object, "measure": object}).fillna({"unit": "", "measure": ""})
    for (section, size), table in results.groupby(["section", "size"], sort=False):
        columns = [column for column in _COLUMNS if table[column[1]].notna().any()]
        cells = [[heading for heading, *_ in columns], ["---"] * len(columns)]
        for row in table.itertuples():
            cells.append([str(text(row)) if pd.notna(getattr(row, name)) else "" for _, name, text in columns])
        lines += [f"## {section} ({size})", "", *(f"| {' | '.join(each)} |" for each in cells), ""]
        lines += [_CONDITIONS[section], ""] if section in _CONDITIONS else []
        lines += [f"On {'; '.join(table['device'].unique())}. With {table['versions'].iloc[0]}.", ""]
    return "\n".join(lines)


def plot(results: pd.DataFrame, path: Path) -> None:
    """Every speed that was measured against a peer, on one logarithmic axis."""
    from matplotlib.figure import Figure  # here, so that the GPU check runs without it

    from gpu_embed.report.style import COLOURS

    raced = results[results["speedup"].notna() & (results["contender"] != results["against"])]
    if raced.empty:
        return
    figure = Figure(figsize=(11, 1 + 0.25 * len(raced)), layout="constrained")
    axes = figure.subplots()
    names = [f"{row.case}: {row.contender} against {row.against}" for row in raced.itertuples()]
    colours = [COLOURS[code % len(COLOURS)] for code in pd.factorize(raced["section"])[0]]
    bars = axes.barh(range(len(raced)), raced["speedup"] - 1, left=1, color=colours, tick_label=names)
    axes.bar_label(bars, [f"{rounded(value)} ×" for value in raced["speedup"]], padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="times the peer's speed", ylim=(len(raced) - 0.5, -0.5))
    axes.set_xlim(min(raced["speedup"].min(), 1) / 2.5, max(raced["speedup"].max(), 1) * 2.5)  # room for the labels
    axes.tick_params(axis="y", labelsize=8)
    figure.savefig(path, dpi=120)
