"""A notebook's global torch settings change no result. The meta device stands in for a default GPU."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

import gpu_embed as ge
from gpu_embed.kernels.precision import plain_torch


@contextmanager
def doubles():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


SETTINGS = {"device": lambda: torch.device("meta"), "dtype": doubles, "autocast": lambda: torch.autocast("cpu")}
SETTINGS |= {"inference": torch.inference_mode, "no_grad": torch.no_grad}
MODELS = {
    "star": ("Curriculum", {"steps": 3, "simulations": 4}),
    "line": ("Curriculum", {"steps": 2, "actions": "line", "backend": "torch", "step_samples": 500}),
    "spectral": ("SpectralCodes", {}),
    "lqanr": ("LQANR", {"iterations": 2}),
    "lqanr, few nodes": ("LQANR", {"iterations": 2, "dim": 32}),
}


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("kind", MODELS)
def test_the_results_are_the_same(kind, setting, tmp_path):
    name, options = MODELS[kind]
    network = ge.generate_star(200) if name == "Curriculum" else ge.generate_attributed(200)

    def results(run):
        model = getattr(ge, name)(**{"dim": 16, "device": "cpu", "checkpoint_seconds": 0} | options)
        model.fit(network, run=run)
        return model.embedding.vectors, model.transform(network).vectors, model.similar("n0", type="center").score

    expected = results(None)
    with SETTINGS[setting]():
        found = results(tmp_path)
    for pair in zip(found, expected, strict=True):
        np.testing.assert_array_equal(*pair)


def test_bfloat16_vectors():
    assert ge.Embedding(["a"], torch.tensor([[1.5, -2]], dtype=torch.bfloat16)).vectors.tolist() == [[1.5, -2]]


BACKENDS = torch.backends
SWITCHES = BACKENDS.cuda.matmul, BACKENDS.cudnn.rnn, BACKENDS.mkldnn.matmul, BACKENDS.mkldnn.rnn
REDUCED = {
    "nothing": lambda: None,
    "allow_tf32": lambda: setattr(BACKENDS.cuda.matmul, "allow_tf32", True),
    "medium": lambda: torch.set_float32_matmul_precision("medium"),
    "one switch": lambda: setattr(BACKENDS.cuda.matmul, "fp32_precision", "tf32"),
    "all switches": lambda: setattr(BACKENDS, "fp32_precision", "tf32"),
}
FULL = ["ieee"] * 4 + ["highest", False]


def precisions():
    """What both of torch's APIs say. The older raises once the newer has been used."""
    found = [switch.fp32_precision for switch in SWITCHES]
    for read in (torch.get_float32_matmul_precision, lambda: BACKENDS.cuda.matmul.allow_tf32):
        try:
            found.append(read())
        except RuntimeError:
            found.append("refused")
    return found


@pytest.fixture
def default_precision():
    yield
    torch.set_float32_matmul_precision("highest")
    for switch in (BACKENDS, BACKENDS.cuda.matmul, BACKENDS.mkldnn.matmul):
        switch.fp32_precision = "none"


class Products(TorchFunctionMode):
    """Holds each matrix product to full precision."""

    count = 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func.__name__ in ("matmul", "__matmul__"):
            assert precisions() == FULL
            self.count += 1
        return func(*args, **kwargs or {})


@pytest.mark.usefixtures("default_precision")
@pytest.mark.parametrize("setting", REDUCED)
def test_tf32_is_off_during_our_work_and_as_it_was_afterwards(setting):
    REDUCED[setting]()
    before, network, model = precisions(), ge.generate_attributed(60), ge.SpectralCodes(dim=8, backend="torch")
    for work in (
        lambda: model.fit(network),
        lambda: model.transform(network),
        lambda: model.embedding.similar("n0", backend="torch"),
        lambda: ge.Embedding(["a", "b"], np.eye(2)).search(np.eye(2), 1),
    ):
        with Products() as products:
            work()
        assert products.count
        assert precisions() == before


@pytest.mark.usefixtures("default_precision")
def test_overlapping_work_and_an_error_leave_the_switches_following_their_parent():
    REDUCED["all switches"]()
    before, first = precisions(), plain_torch()
    first.__enter__()
    with pytest.raises(KeyError), plain_torch():
        first.__exit__(None, None, None)  # as another thread would
        during = precisions()
        raise KeyError
    assert (during, precisions()) == (FULL, before)
    BACKENDS.fp32_precision = "ieee"
    assert precisions() == FULL
