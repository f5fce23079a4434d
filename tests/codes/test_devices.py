"""Fake tensors on the meta device fail on mixed devices, and wherever the host would wait for a value."""

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode

from gpu_embed.algebra import svd
from gpu_embed.codes.admm import Solver
from gpu_embed.codes.hops import HopOperator
from gpu_embed.codes.lqanr import _learn_encoder
from gpu_embed.codes.options import LQANROptions
from gpu_embed.codes.quantiser import Quantiser
from gpu_embed.codes.spectral import _centre_to_unit_length
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.blocks import gram
from gpu_embed.vectors.levels import LEVELS

META = Backend("torch", torch.device("meta"))


@pytest.fixture(params=["sparse", "dense"])
def operator(request, network):
    features = network.features if request.param == "sparse" else np.ones((400, 70), np.float32)
    with FakeTensorMode(allow_non_fake_inputs=True):
        yield HopOperator(network.adjacency, features, META)


def on_the_device(state):
    return all(tensor.device == META.device for tensor in state.values())


@pytest.mark.parametrize("rho", [None, 1e-3])
def test_lqanr_stays_on_the_device(operator, rho):
    solver = Solver(operator, LQANROptions(dim=50, hops="1..2", rho=rho, levels=7))
    state = solver.round(solver.round(solver.start()))
    assert on_the_device(state)
    assert on_the_device(_learn_encoder(solver, state)[1])


def test_spectral_codes_stay_on_the_device(operator):
    basis = torch.empty(operator.columns, 6, device=META.device)
    rows = operator.smoothed(svd.power_rounds(lambda each: operator.gram(each, 2, True), basis, 1, exact=True), 2)
    vectors = rows @ svd.leading(gram(rows, centre=True), 3).weighted(-0.15)
    _centre_to_unit_length(vectors, vectors.mean(dim=0))
    quantiser = Quantiser(LEVELS[2], 1, META)
    assert on_the_device(
        quantiser.refine(vectors, quantiser.rotate(vectors, quantiser.start(vectors, 4, torch.Generator())))
    )
