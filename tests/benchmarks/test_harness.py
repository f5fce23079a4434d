from types import SimpleNamespace

import numpy as np

import gpu_embed as ge
from benchmarks.harness import timing
from benchmarks.harness.tables import markdown
from benchmarks.harness.timing import Contender, Row, absent, guessing, held_to_first, peak_memory, race, record


def test_contenders_alternate_and_the_first_run_stands_apart(monkeypatch):
    clock, order = [0.0], []
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: clock[0]))

    def contender(name, *durations):
        remaining = list(durations)

        def run():
            order.append(name)
            clock[0] += remaining.pop(0)
            return len(remaining)

        return Contender(name, run, work=12, quality=lambda left: 90 + left)

    ours, peer = race("case", [contender("a", 12, 1, 2, 4), contender("b", 6, 6, 6, 6)], 3, against="b")
    assert "".join(order) == "abababab"
    assert (ours.seconds, ours.spread, ours.compile_seconds, ours.rate, ours.quality) == (2, 1.5, 10, 6, 90)
    assert (ours.speedup, peer.speedup) == (3, 1)


def test_running_a_section_again_replaces_only_its_rows(tmp_path):
    path = tmp_path / "results.csv"
    record(path, "one", "full", [Row("old", "a", seconds=1, passed=False)])
    record(path, "one", "tiny", [Row("small", "a", seconds=1)])
    record(path, "two", "full", [*absent("other", "numpy", "no_such_peer"), Row("check", "a", passed=False)])
    results = record(path, "one", "full", [Row("new", "a", rate=1234567, unit="samples", passed=True)])
    assert results["case"].tolist() == ["small", "other", "check", "new"]
    text = markdown(results)
    assert "| new | a | 1.23M samples | passed |" in text
    assert "| other | no_such_peer |  | skipped: not installed |" in text
    assert "| check | a | FAILED |" in text


def fill(megabytes):
    return int(np.ones(megabytes * 10**6, np.uint8).sum())


def test_peak_memory_is_that_of_a_fresh_process():
    peak, result = peak_memory(fill, 200, beyond_imports=True)
    assert result == 200 * 10**6
    assert peak is None or 190 < peak < 260


def test_back_ends_that_agree_on_chance_fail():
    labels = ge.Labels.from_pairs(range(4), ["a", "a", "b", "c"])
    for scores, passed in (((51, 51), [False, False]), ((80, 78, 76.9), [True, True, False])):
        rows = held_to_first([Row("case", "a", quality=score) for score in scores], 3, guessing(labels))
        assert [row.passed for row in rows] == passed
