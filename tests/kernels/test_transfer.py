import numpy as np
import torch

from benchmarks.gpu.pretend_cuda import pretend_cuda
from gpu_embed.kernels.transfer import download, upload


def test_many_tensors_go_up_without_a_wait_and_come_back_after_one_for_each_dtype():
    arrays = [np.arange(6).reshape(2, 3).T, np.float32(2), np.ones(10**5, "f"), np.zeros((0, 3), "f"), np.arange(4)]
    with pretend_cuda() as card:
        tensors = [upload(each, torch.device("cuda")) for each in arrays]
        assert all(each.is_cuda for each in tensors) and not card.count("wait")
        found = [each.numpy() for each in download([*tensors, torch.ones(2)])]
    assert card.count("wait") == 2
    for back, given in zip(found, [*arrays, np.ones(2, "f")], strict=True):
        np.testing.assert_array_equal(back, given, strict=True)
