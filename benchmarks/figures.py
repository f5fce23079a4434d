"""Measure every speed figure of the manual, and write it there: `python -m benchmarks.figures [--only SECTION...]`.

Each section of `benchmarks.throughput` that a figure needs runs in a process of its own, and replaces its rows in
results/throughput.csv. The tables between `<!-- NAME -->` and `<!-- end -->` are then made from that file.
"""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.harness.tables import engineering, rounded

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results" / "throughput.csv"
PAGES = ROOT / "README.md", ROOT / "docs" / "benchmarks.md"
_KEYS = ["section", "size", "case"]


class Figure(NamedTuple):
    """A line of a table. Where several cases of its section match, it shows their range."""

    job: str
    case: str  # a pattern
    ours: str  # a pattern for the contender
    theirs: str = ""  # the same for the peer; a figure without one goes in the table of scale
    peer: str = ""  # in the manual's words
    headline: bool = False  # also in the README


class Section(NamedTuple):
    size: str
    figures: tuple[Figure, ...]


def _at(size: str, *figures: Figure) -> Section:
    return Section(size, figures)


# The sizes let two cores finish them all in about a quarter of an hour.
SECTIONS = {
    "star_speed": _at(
        "quick",
        Figure("`star` on four networks", "", "default", "cleora-bipartite", "Cleora", True),
        Figure("`star`, stopped at Cleora's score", "", "default steps=.*", "cleora-bipartite", "Cleora"),
    ),
    "graph_peers": _at(
        "quick",
        Figure("`graph` and `predict` on cora", "cora", "ours", "PyG", "PyG's tuned GCN, 500 epochs", True),
    ),
    "dated": _at(
        "quick",
        Figure("`graph --time` on three tasks", "", "graph --time", "LightGBM.*", "LightGBM on aggregates", True),
    ),
    "links": _at("quick", Figure("`links` on umls", "umls", "links", "ComplEx", "a plain ComplEx", True)),
    "recommend_speed": _at(
        "quick",
        Figure("`interactions` on lastfm", "^lastfm$", "ours", "als", "implicit's ALS, tuned in seven fits", True),
        Figure("`interactions` on 1M pairs", "generated pairs", "ours"),
        Figure("One user's list on lastfm, with reasons", "one user", "ours"),
    ),
    "line_peers": _at(
        "full",
        Figure("LINE, each sample with its own negatives", "", ".*own noise", "gensim", "gensim", True),
        Figure("LINE, eight sharing them (our default)", "", ".*shared noise", "gensim", "gensim"),
    ),
    "search_peers": _at(
        "full",
        Figure("Exact search of 1M one-bit codes, in batches", "one bit.*000 queries", "ours", "faiss", "faiss", True),
        Figure("The same, one query at a time", "one bit.* 1 queries", "ours", "faiss", "faiss"),
    ),
    "search_cells": _at(
        "quick",
        Figure("Compressed search of gowalla's vectors", "gowalla", "ours", "faiss", "faiss's IVF-PQ fast scan", True),
        Figure("The same of 200,000 generated rows", "generated", "ours", "faiss", "faiss's IVF-PQ fast scan"),
    ),
    "reading_growth": _at("full", Figure("Reading 10M edges, in CPU time", "read 10,000,000", "read_star")),
    "link_scale": _at("full", Figure("`links` on 1M nodes and 10M edges", "^1,000,000 ", "links")),
    "graph_scale": _at("full", Figure("`graph` on 1M nodes and 10M edges", "^1,000,000 ", "graph")),
    "dated_scale": _at("full", Figure("`graph --time` on 10M events", "^10,000,000 ", "graph --time")),
}


