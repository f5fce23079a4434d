"""Search in batched torch: the specification. A block of rows at a time goes through a matrix product."""

from collections.abc import Callable

import torch
import torch.nn.functional as F

GROUP = 32  # columns that `best_columns` judges by their maximum
_SCRATCH = {"cpu": 2**23, "cuda": 2**26}  # numbers in a block of keys, or of decoded rows

Found = tuple[torch.Tensor, torch.Tensor]  # keys and columns or rows, both (queries, k)


def scratch_size(device: torch.device) -> int:
    return _SCRATCH.get(device.type, _SCRATCH["cuda"])


def key_type(planes: int, dim: int, cosine: bool) -> torch.dtype:
    """float32 wherever it is exact, because most cards divide float64 dozens of times more slowly.

    With squared lengths up to M, the cosine's keys are at most M, and unequal ones at least 1 / M² apart.
    """
    longest = dim * 4 ** max(0, planes - 2)
    return torch.float64 if cosine and longest**3 >= 2**23 else torch.float32


def best_columns(keys: torch.Tensor, k: int) -> Found:
    """The k greatest of each row of `keys`, ties by column, which `torch.topk` does not promise.

    They lie in the k groups with the best maxima, so only those are sorted.
    """
    count, width = keys.shape
    if width <= 2 * k * GROUP:
        best, columns = keys.sort(dim=1, descending=True, stable=True)
        return best[:, :k], columns[:, :k]
    if width % GROUP:
        keys = F.pad(keys, (0, -width % GROUP), value=-torch.inf)
    grouped = keys.view(count, -1, GROUP)
    groups = best_groups(grouped.amax(dim=2), k)
    return best_in_groups(grouped.gather(1, groups[:, :, None].expand(-1, -1, GROUP)), groups, k)


def best_groups(maxima: torch.Tensor, k: int) -> torch.Tensor:
    """(queries, k) numbers of groups, ascending so that their columns stay in order."""
    return best_columns(maxima, k)[1].sort(dim=1).values


def best_in_groups(keys: torch.Tensor, groups: torch.Tensor, k: int) -> Found:
    """`keys` is (queries, groups, size), and holds the columns of the groups that `groups` numbers."""
    size = keys.shape[2]
    best, places = best_columns(keys.flatten(1), k)
    return best, groups.gather(1, places // size) * size + places % size


def best_of_blocks(top: Callable[[slice], Found], count: int, block: int, k: int) -> Found:
    """Merge the best k of each block of rows. `top` counts columns from its block's start."""
    keys, rows = top(slice(0, min(block, count)))
    for start in range(block, count, block):
        more, columns = top(slice(start, min(start + block, count)))
        keys, places = best_columns(torch.cat([keys, more], dim=1), k)
        rows = torch.cat([rows, columns + start], dim=1).gather(1, places)
    return keys, rows


def decode(planes: torch.Tensor, dim: int) -> torch.Tensor:
    """(planes, words, rows) to (rows, dim) float32."""
    octets = planes.permute(0, 2, 1).clone(memory_format=torch.contiguous_format).view(-1).view(torch.uint8)
    shifts = torch.arange(8, dtype=torch.uint8, device=planes.device)
    bits = (octets[:, None] >> shifts & 1).view(torch.int8).view(len(planes), planes.shape[2], -1)[:, :, :dim]
    sizes = sum(marked << shift for shift, marked in enumerate(bits[1:])) if len(planes) > 1 else 1
    return ((1 - 2 * bits[0]) * sizes).float()


def top_codes(
    planes: torch.Tensor, queries: torch.Tensor, *, dim: int, k: int, cosine: bool, allowed: torch.Tensor | None
) -> Found:
    asked = decode(queries, dim)

    def keys_of(rows: slice) -> torch.Tensor:
        values = decode(planes[:, :, rows], dim)
        dots = asked @ values.T  # whole numbers below 2^24, so exact
        if not cosine:
            return dots
        squares = values.square().sum(dim=1).clamp_(min=1)
        return dots.to(key_type(len(planes), dim, cosine)).mul_(dots.abs()).div_(squares)

    return top_keys(keys_of, asked, planes.shape[2], k, allowed)


def top_floats(
    vectors: torch.Tensor, queries: torch.Tensor, *, k: int, scales: torch.Tensor | None, allowed: torch.Tensor | None
) -> Found:
    def keys_of(rows: slice) -> torch.Tensor:
        dots = queries @ vectors[rows].T
        return dots if scales is None else dots.mul_(scales[rows])

    return top_keys(keys_of, queries, len(vectors), k, allowed)


def top_keys(
    keys_of: Callable[[slice], torch.Tensor], queries: torch.Tensor, count: int, k: int, allowed: torch.Tensor | None
) -> Found:
    def top(rows: slice) -> Found:
        keys = keys_of(rows)
        return best_columns(keys if allowed is None else keys.masked_fill_(~allowed[rows], -torch.inf), k)

    groups = max(1, scratch_size(queries.device) // max(queries.shape) // GROUP)
    return best_of_blocks(top, count, groups * GROUP, k)
