"""Search over packed codes in Triton, by popcounts, without a matrix of queries by rows.

The first launch keeps only each tile's best key. The best k rows lie in the best k tiles, which a second scores again.
"""

import os

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

from gpu_embed.kernels.search.on_torch import Found, best_groups, best_in_groups, best_of_blocks, key_type, scratch_size

# A program is one warp, so that a tile's maximum needs no shared memory.
TILE = 256  # rows
QUERIES = {1: 4, 2: 4, 3: 2, 4: 1}  # that share one read of a tile, by planes: what the registers hold
_INTERPRETED = tl.constexpr(os.environ.get("TRITON_INTERPRET") == "1")


@triton.jit
def _popcount(word: tl.tensor) -> tl.tensor:
    # The interpreter has no libdevice, and the compiler does not always see POPC in the shifts.
    return _popcount_by_shifts(word) if _INTERPRETED else libdevice.popc(word)


@triton.jit
def _popcount_by_shifts(word: tl.tensor) -> tl.tensor:
    word = word.to(tl.uint64, bitcast=True)
    word -= (word >> 1) & 0x5555555555555555
    word = (word & 0x3333333333333333) + ((word >> 2) & 0x3333333333333333)
    word = (word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F
    return ((word * 0x0101010101010101) >> 56).to(tl.int32)


@triton.jit
def _signed_count(both: tl.tensor, unlike: tl.tensor) -> tl.tensor:
    return _popcount(both) - 2 * _popcount(both & unlike)


@triton.jit
def score_tiles(
    planes: tl.tensor,
    queries: tl.tensor,
    allowed: tl.tensor,
    chosen: tl.tensor,
    out: tl.tensor,
    count: int,
    asked: int,
    first: int,
    stop: int,
    dim: int,
    BITS: tl.constexpr,
    WORDS: tl.constexpr,
    COSINE: tl.constexpr,
    MASKED: tl.constexpr,
    MAXIMA: tl.constexpr,
    QUERIES: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    """With MAXIMA, `out` is (queries, tiles). Without, it is (queries, k, TILE), for the tiles in `chosen`."""
    # Neighbouring programs take the same tile for other queries, and find it in the cache.
    groups = tl.cdiv(asked, QUERIES)
    place, group = (tl.program_id(0) // groups).to(tl.int64), tl.program_id(0) % groups
    query, places = group * QUERIES + tl.arange(0, QUERIES), (tl.num_programs(0) // groups).to(tl.int64)
    slot = query * places + place
    tile = place if MAXIMA else tl.load(chosen + group * places + place)
    row = first + tile * TILE + tl.arange(0, TILE)
    # Past the end, the last row and query are read again, and their keys are dropped.
    mine, theirs = planes + tl.minimum(row, stop - 1)[None, :], queries + tl.minimum(query, asked - 1)[:, None]
    step = tl.cast(count, tl.int64) * WORDS
    dot, square = tl.zeros((QUERIES, TILE), tl.int32), tl.zeros((1, TILE), tl.int32)
    for _ in range(WORDS):
        unlike = tl.load(mine) ^ tl.load(theirs)
        if BITS == 1:
            dot -= 2 * _popcount(unlike)
        else:
            ones, one = tl.load(mine + step), tl.load(theirs + WORDS * asked)
            twos = tl.load(mine + 2 * step) if BITS > 2 else tl.zeros_like(ones)
            two = tl.load(theirs + 2 * WORDS * asked) if BITS > 2 else tl.zeros_like(one)
            fours = tl.load(mine + 3 * step) if BITS > 3 else tl.zeros_like(ones)
            four = tl.load(theirs + 3 * WORDS * asked) if BITS > 3 else tl.zeros_like(one)
            # A value has one magnitude, so the pairs with the same product can share a popcount.
            dot += _signed_count(ones & one, unlike)
            if BITS > 2:
                dot += 2 * _signed_count(ones & two | twos & one, unlike)
                dot += 4 * _signed_count(ones & four | twos & two | fours & one, unlike)
            if BITS > 3:
                dot += 8 * _signed_count(twos & four | fours & two, unlike)
                dot += 16 * _signed_count(fours & four, unlike)
            if COSINE:
                square += _popcount(ones) + 4 * _popcount(twos) + 16 * _popcount(fours)
        mine += count
        theirs += asked
    if COSINE and out.dtype.element_ty == tl.float64:
        keys = dot.to(tl.float64) * tl.abs(dot).to(tl.float64) / tl.maximum(square, 1).to(tl.float64)
    elif COSINE:  # a plain float32 division is only approximate
        keys = tl.math.div_rn((dot * tl.abs(dot)).to(tl.float32), tl.maximum(square, 1).to(tl.float32))
    else:
        keys = (dot + dim if BITS == 1 else dot).to(tl.float32)
    live = row < stop
    if MASKED:
        live &= tl.load(allowed + row, mask=live, other=0) != 0
    keys = tl.where(live[None, :], keys, float("-inf"))
    if MAXIMA:
        tl.store(out + slot, tl.max(keys, axis=1), mask=query < asked)
    else:
        tl.store(out + slot[:, None] * TILE + tl.arange(0, TILE)[None, :], keys)


def top_codes(
    planes: torch.Tensor, queries: torch.Tensor, *, dim: int, k: int, cosine: bool, allowed: torch.Tensor | None
) -> Found:
    (bits, words, count), asked = planes.shape, queries.shape[2]
    mask = planes if allowed is None else allowed.view(torch.uint8)

    def launch(rows: slice, shape: tuple[int, ...], chosen: torch.Tensor | None) -> torch.Tensor:
        out = planes.new_empty(shape, dtype=key_type(bits, dim, cosine))
        together = min(QUERIES[bits], triton.next_power_of_2(asked)) if chosen is None else 1
        arrays = planes, queries, mask, planes if chosen is None else chosen, out
        constants = bits, words, cosine, allowed is not None, chosen is None, together, TILE
        grid = (shape[1] * triton.cdiv(asked, together),)
        score_tiles[grid](
            *arrays, count, asked, rows.start, rows.stop, dim, *constants, num_warps=1, enable_fp_fusion=True
        )
        return out

    def top(rows: slice) -> Found:
        maxima = launch(rows, (asked, triton.cdiv(rows.stop - rows.start, TILE)), None)
        chosen = best_groups(maxima, k).contiguous()
        return best_in_groups(launch(rows, (*chosen.shape, TILE), chosen), chosen, k)

    return best_of_blocks(top, count, max(1, scratch_size(planes.device) // asked) * TILE, k)
