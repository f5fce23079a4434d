import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import pytest
import torch

from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import choose_backend


def _use_interpreter():
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(scope="session")
def interpreted():
    """`interpreted(function, *arguments)` calls a module-level function where Triton's kernels run on CPU tensors.

    That is another process, because Triton chooses between compiler and interpreter when it is imported.
    """
    pytest.importorskip("triton")
    with ProcessPoolExecutor(1, get_context("spawn"), initializer=_use_interpreter) as process:
        yield lambda function, *arguments, **named: process.submit(function, *arguments, **named).result()


@pytest.fixture(params=[75, 80, 90], ids="sm_{}".format)
def compiled(request):
    """`compiled(kernel, signature, constants, warps)` gives a kernel's `MachineCode` for each of three cards."""
    pytest.importorskip("triton")
    from benchmarks.gpu.machine_code import compile_for

    return partial(compile_for, request.param)


@pytest.fixture(params=["numba-cpu", "torch-cpu", "torch-cuda", "triton-cuda"])
def any_backend(request):
    name, device = request.param.split("-")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    try:
        return choose_backend(device, name)
    except InputError as error:
        pytest.skip(str(error))
