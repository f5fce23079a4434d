"""Against the real torch-sparse and torch-scatter. `make test-pyg` installs them and runs this."""

import numpy as np
import pytest
import torch

import gpu_embed as ge
from gpu_embed.data.generate import generate_attributed, generate_star
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.kernels.line import Branch, LineTrainer
from gpu_embed.kernels.sparse import SparseMatrix

torch_sparse = pytest.importorskip("torch_sparse", reason="run `make test-pyg`")
sparse_pyg = pytest.importorskip("gpu_embed.kernels.sparse.on_pyg")

NETWORK = generate_attributed(400, features=120)


@pytest.fixture
def calls(monkeypatch):
    """The names of the packages' functions that ran."""
    names = set()

    def watch(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **named: names.add(name) or real(*given, **named))

    watch(torch_sparse.SparseTensor, "matmul")
    watch(sparse_pyg, "scatter_add")
    return names


def test_products_match_scipy():
    matrix, dense = SparseMatrix(NETWORK.features, choose_backend("cpu", "pyg")), torch.arange(840.0).reshape(120, 7)
    expected = NETWORK.features @ dense.numpy()
    np.testing.assert_allclose(matrix.multiply(dense, add_to=torch.ones(400, 7)), expected + 1, rtol=1e-5)
    np.testing.assert_allclose(matrix.T @ (matrix @ dense), NETWORK.features.T @ expected, rtol=1e-5)


@pytest.mark.parametrize("kind", [ge.SpectralCodes, ge.LQANR])
def test_codes_score_as_on_the_native_back_end(kind, calls):
    native, pyg = (kind(dim=32, device="cpu", backend=name).fit(NETWORK) for name in ("torch", "pyg"))
    assert calls == {"matmul"}
    scores = [ge.evaluate(model, ratios=[0.5])["micro_f1"][0] for model in (native, pyg)]
    assert scores[1] == pytest.approx(scores[0], abs=3)


def test_line_takes_the_same_steps_through_scatter_add(calls):
    matrix, results = generate_star(200).types["word"].matrix, []
    for name in ("torch", "pyg"):
        generator = torch.Generator().manual_seed(0)
        tables = [torch.randn(rows, 16, generator=generator) / 4 for rows in matrix.shape]
        LineTrainer(choose_backend("cpu", name), [matrix], 16).train([Branch(0, *tables, 0)], 5000, 0.025)
        results.append(tables)
    assert calls == {"scatter_add"}
    torch.testing.assert_close(*results, atol=1e-4, rtol=0)


def test_sparse_tensors_are_accepted_as_input():
    matrices = NETWORK.adjacency, NETWORK.features
    tensors = [torch_sparse.SparseTensor.from_dense(torch.from_numpy(matrix.toarray())) for matrix in matrices]
    assert ge.read_attributed(*tensors).digest() == ge.read_attributed(*matrices).digest()
    assert ge.read_attributed(tensors[0].set_value(None), tensors[1]).digest() == ge.read_attributed(*matrices).digest()
