import numpy as np
import pytest
import torch
from scipy import sparse
from torch._subclasses.fake_tensor import FakeTensorMode

from gpu_embed.kernels.line.walks import Walker, window_pairs

CPU = torch.device("cpu")
# Centre 3 and the last attribute node have no edge, and centre 2 has only one.
WEIGHTS = np.array([[1, 3, 2, 0], [4, 0, 1, 0], [0, 5, 0, 0], [0, 0, 0, 0], [2, 1, 6, 0]], float)


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (4, 0.5), (1e-9, 1), (1e6, 1)])
def test_transitions_match_the_second_order_probabilities(p, q):
    adjacency = sparse.block_array([[None, WEIGHTS], [sparse.csr_array(WEIGHTS.T), None]]).toarray()
    walks = Walker(sparse.csr_array(WEIGHTS), CPU, p=p, q=q).walk(40_000, 8, torch.Generator().manual_seed(0)).numpy()
    counts = np.zeros((len(adjacency),) * 3)
    np.add.at(counts, (walks[:, :-2], walks[:, 1:-1], walks[:, 2:]), 1)
    assert not counts[adjacency == 0].any()
    for previous, current in np.argwhere(adjacency):
        bias = np.where(np.arange(len(adjacency)) == previous, 1 / p, np.where(adjacency[previous] > 0, 1, 1 / q))
        exact = bias * adjacency[current] / (bias @ adjacency[current])
        seen = counts[previous, current]
        assert (np.abs(seen - exact * seen.sum()) <= 4.5 * np.sqrt(seen.sum() * exact * (1 - exact)) + 1).all()
        assert seen.sum() > 1000


def test_the_first_step_follows_the_weights_of_light_and_heavy_centres():
    matrix = sparse.csr_array(np.array([[1e30, 3e30], [9e-30, 1e-30]]))
    walks = Walker(matrix, CPU).walk(40_000, 2, torch.Generator().manual_seed(0))
    shares = (2 * walks[:, 0] + walks[:, 1] - 2).bincount() / 20_000
    np.testing.assert_allclose(shares, [0.25, 0.75, 0.9, 0.1], atol=0.02)


def test_pairs_stay_in_the_window_and_prefer_near_nodes():
    pairs = window_pairs(torch.arange(80).view(2, 40), 10, 100_000, torch.Generator().manual_seed(0))
    assert torch.equal(pairs[:, 0] // 40, pairs[:, 1] // 40)
    expected = np.array([0, *((11 - distance) * (40 - distance) for distance in range(1, 11))])
    seen = (pairs[:, 0] - pairs[:, 1]).abs().bincount() / len(pairs)
    np.testing.assert_allclose(seen, expected / expected.sum(), atol=0.005)


def test_walks_stay_on_their_device_and_never_read_it():
    walker = Walker(sparse.csr_array(WEIGHTS), torch.device("meta"), p=2)
    with FakeTensorMode(allow_non_fake_inputs=True):
        pairs = window_pairs(walker.walk(5, 4, None), 2, 3, None)
    assert (pairs.shape, pairs.dtype, pairs.device.type) == ((15, 2), torch.int32, "meta")
