import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gpu_embed.kernels.backend import choose_backend
from gpu_embed.kernels.rounding import descend, project
from gpu_embed.vectors.levels import LEVELS


@given(st.sampled_from(list(LEVELS.values())), st.lists(st.floats(-9, 9), min_size=1))
def test_projection_finds_a_nearest_level(levels, numbers):
    values = torch.tensor([*numbers, 0, 2.6, -2.9, 3.1], dtype=torch.float64)
    nearest = project(values, levels)
    assert set(nearest.tolist()) <= set(levels)
    torch.testing.assert_close((values - nearest).abs(), (values[:, None] - torch.tensor(levels)).abs().amin(dim=1))


@pytest.mark.parametrize("levels", LEVELS.values(), ids=map(str, LEVELS))
@pytest.mark.parametrize("dim", [1, 13])
def test_descent_ends_where_no_single_change_helps(any_backend, levels, dim):
    generator = torch.Generator().manual_seed(0)
    basis, vectors = torch.randn(dim, 20, generator=generator), 8 * torch.randn(50, 20, generator=generator)
    problem = torch.ones(50, dim), vectors @ basis.T, basis @ basis.T
    codes = descend(*(each.to(any_backend.device) for each in problem), levels, 30, any_backend).cpu()
    assert torch.equal(codes, descend(*problem, levels, 30, choose_backend("cpu", "torch")))
    error = (vectors - codes @ basis).norm(dim=1)
    for column in range(dim):
        for level in levels:
            changed = codes.index_fill(1, torch.tensor(column), level)
            assert ((vectors - changed @ basis).norm(dim=1) >= error - 1e-4).all()
