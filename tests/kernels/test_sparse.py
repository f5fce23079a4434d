import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from benchmarks.gpu.pretend_cuda import pretend_cuda
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.sparse import SparseMatrix, split_rows

CPU = torch.device("cpu")
NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
BACKENDS = [
    Backend("torch", CPU),
    pytest.param(Backend("torch", torch.device("cuda")), marks=NEEDS_CUDA),
]


def example(rows, columns, width, density):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < density)
    return sparse.csr_array(matrix), torch.from_numpy(random.normal(size=(columns, width)).astype(np.float32))


@pytest.mark.parametrize("backend", BACKENDS, ids=["torch", "cuda"])
@given(st.integers(0, 40), st.integers(0, 40), st.sampled_from([1, 7, 64, 100]), st.sampled_from([0, 0.05, 0.5, 1]))
def test_products_match_scipy(backend, rows, columns, width, density):
    matrix, dense = example(rows, columns, width, density)
    ours, expected = SparseMatrix(matrix, backend), matrix @ dense.numpy()
    product = ours @ dense.to(backend.device)
    np.testing.assert_allclose(product.cpu(), expected, atol=1e-4)
    np.testing.assert_allclose((ours.T @ product).cpu(), matrix.T @ expected, atol=1e-3)
    assert ours.multiply(dense.to(backend.device), add_to=product) is product
    np.testing.assert_allclose(product.cpu(), 2 * expected, atol=1e-4)


def test_a_rows_bytes_depend_neither_on_the_pieces_nor_on_other_rows(monkeypatch):
    matrix, dense = example(60, 3000, 100, 0.02)
    whole = SparseMatrix(matrix, BACKENDS[0]) @ dense
    monkeypatch.setattr("gpu_embed.kernels.sparse._HOST_PIECE", 700)
    assert torch.equal(SparseMatrix(matrix[5:30], BACKENDS[0]).multiply(dense, torch.zeros(25, 100)), whole[5:30])


def test_wrong_shapes_are_refused_before_the_kernel_reads_them():
    matrix, dense = example(5, 6, 3, 0.5)
    with pytest.raises(ValueError, match="multiply"):
        SparseMatrix(matrix, BACKENDS[0]) @ dense[:5]
    with pytest.raises(ValueError, match="add"):
        SparseMatrix(matrix, BACKENDS[0]).multiply(dense, add_to=torch.zeros(5, 4))


def with_hubs(lengths):
    random, starts = np.random.default_rng(0), np.r_[0, np.cumsum(lengths)]
    return sparse.csr_array(
        (random.normal(size=starts[-1]), random.integers(0, 50, starts[-1]), starts), (len(lengths), 50)
    )


@pytest.mark.parametrize(("lengths", "operations"), [([0, 256, 3], 1), ([0, 257, 0, 512, 1, 256, 90_000, 0], 2)])
def test_a_gpu_sums_hubs_in_pieces_without_waiting(lengths, operations):
    matrix, dense = with_hubs(lengths), example(1, 50, 7, 1)[1]
    with pretend_cuda() as card:
        ours, factor = SparseMatrix(matrix, Backend("torch", torch.device("cuda"))), dense.cuda()
        card.events.clear()
        product = ours.multiply(factor, add_to=ours @ factor)
        assert (card.count("operation"), card.count("wait")) == (2 * operations + 1, 0)
        np.testing.assert_allclose(product.cpu(), 2 * matrix @ dense.numpy(), atol=0.01)


def test_no_sum_is_longer_than_the_root_of_the_longest_row():
    pieces, first_pieces = split_rows(np.cumsum([0, 5, 10**8, 0, 10**4 + 1], dtype=np.int32))
    assert np.diff(first_pieces).tolist() == [1, 10**4, 0, 2]
    assert np.diff(pieces).tolist() == [5, *[10**4] * (10**4 + 1), 1]
