import torch

from gpu_embed.curriculum.snapshots import Snapshots

BLOCK = 4 * 10 * 3


def blocks(count):
    return tuple(torch.randn(count, 10, 3, generator=torch.Generator().manual_seed(count)))


def test_a_restored_state_is_the_saved_one_bit_for_bit():
    snapshots, state = Snapshots(10 * BLOCK), blocks(3)
    before = [block.numpy().tobytes() for block in state]
    snapshots.save([()], [state])
    for copy, original in zip(snapshots.fork(state), before, strict=True):
        assert copy.numpy().tobytes() == original
        copy.zero_()
    assert [block.numpy().tobytes() for block in snapshots.restore([()])[0]] == before


def test_shared_blocks_count_once_and_outlive_their_first_state():
    snapshots, (center, first, second) = Snapshots(4 * BLOCK), blocks(3)
    snapshots.save([(), (0,)], [(center, first, second), (*snapshots.fork([center, first]), second)])
    assert snapshots.nbytes == 5 * BLOCK
    snapshots.make_room(BLOCK, pinned=[(0,)], reuse=True)
    assert (snapshots.nbytes, snapshots.nearest((0, 1)), snapshots.nearest((1,))) == (3 * BLOCK, (0,), None)
    reused = {copy.data_ptr() for copy in snapshots.fork([second] * 3)}
    assert {center.data_ptr(), first.data_ptr()} < reused
    assert second.data_ptr() not in reused


def test_the_least_recently_used_state_goes_first():
    snapshots = Snapshots(3 * BLOCK)
    snapshots.save([(0,), (1,), (2,)], [(block,) for block in blocks(3)])
    snapshots.restore([(0,)])
    snapshots.make_room(BLOCK, pinned=[], reuse=False)
    assert [(action,) in snapshots for action in range(3)] == [True, False, True]
