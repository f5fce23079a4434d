"""The GPU check passes on the pretend card, and fails there when a kernel is wrong."""

import subprocess
import sys

import pandas as pd
import pytest

from benchmarks import gpu_check
from benchmarks.harness.timing import Row
from gpu_embed.kernels import rounding, sparse


def check(section, folder):
    """The exit status, and the section's checks."""
    status = gpu_check.main(["--pretend", "--only", section, "-o", str(folder / "check.csv")])
    return status, pd.read_csv(folder / "check.csv").query("section == @section").dropna(subset="passed")


def failed(section, folder):
    status, checks = check(section, folder)
    return status, {*checks.loc[checks["passed"].eq(False), ["case", "contender"]].itertuples(index=False, name=None)}


@pytest.mark.parametrize("section", gpu_check.SECTIONS)
def test_a_section_passes(section, tmp_path):
    status, checks = check(section, tmp_path)
    assert status == 0
    assert (checks["contender"] == "torch (cuda)").sum() >= 2


def test_a_kernel_that_goes_wrong_only_in_large_batches_fails(tmp_path, monkeypatch):
    def losing_repeats(table, rows, changes):
        table[rows] += changes

    monkeypatch.setattr("gpu_embed.kernels.line.on_torch._index_add", losing_repeats)
    monkeypatch.setattr("benchmarks.gpu.line._SWEEPS", {})
    status, cases = failed("line", tmp_path)
    assert (status, {contender for _, contender in cases}) == (1, {"torch (cuda)"})


def test_a_rounding_that_stops_too_early_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(rounding, "_CHAIN", 1)
    assert failed("kernels", tmp_path) == (1, {("rounding", "torch (cuda)")})


def test_a_product_that_passes_the_self_check_and_spoils_a_job_fails(tmp_path, monkeypatch):
    def shifted(values, columns, starts, dense, sums=sparse._bag_sums):
        return sums(values, columns, starts, dense.roll(1, 0) if dense.is_cuda and dense.shape[1] != 101 else dense)

    monkeypatch.setattr(sparse, "_bag_sums", shifted)
    status, cases = failed("interactions", tmp_path)
    assert (status, cases) == (1, {("interactions", "torch (cuda)"), ("recommend", "torch (cuda)")})


def test_a_section_that_crashes_keeps_its_rows_and_fails_the_check(tmp_path, monkeypatch):
    def run(size, backends):
        yield Row("measured", "a", seconds=1)
        raise RuntimeError("out of memory")

    monkeypatch.setitem(gpu_check.SECTIONS, "line", run)
    assert gpu_check.main(["--only", "line", "-o", str(tmp_path / "check.csv")]) == 1
    assert pd.read_csv(tmp_path / "check.csv")["case"].tolist()[-2:] == ["measured", "line"]


def test_it_needs_no_package_for_plots_downloads_or_peers(tmp_path):
    absent = "matplotlib", "jinja2", "pooch", "typer", "networkx", "openpyxl", "faiss", "gensim", "torch_geometric"
    program = f"import sys; sys.modules |= dict.fromkeys({absent}); from benchmarks.gpu_check import main; exit(main())"
    flags = "--pretend", "--only", "codes", "-o", tmp_path / "check.csv"
    ran = subprocess.run([sys.executable, "-c", program, *flags], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
