"""Search on every back end against brute force on the decoded values."""

from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch._subclasses import FakeTensorMode

from gpu_embed import Codes, Embedding
from gpu_embed.kernels import search
from gpu_embed.kernels.search import on_torch
from gpu_embed.vectors.levels import LEVELS, pack

DIMS = (1, 63, 65, 100)


def brute_force(values, query, k, metric, allowed):
    """Scores and rows, ordered in exact arithmetic."""
    dots, squares = values @ query, (values**2).sum(axis=1).clip(min=1)
    rows = np.flatnonzero(allowed).tolist()
    if metric == "cosine":
        rows = sorted(rows, key=lambda row: -Fraction(int(dots[row] * abs(dots[row])), int(squares[row])))[:k]
        return dots[rows] / np.sqrt(squares[rows] * max(1, query @ query)), rows
    scores = (values != query).sum(axis=1) if metric == "hamming" else dots
    rows = sorted(rows, key=lambda row: scores[row] if metric == "hamming" else -scores[row])[:k]
    return scores[rows], rows


def check(place, levels, dim, count, k, share, seed=0, queries=3):
    rng = np.random.default_rng(seed)
    values = rng.choice(LEVELS[levels], (count, dim))[rng.integers(0, count, count)]  # with repeats, for ties
    values[0] *= levels == 2  # a zero row has no cosine
    asked = np.vstack([values[:1], values[-1:], rng.choice(LEVELS[levels], (queries, dim))])
    allowed = rng.random(count) < share
    codes = Codes.from_values(range(count), values, levels)
    among = None if allowed.all() else np.flatnonzero(allowed)
    for metric in ("dot", "cosine", "hamming")[: 3 if levels == 2 else 2]:
        scores, rows = codes.search(asked, k, metric=metric, among=among, **place)
        expected = [brute_force(values, query, k, metric, allowed) for query in asked]
        assert rows.tolist() == [each for _, each in expected]
        np.testing.assert_allclose(scores, [each for each, _ in expected], atol=1e-6)


def placed(backend):
    return {"backend": backend.name, "device": backend.device.type}


@pytest.mark.parametrize("levels", LEVELS)
def test_codes_match_brute_force(any_backend, levels):
    @settings(max_examples=6)
    @given(st.integers(1, 1500), st.sampled_from([1, 3, 10, 2000]), st.sampled_from([1, 0.5, 0.01]), st.integers(0, 99))
    def holds(count, k, share, seed):
        for dim in DIMS:
            check(placed(any_backend), levels, dim, count, k, share, seed)

    holds()


def test_wide_codes_match_brute_force(any_backend):
    check(placed(any_backend), 7, 4096, 150, 5, 1)


def test_blocks_batches_and_threads_do_not_show(any_backend, monkeypatch):
    from gpu_embed.kernels.search import on_numba

    monkeypatch.setattr(search, "QUERIES", 4)
    monkeypatch.setattr(on_torch, "_SCRATCH", {"cpu": 20_000, "cuda": 20})
    monkeypatch.setattr(on_numba, "_WORTH_A_THREAD", 1)
    monkeypatch.setattr(on_numba, "thread_count", lambda: 3)
    for dim, k, share in ((5, 2, 1), (5, 1500, 0.9), (100, 7, 0.003)):
        check(placed(any_backend), 3, dim, 4001, k, share, queries=7)


@pytest.mark.parametrize("levels", LEVELS)
def test_the_sieve_loses_no_row(monkeypatch, levels):
    from gpu_embed.kernels.search import on_numba

    monkeypatch.setattr(on_numba, "_SIEVE_QUERIES", 1)
    monkeypatch.setattr(on_numba, "_SIEVE_BLOCKS", 1)
    monkeypatch.setattr(on_numba, "thread_count", lambda: 1)
    for dim, k, share in ((65, 1, 1), (100, 3, 1), (127, 2, 0.001)):
        check({"backend": "numba", "device": "cpu"}, levels, dim, 5003, k, share, queries=4)


