"""Every benchmark runs at its tiny size. They are found by their source, so a new one needs no test of its own."""

import re
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

import benchmarks
from benchmarks import throughput

FOLDER = Path(benchmarks.__file__).parent
SOURCES = {
    ".".join(path.relative_to(FOLDER).with_suffix("").parts): path.read_text(encoding="utf-8")
    for path in sorted(FOLDER.glob("*/[!_]*.py"))
}
COMMANDS = [name for name, source in SOURCES.items() if re.search(r"^def main\(", source, re.MULTILINE)]
# Other tests run these, and check more.
OWN_TESTS = {
    "accuracy.recommend",
    "accuracy.star_ablations",
    "accuracy.star_peers",
    "papers.codes",
    "papers.star",
    "stress.fuzz",
    "stress.kills",
}


def test_each_benchmark_is_a_command_or_a_section():
    measuring = {name for name in SOURCES if name.startswith(("accuracy.", "speed.", "stress."))}
    assert measuring - {*COMMANDS, *throughput.SECTIONS.values()} == set()
    assert OWN_TESTS - set(COMMANDS) == set()


@pytest.mark.filterwarnings("ignore::gpu_embed.errors.QualityWarning")
@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in OWN_TESTS])
def test_a_command_prints_figures(name, tmp_path, monkeypatch, capsys, request):
    if "GPU_EMBED_DATA" in SOURCES[name]:
        monkeypatch.setenv("GPU_EMBED_DATA", str(request.getfixturevalue("real_data").resolve()))
    monkeypatch.chdir(tmp_path)
    status = import_module(f"benchmarks.{name}").main(["--size", "tiny"])
    assert not (isinstance(status, int) and status)
    assert re.search(r"\d\.\d|\b\d+ \|", capsys.readouterr().out)


@pytest.mark.parametrize("section", throughput.SECTIONS)
def test_a_section_measures_something(section, tmp_path):
    throughput.main(["--size", "tiny", "--only", section, "-o", str(tmp_path / "results.csv")])
    results = pd.read_csv(tmp_path / "results.csv")
    skipped = results["note"].eq("skipped: not installed")
    assert set(results.loc[skipped, "contender"]) <= {"torch_scatter", "torch_sparse"}  # the peers come with `dev`
    assert set(results.loc[~skipped, "section"]) == {section}
    assert (results.loc[~skipped, ["seconds", "quality"]].fillna(0) != 0).any(axis=1).all()
    assert f"## {section} (tiny)" in (tmp_path / "results.md").read_text(encoding="utf-8")
