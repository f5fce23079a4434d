"""The default actions on many branches at once."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import gpu_embed as ge
from benchmarks.gpu.pretend_cuda import pretend_cuda
from gpu_embed.algebra import dense
from gpu_embed.algebra.svd import power_rounds
from gpu_embed.curriculum.options import StarOptions
from gpu_embed.curriculum.star.family import StarFamily
from gpu_embed.curriculum.trainer import Trainer
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.runs.session import Session
from tests.curriculum.conftest import simulating


def covariances(values):
    axes = torch.linalg.qr(torch.randn(len(values), len(values), generator=torch.Generator().manual_seed(0))).Q
    return axes, ((axes * values) @ axes.T)[None]


@pytest.mark.parametrize("power", [0.5, 0.4, 0.15, -0.1])
def test_the_rational_power_is_the_exact_one_within_a_percent(power):
    values = torch.logspace(-3, 0, 40)
    axes, matrix = covariances(values)
    ratios = (axes.T @ dense.inverse_power(7 * matrix, [power])[0] @ axes).diagonal() * values**power
    assert ratios.max() / ratios.min() < 1.02


def test_a_power_stays_finite_where_rounding_left_a_negative_eigenvalue():
    axes, matrix = covariances(torch.tensor([-1e-3, 0.25, 1.0]))
    found = (axes.T @ dense.inverse_power(matrix, [0.5])[0] @ axes).diagonal()
    assert found[0] > found[1] and found[1] / found[2] == pytest.approx(2, rel=0.02)


def test_cholesky_qr_projects_onto_the_columns_span_when_they_repeat():
    columns = torch.randn(3, 30, 4, generator=torch.Generator().manual_seed(0))
    found, exact = dense.orthonormal(columns.repeat(1, 1, 25)), torch.linalg.qr(columns).Q
    torch.testing.assert_close(found @ found.mT, exact @ exact.mT, atol=0.01, rtol=0)


def test_subspace_iteration_keeps_the_top_components():
    values = torch.logspace(-3, 0, 40)
    matrix = covariances(values)[1]
    axes = power_rounds(matrix.bmm, matrix[:, :, :10], 4)
    assert (axes.mT @ matrix @ axes)[0].trace() > 0.99 * values[-10:].sum()


@pytest.mark.parametrize("labelled", [True, False])
def test_a_wide_batch_scores_every_action_as_it_does_alone(planted, split, labelled):
    def scores(branches):
        options = StarOptions(dim=16, branches=branches, simulations=99, semi_supervised=labelled)
        labels = split[0].join(planted.ids)[1] if labelled else None
        backend = choose_backend("cpu")
        search = Trainer(StarFamily(planted, labels, options, backend), Session(backend, options))
        later = search.environment.allowed((0,))
        paths = [(0, first, second) for first in (later[0], later[-2], later[-1]) for second in later]
        assert search.environment.scored == (branches if branches > 4 else 1)
        return search.environment.simulate(paths, search.tree).numpy()

    alone = scores(4)
    assert np.ptp(alone) > 0.02
    assert scores(32) == pytest.approx(alone, abs=1e-4)


@pytest.mark.parametrize("labelled", [True, False])
def test_a_simulation_takes_few_operations_and_a_batch_one_wait(planted, labelled):
    model = ge.Curriculum(dim=16, steps=8, patience=8, simulations=32, device="cuda")
    with pretend_cuda() as card:
        simulations = model.fit(planted if labelled else replace(planted, labels=None)).summary["simulations"]
    assert simulating(card, "operation") <= 15 * simulations
    assert simulating(card, "wait") <= 0.1 * simulations
    assert not simulating(card, "float64")


def test_the_result_is_the_state_that_was_scored(planted, split, quick):
    names = ["spectral", "whiten", "less:noise", "merge", "follow:citation"]
    shown = []
    model = quick(replay=names, reward=lambda vectors: shown.append(vectors.numpy().copy()) or 0.0).fit(planted)
    assert np.array_equal(model.embedding.vectors, shown[-1])
