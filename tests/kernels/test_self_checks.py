"""Triton kernels that were made wrong on purpose, run by Triton's interpreter on a pretend GPU."""

import tempfile
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from benchmarks import gpu_check
from benchmarks.gpu.pretend_cuda import pretend_cuda
from gpu_embed.cli.main import main
from gpu_embed.diagnostics import doctor
from gpu_embed.kernels import backend as choice
from gpu_embed.kernels.line import LineTrainer
from gpu_embed.kernels.line.check import ODD_WIDTH

VALUES = np.random.default_rng(0).choice([-1, 1], (40, 64))


class Altered:
    """A kernel whose constants are changed at each launch."""

    def __init__(self, kernel, change):
        self.kernel, self.change = kernel, change

    def __getitem__(self, grid):
        return lambda *arguments, **named: self.kernel[grid](*arguments, **self.change(named))


@contextmanager
def card(wrong, capability=(8, 0)):
    """Gives the notices. LINE goes wrong only at odd widths, and search only on one bit of a word."""
    from gpu_embed.kernels.line import on_triton as line
    from gpu_embed.kernels.search import on_triton as search

    count = search._popcount
    faults = {
        "LINE": (line, "line_kernel", Altered(line.line_kernel, lambda named: named | {"DIM": named["DIM"] & ~1})),
        "search": (search, "_popcount", lambda word: count(word & ~(1 << 40))),
        "crash": (line, "line_kernel", Altered(line.line_kernel, lambda named: 1 / 0)),
    }
    for cached in (choice._kernel_fault, choice._stand_in):
        cached.cache_clear()
    with pretend_cuda(capability), patch.object(*faults[wrong]), patch.object(choice, "notice") as notice:
        yield notice


def use(operation, backend, dim=16):
    if operation == "LINE":
        return LineTrainer(choice.choose_backend("cuda", backend), [], dim).backend.name
    codes = ge.Codes.from_values(range(40), VALUES, 2)
    scores, _ = codes.search(VALUES[0], 40, metric="dot", device="cuda", backend=backend)
    return scores[0].tolist() == sorted(VALUES @ VALUES[0], reverse=True)


def check_before_use(wrong, other):
    with card(wrong) as notice:
        assert use(other, "auto", ODD_WIDTH) == use(other, "triton", ODD_WIDTH) in ("triton", True)
        assert not notice.called
        assert use(wrong, "auto") == use(wrong, "auto") in ("torch", True)
        (call,) = notice.call_args_list
        with pytest.raises(ge.InputError, match=f"failed its check of {wrong}"):
            use(wrong, "triton")
        return call.args[0]


@pytest.mark.parametrize(("wrong", "other"), [("LINE", "search"), ("search", "LINE")])
def test_a_wrong_kernel_is_never_used_and_only_its_own_operation_checks_it(interpreted, wrong, other):
    assert f"check of {wrong} (its kernel is" in interpreted(check_before_use, wrong, other)


def exit_statuses(wrong, capability):
    """Of `doctor` and of the GPU check, and the back ends that the latter fails."""
    # The interpreter is slow, so only the wrong operation is checked, and once for both.
    column, once = "search_error" if wrong == "search" else "line_error", cache(doctor.self_check)
    fewer = {"_CHECKS": {column: doctor._CHECKS[column]}, "_TRITON_SEARCHES": [(1, False)], "self_check": once}
    with (
        card(wrong, capability),
        tempfile.TemporaryDirectory() as folder,
        patch.dict(choice.BACKENDS, cpu=["torch"], cuda=["triton", "torch"]),
        patch.multiple(doctor, **fewer),
        patch.object(gpu_check, "self_check", once),
    ):
        with pytest.raises(SystemExit) as stop:
            main(["doctor"])
        status = gpu_check.main(["--only", "self_check", "-o", f"{folder}/check.csv"])
        rows = pd.read_csv(f"{folder}/check.csv")
    return stop.value.code, status, rows.loc[rows["passed"].eq(False), "contender"].tolist()


@pytest.mark.parametrize(
    ("wrong", "capability", "status"),
    [("LINE", (7, 5), 1), ("search", (8, 0), 1), ("crash", (7, 5), 0)],
)
def test_wrong_numbers_fail_doctor_and_the_gpu_check(interpreted, wrong, capability, status):
    """Triton may fail to compile for a card that it does not support, but never compute wrongly there."""
    assert interpreted(exit_statuses, wrong, capability) == (status, status, ["triton (cuda)"] * status)
