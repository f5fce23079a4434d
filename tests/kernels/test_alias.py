import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gpu_embed.kernels.line.alias import COIN_BITS, alias_table, draw, random_bits, segment_tables, signed

NO_TABLE = torch.empty(0, 2, dtype=torch.int32)


def probabilities(table):
    own = table[:, 0] / 2**COIN_BITS
    return (own + np.bincount(table[:, 1], 1 - own, len(table))) / len(table)


@given(st.lists(st.sampled_from([1e-30, 0.1, 1, 2, 3, 9, 1e30, 1e308]) | st.floats(0.01, 100), min_size=1, max_size=60))
def test_a_table_gives_each_weight_its_share(weights):
    shares = np.array(weights) / max(weights)
    np.testing.assert_allclose(probabilities(alias_table(np.array(weights, float))), shares / shares.sum(), atol=1e-8)


@pytest.mark.parametrize("seed", range(20))
def test_ties_between_running_sums_keep_the_shares(seed):
    weights = np.random.default_rng(seed).permutation([1.0, 2, 3, 2, 1, 3, 2, 2] * 4)
    np.testing.assert_allclose(probabilities(alias_table(weights)), weights / weights.sum(), atol=1e-8)


def test_a_weight_of_nine_is_drawn_nine_times_as_often():
    table = torch.from_numpy(alias_table(np.array([9.0, 1.0])))
    heavy, light = draw(random_bits(0, torch.arange(200_000)), 2, table).bincount()
    assert heavy / light == pytest.approx(9, rel=0.03)


def test_equal_weights_need_no_table():
    assert len(segment_tables(np.full(5, 3.0), np.array([0, 5]))) == 0


def test_segments_are_tables_of_their_own():
    tables = segment_tables(np.array([1.0, 3, 1e-30, 1e-30, 2e-30]), np.array([0, 2, 2, 5]))
    np.testing.assert_allclose(probabilities(tables[:2]), [0.25, 0.75], atol=1e-8)
    np.testing.assert_allclose(probabilities(tables[2:]), [0.25, 0.25, 0.5], atol=1e-8)


def test_the_bits_are_splitmix64():
    published = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert random_bits(0, torch.arange(1, 4)).tolist() == [signed(bits) for bits in published]


@pytest.mark.parametrize("size", [20_858_371, 2**31 - 1])
def test_large_tables_skip_no_position(size):
    drawn = draw(random_bits(1, torch.arange(100_000)), size, NO_TABLE)
    assert drawn.min() >= 0
    for bins in (drawn % 8, drawn * 8 // size):  # a float32 draw would leave low bits at zero
        np.testing.assert_allclose(bins.bincount() / len(drawn), np.full(8, 1 / 8), rtol=0.04)
