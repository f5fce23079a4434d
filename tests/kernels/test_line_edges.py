import numpy as np
import pytest
import torch
from scipy import sparse

from gpu_embed.data.generate import generate_star
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.kernels.line import LineTrainer
from gpu_embed.kernels.line.edges import Edges, Job, Shape
from gpu_embed.kernels.line.on_torch import draw_groups

CPU, SHAPE = torch.device("cpu"), Shape(100, 5, 8)
WORDS = generate_star(10_000).types["word"].matrix


def build(matrix, partition=True):
    return Edges.build(sparse.csr_array(matrix), 5, CPU, partition=partition)


def test_edges_follow_their_weight_and_noise_the_degree_to_three_quarters():
    edges = build(np.array([[9.0, 1, 6], [0, 0, 0], [0, 1, 0]]))
    attributes, centers = draw_groups(Job(edges, None, None, 1), SHAPE, 0, 50_000)
    pairs = (3 * centers[:, :8] + attributes).flatten().bincount() / attributes.numel()
    np.testing.assert_allclose(pairs, np.array([9, 1, 6, 0, 0, 0, 0, 1]) / 17, rtol=0.03)
    np.testing.assert_allclose(centers[:, 8:].flatten().bincount() / 250_000, [8 / 9, 0, 1 / 9], rtol=0.03)


@pytest.mark.parametrize("other_pairs", [False, True])
def test_cells_hold_every_edge_once_and_share_no_rows_with_other_blocks(other_pairs):
    edges, pairs = build(WORDS), np.stack(WORDS.nonzero(), 1).astype(np.int32)
    if other_pairs:
        pairs = pairs[::3].copy()
        edges = edges.with_pairs(torch.from_numpy(pairs))
    grid, held = edges.grid, edges.pairs.numpy()
    cells = np.repeat(np.arange(grid.blocks**2), np.diff(edges.cell_bounds))
    assert grid.blocks == 4
    np.testing.assert_array_equal(np.unique(held, axis=0), pairs)
    np.testing.assert_array_equal(grid.center_block[held[:, 0]], cells // 4)
    np.testing.assert_array_equal(grid.attribute_block[held[:, 1]], cells % 4)
    np.testing.assert_array_equal(grid.center_block[edges.noise], np.repeat(np.arange(4), np.diff(edges.noise_bounds)))
    np.testing.assert_allclose(edges.cell_share, 1 / 16, rtol=0.1)


def test_blocks_do_not_follow_the_order_of_the_rows():
    blocks = build(sparse.eye_array(10_000)).grid.center_block
    for rows in (slice(2500), slice(None, None, 4)):
        np.testing.assert_allclose(np.bincount(blocks[rows]) / 2500, [0.25] * 4, atol=0.03)


def test_a_giant_centre_is_never_a_blocks_only_noise():
    assert build(sparse.diags_array(np.r_[5000.0, np.ones(9999)])).grid.blocks == 1


def test_the_batch_is_sized_to_the_type():
    labels = sparse.csr_array((np.ones(600), (np.arange(600), np.arange(600) % 3)), (10_000, 3))
    assert build(labels).batch_groups(10**6, SHAPE) * 8 == 256
    assert build(WORDS).batch_groups(10**6, SHAPE) * 8 >= 8192
    assert build(WORDS).batch_groups(10, SHAPE) == 1


@pytest.mark.parametrize(("matrix", "edge_bytes"), [(WORDS, 16), (WORDS.sign(), 8)])
def test_the_estimate_covers_a_lean_sampler(matrix, edge_bytes):
    edges = build(matrix)
    held = sum(part.nbytes for part in vars(edges).values() if hasattr(part, "nbytes"))
    assert edges.pairs.nbytes + edges.pair_alias.nbytes == edge_bytes * matrix.nnz
    assert held < LineTrainer.bytes_needed(choose_backend("cpu"), [matrix], 100, 1) < 6 * held