def measured(results: pd.DataFrame) -> Iterator[tuple[Figure, pd.DataFrame]]:
    """Each figure with our rows, which may be none. Beside each stand its peer's columns, as in `peer_seconds`."""
    for name, (size, figures) in SECTIONS.items():
        section = results[(results["section"] == name) & (results["size"] == size)]
        for figure in figures:
            cases = section[section["case"].str.contains(figure.case)].drop_duplicates([*_KEYS, "contender"])
            ours, theirs = (cases[cases["contender"].str.fullmatch(each)] for each in (figure.ours, figure.theirs))
            theirs = theirs.set_index(_KEYS).add_prefix("peer_")
            yield figure, ours.join(theirs, on=_KEYS, how="inner" if figure.theirs else "left")


def _span(values: pd.Series, text: Callable[[float], str] = rounded, unit: str = "") -> str:
    ends = dict.fromkeys(text(end) for end in (values.min(), values.max()) if pd.notna(end))
    return f"{' to '.join(ends)} {unit}".strip() if ends else ""


def _pace(rows: pd.DataFrame) -> str:
    if rows["rate"].notna().all():
        return _span(rows["rate"], engineering, f"{rows['unit'].iloc[0]}/s")
    return _span(rows["seconds"], unit="s")


def _times(rows: pd.DataFrame) -> str:
    ratios = (rows["rate"] / rows["peer_rate"]).fillna(rows["peer_seconds"] / rows["seconds"])
    return _span(ratios, lambda ratio: f"{float(f'{ratio:.2g}'):,g}")


def _quality(rows: pd.DataFrame) -> str:
    means = rows[["quality", "peer_quality"]].mean().dropna()
    return f"{rows['measure'].iloc[0]} {' against '.join(map(rounded, means))}" if len(means) else ""


def _table(heading: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heading, ["---"] * len(heading), *lines))


def tables(results: pd.DataFrame) -> dict[str, str]:
    """The manual's generated passages, by name. A figure without a result is left out."""
    found = [(figure, rows) for figure, rows in measured(results) if len(rows)]
    headlines = [[each.job, each.peer, _times(rows)] for each, rows in found if each.headline]
    races = [[each.job, _pace(rows), each.peer, _times(rows), _quality(rows)] for each, rows in found if each.peer]
    scale = [
        [each.job, _pace(rows), _span(rows["peak_mb"] / 1000, "{:.1f}".format, "GB")]
        for each, rows in found
        if not each.peer
    ]
    devices = dict.fromkeys(device for _, rows in found for device in rows["device"])
    return {
        "headlines": _table(["job", "peer", "times the peer's speed"], headlines),
        "races": _table(["job", "our pace", "peer", "times its speed", "mean score"], races),
        "scale": _table(["job", "our pace", "peak memory"], scale),
        "hardware": "".join(f"Measured on {device}." for device in devices),
    }


def filled(page: str, results: pd.DataFrame) -> str:
    made = tables(results)
    return re.sub(r"(?s)(<!-- (\w+) -->\n).*?(<!-- end -->)", lambda old: f"{old[1]}{made[old[2]]}\n{old[3]}", page)


def write_pages() -> None:
    for page in PAGES:
        page.write_text(filled(page.read_text(encoding="utf-8"), pd.read_csv(RESULTS)), encoding="utf-8")


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status is 1 if a section failed, or if a figure has no result."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SECTIONS, nargs="*", help="measure these; with none, only write the tables")
    asked, faults = parser.parse_args(arguments).only, []
    write_pages()
    for name in SECTIONS if asked is None else asked:
        started, flags = time.perf_counter(), ["--size", SECTIONS[name].size, "--only", name, "-o", str(RESULTS)]
        if subprocess.run([sys.executable, "-m", "benchmarks.throughput", *flags], cwd=ROOT).returncode:
            faults.append(f"{name} failed, so its figures are the old ones.")
        write_pages()  # so that a stopped command keeps what it measured
        print(f"{name} took {time.perf_counter() - started:.0f} s.", flush=True)
    faults += [f"There is no result for: {each.job}" for each, rows in measured(pd.read_csv(RESULTS)) if rows.empty]
    print("\n".join(faults) or "The manual's figures are up to date.")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
