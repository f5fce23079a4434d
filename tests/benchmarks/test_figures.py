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
    assert {each.section for each in figures.FIGURES} == figures.SIZES.keys() <= throughput.SECTIONS.keys()


def test_a_failed_section_does_not_stop_the_others(tmp_path, monkeypatch, capsys):
    def measure(command, **_):
        if "star_speed" not in command:
            return subprocess.CompletedProcess(command, 1)
        rows = [Row(case, "cleora", quality=score) for case, score in (("a", 60), ("b", 70))] + [
            Row("a", "default", 1.5, speedup=0.812, against="cleora", quality=70, measure="F1"),
            Row("b", "default", 4, speedup=12.3, against="cleora", quality=90, measure="F1"),
        ]
        record(figures.RESULTS, "star_speed", figures.SIZES["star_speed"], rows)
        return subprocess.CompletedProcess(command, 0)

    (page := tmp_path / "page.md").write_text(PAGE)
    monkeypatch.setattr(figures, "RESULTS", tmp_path / "results.csv")
    monkeypatch.setattr(figures, "PAGES", [page])
    monkeypatch.setattr(subprocess, "run", measure)
    monkeypatch.setattr("benchmarks.harness.timing.hardware", str)
    assert figures.main(["--only", "line_peers", "star_speed"]) == 1
    assert "line_peers failed" in capsys.readouterr().out
    text = page.read_text()
    assert "| 1.5 to 4 s | Cleora | 0.81 to 12 | F1 80 against 65 |" in text
    assert "| not measured | gensim | not measured |" in text
    assert text.startswith("Before.\n<!-- races -->\n| job |") and text.endswith("|\n<!-- end -->\nAfter.\n")
