"""Measure every speed figure of the manual, and write it there: `python -m benchmarks.figures [--only SECTION]`.

Each section of `benchmarks.throughput` that a figure needs runs in a process of its own, and replaces its rows in
results/throughput.csv. The tables between `<!-- NAME -->` and `<!-- end -->` are then made from that file.
"""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.harness.tables import engineering, rounded

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results" / "throughput.csv"
PAGES = ROOT / "README.md", ROOT / "docs" / "benchmarks.md"
NOT_MEASURED = "not measured"


class Figure(NamedTuple):
    """A line of a table. Where several rows of the results match, it shows their range."""

    job: str
    section: str
    case: str  # this and the next two are patterns
    contender: str
    against: str = ""
    peer: str = ""  # in the manual's words; a figure without one goes in the table of scale
    headline: bool = False  # also in the README

    def rows(self, results: pd.DataFrame) -> pd.DataFrame:
        rows = results[(results["section"] == self.section) & (results["size"] == SIZES[self.section])]
        for column in ("case", "contender", "against"):
            rows = rows[rows[column].fillna("").astype(str).str.contains(getattr(self, column))]
        return rows


# The sizes are chosen so that two cores finish them all in about a quarter of an hour.
SIZES = {
    "star_speed": "quick",
    "graph_peers": "quick",
    "line_peers": "full",
    "search_peers": "full",
    "graph_scale": "full",
    "reading_growth": "full",
}
FIGURES = (
    Figure("`star` on four networks", "star_speed", "", "^default$", "cleora", "Cleora", True),
    Figure("The same, on the two smallest", "star_speed", "", "^default$", "deepwalk", "gensim's DeepWalk"),
    Figure("`star`, stopped at Cleora's score", "star_speed", "", "steps=", "cleora", "Cleora"),
    Figure("`graph` and `predict` on cora", "graph_peers", "cora", "ours", "", "PyG's tuned GCN", True),
    Figure("The same on chameleon", "graph_peers", "chameleon", "ours", "", "PyG's tuned GCN"),
    Figure("LINE, each sample with its own negatives", "line_peers", "", "numba.*own noise", "", "gensim", True),
    Figure("LINE, eight sharing them: our default", "line_peers", "", "numba.*shared noise", "", "gensim"),
    Figure("1,000 searches of 1M one-bit codes", "search_peers", "one bit.*000 q", "ours", "", "faiss", True),
    Figure("One such search", "search_peers", "one bit.* 1 q", "ours", "", "faiss"),
    Figure("`graph` on 100,000 nodes and 1M edges", "graph_scale", "^100,000 ", "graph"),
    Figure("`graph` on 1M nodes and 10M edges", "graph_scale", "^1,000,000 ", "graph"),
    Figure("Reading 10M edges, in CPU time", "reading_growth", "read 10,000,000", "read_star"),
)


def _span(values: pd.Series, text: Callable[[float], str] = rounded, unit: str = "") -> str:
    ends = dict.fromkeys(text(end) for end in (values.min(), values.max()) if pd.notna(end))
    return f"{' to '.join(ends)} {unit}".strip() if ends else ""


def _pace(rows: pd.DataFrame) -> str:
    if rows.empty:
        return NOT_MEASURED
    if rows["rate"].notna().all():
        return _span(rows["rate"], engineering, f"{rows['unit'].iloc[0]}/s")
    return _span(rows["seconds"], unit="s")


def _quality(rows: pd.DataFrame, results: pd.DataFrame) -> str:
    """The mean of ours, against that of the peer's rows of the same cases."""
    if (rows := rows.dropna(subset="quality")).empty:
        return ""
    keys = ["section", "size", "case", "contender"]
    peers = rows.assign(contender=rows["against"].astype(str))[keys].merge(results, on=keys).dropna(subset="quality")
    scores = " against ".join(rounded(each["quality"].mean()) for each in (rows, peers) if len(each))
    return f"{rows['measure'].iloc[0]} {scores}"


def _table(heading: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heading, ["---"] * len(heading), *lines))


def tables(results: pd.DataFrame) -> dict[str, str]:
    """The manual's generated passages, by name."""
    headlines, races, scale = [], [], []
    for figure in FIGURES:
        rows = figure.rows(results)
        pace, quality = _pace(rows), _quality(rows, results)
        times = _span(rows["speedup"], lambda ratio: f"{float(f'{ratio:.2g}'):,g}") or NOT_MEASURED
        if figure.peer:
            races.append([figure.job, pace, figure.peer, times, quality])
        else:
            scale.append([figure.job, pace, _span(rows["peak_mb"] / 1000, "{:.1f}".format, "GB"), quality])
        if figure.headline:
            headlines.append([figure.job, figure.peer, times])
    devices = dict.fromkeys(device for figure in FIGURES for device in figure.rows(results)["device"])
    return {
        "headlines": _table(["speed of", "peer", "times as fast"], headlines),
        "races": _table(["job", "our pace", "peer", "times as fast", "quality"], races),
        "scale": _table(["job", "our pace", "peak memory", "quality"], scale),
        "hardware": f"Measured on {'; '.join(devices)}.",
    }


def filled(page: str, results: pd.DataFrame) -> str:
    made = tables(results)
    return re.sub(r"(?s)(<!-- (\w+) -->\n).*?(<!-- end -->)", lambda old: f"{old[1]}{made[old[2]]}\n{old[3]}", page)


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status is 1 if a section failed, or if a figure has no result."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SIZES, nargs="*", help="measure these; with none, only write the tables")
    asked, faults = parser.parse_args(arguments).only, []
    for section in SIZES if asked is None else asked:
        started, flags = time.perf_counter(), ["--size", SIZES[section], "--only", section, "-o", str(RESULTS)]
        if subprocess.run([sys.executable, "-m", "benchmarks.throughput", *flags], cwd=ROOT).returncode:
            faults.append(f"{section} failed, so its figures are the old ones.")
        print(f"{section} took {time.perf_counter() - started:.0f} s.", flush=True)
    results = pd.read_csv(RESULTS)
    for page in PAGES:
        page.write_text(filled(page.read_text(encoding="utf-8"), results), encoding="utf-8")
    faults += [f"{each.section} has no result for: {each.job}" for each in FIGURES if each.rows(results).empty]
    print("\n".join(faults) or "The manual's figures are up to date.")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
