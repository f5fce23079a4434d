"""Real processes die at seeded moments, in steps and in saves. Each rerun must end with an unbroken run's bytes."""

import sys

import pytest
import torch

from benchmarks.stress.kills import kill_and_rerun

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="forks from a process that has already compiled the kernels"),
    pytest.mark.filterwarnings("ignore:.*fork"),
]


@pytest.fixture(autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("job", "kills"), [("star", 10), ("graph", 6), ("recommender", 8), ("lqanr", 8), ("spectral", 8)]
)
def test_a_killed_run_ends_with_the_bytes_of_an_unbroken_one(job, kills, tmp_path):
    outcomes = list(kill_and_rerun(job, kills, tmp_path))
    assert [outcome[:3] for outcome in outcomes] == [(True, True, True)] * kills
    assert len({outcome.resumed_from for outcome in outcomes}) > 1


@pytest.mark.parametrize("job", ["dated", "events"])
def test_a_kill_while_the_result_is_saved_loses_nothing(job, tmp_path):
    assert [outcome[:3] for outcome in kill_and_rerun(job, 3, tmp_path)] == [(True, True, True)] * 3
