"""Walker's alias tables, and the counter-based integer draws that every back end makes from them.

Draw number i of a seed is SplitMix64's i-th output. Multiplied by the table's size, its whole part picks a slot and
its fraction is the coin, so sizes up to 2^31 are sampled evenly and no generator holds any state.
"""

import numpy as np
import torch

GOLDEN, MIX_1, MIX_2 = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
COIN_BITS = 31


def signed(bits: int) -> int:
    """The int64 with the same low 64 bits."""
    return (bits + 2**63) % 2**64 - 2**63


def alias_table(weights: np.ndarray) -> np.ndarray:
    """(len(weights), 2) int32: slot i stands for i when the coin is below column 0, and else for column 1.

    Vose's sweep, by prefix sums: heavy slots fill the light ones in order, and the next heavy one makes up for
    what its predecessor gave beyond its surplus.
    """
    mass = weights / weights.max()  # first, so that the sum cannot overflow
    mass *= len(mass) / mass.sum()
    table = np.empty((len(mass), 2), np.int32)
    table[:, 1] = np.arange(len(mass), dtype=np.int32)
    light, heavy = np.flatnonzero(mass < 1), np.flatnonzero(mass >= 1)
    if len(light) and len(heavy):
        needed, offered = np.r_[0, np.cumsum(1 - mass[light])], np.cumsum(mass[heavy] - 1)
        table[light, 1] = heavy[np.searchsorted(offered[:-1], needed[:-1], side="right")]
        table[heavy[:-1], 1] = heavy[1:]
        mass[heavy] = 1 + offered - needed[np.searchsorted(needed[:-1], offered)]
    table[:, 0] = np.clip(mass * 2**COIN_BITS, 0, 2**COIN_BITS - 1)
    return table


def segment_tables(weights: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """One alias table for each slice between `bounds`, end to end. It has no rows when all weights are equal."""
    if weights.min() == weights.max():
        return np.empty((0, 2), np.int32)
    return np.concatenate([alias_table(part) for part in np.split(weights, bounds[1:-1]) if len(part)])


def _shifted(bits: torch.Tensor, places: int) -> torch.Tensor:
    """An unsigned right shift of int64."""
    return (bits >> places) & ((1 << (64 - places)) - 1)


def random_bits(seed: int, counters: torch.Tensor) -> torch.Tensor:
    """64 random bits for each int64 counter."""
    bits = counters * signed(GOLDEN) + signed(seed)
    bits = (bits ^ _shifted(bits, 30)) * signed(MIX_1)
    bits = (bits ^ _shifted(bits, 27)) * signed(MIX_2)
    return bits ^ _shifted(bits, 31)


def draw(bits: torch.Tensor, size: int, table: torch.Tensor) -> torch.Tensor:
    """An int64 position below `size` for each of `bits`; evenly when the table has no rows."""
    scaled = _shifted(bits, 32) * size + (((bits & 0xFFFFFFFF) * size) >> 32)  # 32.32 fixed point
    slots = scaled >> 32
    if not len(table):
        return slots
    threshold, other = table[slots].unbind(-1)
    return torch.where((scaled & 0xFFFFFFFF) >> 1 < threshold, slots, other)
