"""Real processes die at seeded moments, in steps and in saves. Each rerun must end with an unbroken run's bytes."""

import io
import json
import multiprocessing
import os
import random
import signal
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

import gpu_embed as ge
from gpu_embed.data.generate import generate_attributed, generate_star
from gpu_embed.vectors.files import MANIFEST

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="forks from a process that has already compiled the kernels"),
    pytest.mark.filterwarnings("ignore:.*fork"),
]

PACKAGE = str(Path(ge.__file__).parent)
SAVING = ("keep", "_checksum", "move_into_place", "_switch", "_sweep")
COMMON = {"dim": 16, "device": "cpu", "checkpoint_seconds": 0}
JOBS = {
    "star": (lambda: generate_star(120), "Curriculum", {"steps": 3, "simulations": 2, "step_samples": 2000}),
    "recommender": (lambda: ge.generate_interactions(60), "Recommender", {"steps": 3, "simulations": 2}),
    "lqanr": (lambda: generate_attributed(120), "LQANR", {"iterations": 3}),
    "spectral": (lambda: generate_attributed(120), "SpectralCodes", {}),
}


@pytest.fixture(autouse=True)
def one_thread():
    """OpenMP's threads do not survive a fork."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def watching(on_call, work):
    """Do the work, and report the name of each of the package's functions as it is entered."""
    before = sys.gettrace()
    sys.settrace(
        lambda frame, *_: on_call(frame.f_code.co_name) if frame.f_code.co_filename.startswith(PACKAGE) else None
    )
    try:
        return work()
    finally:
        sys.settrace(before)


def die_at_call(moment, work):
    calls = iter(range(sys.maxsize))
    watching(lambda _: os.kill(os.getpid(), signal.SIGKILL) if next(calls) == moment else None, work)


def die_within_a_write(size, work):
    """The system ends the process when a file passes `size` bytes, and leaves that file cut short."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.stderr = sys.stdout = io.StringIO()  # pytest captures them in files
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    work()


def killed(die, work):
    process = multiprocessing.get_context("fork").Process(target=die, args=[work])
    process.start()
    process.join(120)
    code = process.exitcode
    process.kill()
    return code in (-signal.SIGKILL, -signal.SIGXFSZ)


def saved_tensors(run):
    return (run / json.loads((run / MANIFEST).read_text())["result"]["tensors"]["name"]).read_bytes()


@pytest.mark.parametrize("job", JOBS)
def test_a_killed_run_ends_with_the_bytes_of_an_unbroken_one(job, tmp_path):
    generate, model, options = JOBS[job]
    network, calls, unbroken = generate(), [], tmp_path / "unbroken"

    def fit(run):
        return getattr(ge, model)(**COMMON, **options).fit(network, run=run)

    fit(unbroken)
    watching(calls.append, partial(fit, tmp_path / "counted"))
    draw = random.Random(0).sample
    in_saves = [moment for moment, name in enumerate(calls) if name in SAVING]
    moments = [
        *draw(range(len(calls)), 4),
        *draw(in_saves, 3),
        in_saves[-2],
        in_saves[-1],
    ]  # the last two: the result's
    deaths = [partial(die_at_call, moment) for moment in moments]
    deaths.append(partial(die_within_a_write, len(saved_tensors(unbroken)) // 2))
    resumed = []
    for number, die in enumerate(deaths):
        run = tmp_path / str(number)
        assert killed(die, partial(fit, run))
        resumed.append(fit(run).summary["resumed_from_step"])
        assert saved_tensors(run) == saved_tensors(unbroken)
        assert len(list(run.iterdir())) == len(list(unbroken.iterdir()))
    assert len(set(resumed)) > 2
