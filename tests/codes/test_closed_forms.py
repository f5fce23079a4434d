"""Each closed form against autograd or a dense float64 version."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import sparse

import gpu_embed as ge
from benchmarks.peers.dense_lqanr import dense_fit
from gpu_embed.algebra import svd
from gpu_embed.codes import admm
from gpu_embed.codes.hops import HopOperator
from gpu_embed.codes.quantiser import Quantiser, decoder
from gpu_embed.data.generate import generate_attributed
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.vectors.levels import LEVELS

pytestmark = pytest.mark.filterwarnings("ignore:The codes have collapsed")
TORCH = choose_backend("cpu", "torch")


def normal(*shape):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(sum(shape)))


def slope(loss, point):
    return torch.func.grad(loss)(point).abs().max()


HOPS, CODES, ALPHA = normal(3, 30, 12), normal(30, 5).round(), torch.tensor([0.2, 0.3, 0.5], dtype=torch.float64)


def fit_error(codes, factors):
    return ALPHA @ (HOPS - codes @ factors.mT).square().sum(dim=(1, 2))


def test_the_z_step_is_stationary():
    factors = admm.z_step(HOPS.mT @ CODES, CODES.T @ CODES, ALPHA, 0.7)
    assert slope(lambda z: fit_error(CODES, z) + 0.7 * z.square().sum(), factors) < 1e-10


def test_the_b_step_is_stationary():
    factors, dual, rho = normal(3, 12, 5), normal(5, 30).T, torch.tensor(0.4, dtype=torch.float64)
    target, coupling = (torch.einsum("k,kij->ij", ALPHA, each @ factors) for each in (HOPS, factors.mT))
    inverse = torch.linalg.inv(coupling + rho * torch.eye(5, dtype=torch.float64))
    relaxed = admm.b_step(target @ inverse, inverse, rho, CODES, dual)
    assert slope(lambda b: fit_error(b, factors) + rho * (b - CODES + dual).square().sum(), relaxed) < 1e-10


@pytest.mark.parametrize("r", [1.1, 1.5, 5])
def test_the_alpha_step_is_stationary_on_the_simplex(r):
    errors = torch.tensor([900.0, 1000, 1200], dtype=torch.float64)
    weights = admm.alpha_step(errors, r)
    assert weights.sum() == pytest.approx(1)
    assert slope(lambda logits: logits.softmax(0) ** r @ errors, weights.log()) < 1e-9


def test_admm_stops_once_it_has_converged(monkeypatch):
    calls, step, identity = [], admm.b_step, torch.eye(5, dtype=torch.float64)
    monkeypatch.setattr(admm, "b_step", lambda *arguments: calls.append(1) or step(*arguments))
    wanted = CODES.clamp(-1, 1)
    codes, _ = admm.admm(wanted + 0.1, identity / 2, torch.tensor(1.0), 0 * wanted, 0 * wanted, LEVELS[3], 1000)
    assert torch.equal(codes, wanted)
    assert len(calls) < 100


@pytest.fixture(params=[np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def operator_and_hops(request):
    shift, features = normal(40, 40) * (normal(40, 40) > 1) / 10, normal(40, 9)
    shift = shift + shift.T
    operator = HopOperator(sparse.csr_array(shift.numpy()), request.param(features.float().numpy()), TORCH)
    return operator, torch.stack([shift.matrix_power(hop) @ features for hop in range(4)])


@pytest.mark.parametrize("first", [0, 1, 3])
def test_the_operator_equals_dense_hops(operator_and_hops, first):
    operator, dense = operator_and_hops
    hops, rights, left, weights = range(first, 4), normal(4 - first, 9, 5), normal(40, 5), normal(4 - first)
    pairs = [
        (torch.stack(list(operator.powers(rights[0].float(), hops))), dense[first:] @ rights[0]),
        (operator.overlaps(left.float(), hops), dense[first:].mT @ left),
        (operator.mix(rights.float(), weights.float(), hops), (dense[first:] @ rights).permute(1, 2, 0) @ weights),
        (operator.smoothed(rights[0].float(), first), dense[: first + 1].sum(0) @ rights[0]),
        (operator.gram(rights[0].float(), first, False), (total := dense[: first + 1].sum(0)).T @ total @ rights[0]),
        (operator.smoothed(rights[0].float(), first, tail=3), (dense[:first].sum(0) + 3 * dense[first]) @ rights[0]),
    ]
    for ours, expected in pairs:
        torch.testing.assert_close(ours.double(), expected, atol=1e-4, rtol=1e-4)


def test_the_svd_finds_the_centred_singular_vectors(operator_and_hops):
    operator, dense = operator_and_hops
    basis = svd.power_rounds(lambda each: operator.gram(each, 3, True), normal(9, 7).float(), 8, exact=True)
    found = basis @ svd.leading(basis.T @ operator.gram(basis, 3, True), 3).weighted(-0.5)
    total = dense.sum(0)
    _, singular, right = torch.linalg.svd(total - total.mean(0))
    cosines = right[:3] @ found.double()
    torch.testing.assert_close(cosines.abs(), (singular[:3] / singular[0]).pow(-0.5).diag(), atol=1e-3, rtol=0)


@pytest.mark.parametrize("levels", LEVELS)
def test_the_quantisers_rounds_lower_their_objectives(levels):
    vectors = torch.nn.functional.normalize(normal(200, 6) * torch.arange(1, 7))
    quantiser = Quantiser(LEVELS[levels], 0.5, TORCH)
    state, distortions = quantiser.start(vectors.float(), 10, torch.Generator().manual_seed(0)), []
    for _ in range(5):
        state = quantiser.rotate(vectors.float(), state)
        distortions.append(float(200 - torch.linalg.matrix_norm(state["cross"], "nuc") ** 2 / state["gram"].trace()))
    assert distortions == sorted(distortions, reverse=True)
    codes, basis, ridge = state["codes"].double(), decoder(state, 0.5), 0.5 * state["gram"].trace() / 10
    assert slope(lambda z: (vectors - codes @ z).square().sum() + ridge * z.square().sum(), basis) < 1e-3
    refined = quantiser.refine(vectors.float(), state)["codes"].double()
    assert (vectors - refined @ basis).norm() < (vectors - codes @ basis).norm()


@pytest.mark.parametrize("levels", LEVELS)
@pytest.mark.parametrize("settings", [{"hops": "0..2"}, {"hops": "2..3", "rho": 3e-4, "r": 1.5}], ids=["auto", "rho"])
def test_the_implicit_fit_equals_the_dense_one(levels, settings):
    """Signed features keep the columns of B independent; where they are not, float32 itself leaves float64's path."""
    features = normal(200, admm.PROBES).float().numpy()  # so few that the errors are exact
    network = generate_attributed(200, edges=200, features=admm.PROBES)
    network = replace(network, features=sparse.csr_array(features * (abs(features) > 1.5)))
    model = ge.LQANR(dim=8, levels=levels, iterations=3, device="cpu", **settings).fit(network)
    codes, weights, objective = dense_fit(network, model.options, torch.float64)
    assert (model.embedding.vectors == codes).mean() > 0.999
    assert model.summary["hop_weights"] == pytest.approx(weights, rel=1e-3)
    assert model.summary["objective"] == pytest.approx(objective, rel=1e-3)


def test_the_sketched_errors_are_near_the_exact_ones():
    network = generate_attributed(300, features=600)
    model = ge.LQANR(dim=8, iterations=1, r=2, device="cpu").fit(network)
    _, weights, objective = dense_fit(network, model.options, torch.float64)
    assert model.summary["hop_weights"] == pytest.approx(weights, rel=0.15)
    assert model.summary["objective"] == pytest.approx(objective, rel=0.15)
