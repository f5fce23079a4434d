"""A notebook's global torch settings change no result. The meta device stands in for a default GPU."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch

import gpu_embed as ge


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
