"""The manual's speed figures are those of the stored results."""

import subprocess

import pandas as pd
import pytest

from benchmarks import figures, throughput
from benchmarks.harness.timing import Row, record

PAGE = "Before.\n<!-- races -->\nold\n<!-- end -->\nAfter.\n"


@pytest.mark.parametrize("page", figures.PAGES, ids=lambda page: page.name)
def test_a_page_shows_the_stored_results(page):
    text = page.read_text(encoding="utf-8")
    assert text == figures.filled(text, pd.read_csv(figures.RESULTS)), "run `python -m benchmarks.figures --only`"


def test_each_figure_comes_from_a_section():
    assert figures.SECTIONS.keys() <= throughput.SECTIONS.keys()


def test_a_failed_section_does_not_stop_the_others(tmp_path, monkeypatch, capsys):
    def measure(command, **_):
        if "star_speed" not in command:
            return subprocess.CompletedProcess(command, 1)
        rows = [Row(case, "cleora-bipartite", 5, quality=score) for case, score in (("a", 60), ("b", 70))] + [
            Row("a", "default", 1.5, quality=70, measure="F1"),
            Row("b", "default", 8, quality=90, measure="F1"),
        ]
        record(figures.RESULTS, "star_speed", "quick", rows)
        return subprocess.CompletedProcess(command, 0)

    (page := tmp_path / "page.md").write_text(PAGE)
    monkeypatch.setattr(figures, "RESULTS", tmp_path / "results.csv")
    monkeypatch.setattr(figures, "PAGES", [page])
    monkeypatch.setattr(subprocess, "run", measure)
    monkeypatch.setattr("benchmarks.harness.timing.hardware", str)
    record(figures.RESULTS, "other", "quick", [Row("case", "ours")])
    assert figures.main(["--only", "line_peers", "star_speed"]) == 1
    said = capsys.readouterr().out
    assert "line_peers failed" in said and "no result for: LINE" in said
    text = page.read_text()
    assert "| 1.5 to 8 s | Cleora | 0.62 to 3.3 | F1 80 against 65 |" in text
    assert "gensim" not in text
    assert text.startswith("Before.\n<!-- races -->\n| job |") and text.endswith("|\n<!-- end -->\nAfter.\n")