@pytest.mark.parametrize("levels", LEVELS)
@pytest.mark.parametrize("dim", [1, 64, 100])
def test_the_sieve_passes_a_block_up_to_its_best_count_exactly(levels, dim):
    from numba import njit

    from gpu_embed.kernels.search import sieve

    values = np.random.default_rng(dim).choice(LEVELS[levels], (sieve.ROWS + 8, dim))
    values[-1] = values[7] = LEVELS[levels][0]  # the greatest count there can be
    planes, queries = pack(values[:-8], levels), pack(values[-8:], levels)
    bits, words, _ = planes.shape
    width = sieve.counter_bits(bits, words)

    @njit
    def passes(slices, starts, groups, limit):
        sieve.fill_slices(slices, planes, 0, dim)
        return sieve.any_reaches(slices, starts, groups, bits, width, limit)

    best = (values[-8:] @ values[:-8].T).max(axis=1)
    for dot, starts, groups, offset in zip(best, *sieve.query_terms(queries, dim), strict=True):
        count = offset + ((dot - dim) // 2 if levels == 2 else dot)
        assert [passes(sieve.empty_slices(bits, words), starts, groups, count + more) for more in (0, 1)] == [1, 0]


@pytest.mark.parametrize(("levels", "dim"), [(2, 1), (2, 100), (7, 1)])
def test_a_last_block_and_a_last_batch_of_one_row(any_backend, monkeypatch, levels, dim):
    monkeypatch.setattr(search, "QUERIES", 4)
    monkeypatch.setattr(on_torch, "_SCRATCH", {"cpu": 1, "cuda": 1})
    check(placed(any_backend), levels, dim, 257, 3, 1)


def test_a_thousand_equal_codes_come_in_row_order(any_backend):
    codes = Codes.from_values(range(1000), np.ones((1000, 65)), 2)
    scores, rows = codes.search(np.ones(65), 10, **placed(any_backend))
    assert rows.tolist() == [list(range(10))]
    assert (scores == 65).all()


@pytest.mark.parametrize("metric", ["dot", "cosine"])
def test_floats_match_brute_force(any_backend, metric):
    vectors = np.random.default_rng(0).normal(size=(5000, 33))
    rows = vectors / np.linalg.norm(vectors, axis=1, keepdims=True) if metric == "cosine" else vectors
    expected = rows[:20] @ rows.T
    scores, found = Embedding(range(5000), vectors).search(vectors[:20], 5, metric=metric, **placed(any_backend))
    assert (found == np.argsort(-expected)[:, :5]).all()
    np.testing.assert_allclose(scores, np.take_along_axis(expected, found, 1), rtol=1e-4)


@given(st.integers(1, 9000), st.integers(1, 12), st.integers(2, 500))
def test_best_columns_is_a_stable_sort(width, k, distinct):
    keys = torch.randint(distinct, (3, width), generator=torch.Generator().manual_seed(width)).float()
    assert on_torch.best_columns(keys, k)[1].equal(keys.argsort(dim=1, descending=True, stable=True)[:, :k])


def test_the_torch_path_stays_on_its_device_and_never_waits_for_it():
    with FakeTensorMode():
        planes, allowed = torch.ones(3, 2, 9000, dtype=torch.int64, device="meta"), torch.ones(9000, device="meta") > 0
        keys, rows = on_torch.top_codes(planes, planes[:, :, :4], dim=100, k=3, cosine=True, allowed=allowed)
    assert keys.shape == rows.shape == (4, 3)


def test_float32_keys_are_used_only_while_they_keep_all_cosines_apart():
    widest = max(dim for dim in range(1, 300) if on_torch.key_type(2, dim, True) == torch.float32)
    squares, dots = np.tril_indices(widest + 1)
    keys = dots**2 / squares.clip(min=1)
    assert (widest, len(np.unique(keys.astype(np.float32)))) == (203, len(np.unique(keys)))
    assert on_torch.key_type(3, 51, True) == on_torch.key_type(4, 13, True) == torch.float64


def check_triton(levels):
    place = {"backend": "triton", "device": "cpu"}
    for dim, count, k, share in ((1, 130, 200, 1), (63, 1, 1, 1), (65, 600, 2, 0.3), (100, 200, 1, 1)):
        check(place, levels, dim, count, k, share, queries=0)
    return True


def check_triton_blocks():
    on_torch._SCRATCH["cpu"] = 10
    check({"backend": "triton", "device": "cpu"}, 2, 8, 700, 1, 0.9, queries=3)
    return True


@pytest.mark.parametrize("levels", LEVELS)
def test_triton_matches_brute_force_in_the_interpreter(interpreted, levels):
    assert interpreted(check_triton, levels)


def test_triton_merges_blocks_in_the_interpreter(interpreted):
    assert interpreted(check_triton_blocks)


@pytest.mark.parametrize(("bits", "cosine", "maxima"), [(1, False, True), (4, True, True), (2, True, False)])
def test_triton_compiles_to_popcounts_without_spills(compiled, bits, cosine, maxima):
    from gpu_embed.kernels.search.on_triton import QUERIES, TILE, score_tiles

    signature = dict.fromkeys(["planes", "queries", "chosen"], "*i64") | {"allowed": "*u8"}
    signature |= dict.fromkeys(["count", "asked", "first", "stop", "dim"], "i32")
    signature["out"] = "*fp64" if bits == 4 else "*fp32"
    constants = {"BITS": bits, "WORDS": 2, "COSINE": cosine, "MASKED": cosine, "MAXIMA": maxima, "TILE": TILE}
    code = compiled(score_tiles, signature, constants | {"QUERIES": QUERIES[bits] if maxima else 1}, 1)
    assert code.count("POPC")
    assert not code.spilled_bytes
    assert bool(code.count("DFMA|DMUL|F64")) == (bits == 4)
