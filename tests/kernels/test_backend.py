import os
import subprocess
import sys
from unittest.mock import Mock

import pytest
import torch

from benchmarks.gpu.pretend_cuda import pretend_cuda
from gpu_embed.errors import InputError
from gpu_embed.kernels import backend
from gpu_embed.kernels.backend import choose_backend, working_backends


@pytest.fixture(autouse=True)
def forget_faults():
    backend.fault.cache_clear()
    yield
    backend.fault.cache_clear()


@pytest.fixture
def driver(monkeypatch):
    """Stands in for Triton's driver, which needs a real card."""
    runtime = Mock()
    monkeypatch.setitem(sys.modules, "triton.runtime", runtime)
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    return runtime.driver.active


def test_auto_takes_numba_on_the_cpu_and_torch_without_it(monkeypatch):
    assert str(choose_backend("cpu")) == "numba on the CPU"
    backend.fault.cache_clear()
    monkeypatch.setitem(sys.modules, "numba", None)
    assert choose_backend("cpu").name == "torch"
    with pytest.raises(InputError, match="`backend='numba'` cannot run here"):
        choose_backend("cpu", "numba")


@pytest.mark.parametrize(("capability", "name"), [((8, 0), "triton"), ((12, 0), "triton"), ((7, 5), "torch")])
def test_auto_takes_triton_on_the_cards_that_it_supports(driver, capability, name):
    with pretend_cuda(capability):
        assert choose_backend() == working_backends("cuda")[0] == backend.Backend(name, torch.device("cuda"))
        assert choose_backend(backend="triton").name == "triton"
        assert choose_backend(backend="numba").device.type == "cpu"
        with pytest.raises(InputError, match="only on the CPU"):
            choose_backend("cuda", "numba")


def test_a_triton_that_cannot_compile_is_passed_over_unless_asked_for(driver):
    driver.get_current_target.side_effect = RuntimeError("Failed to find C compiler.\nA second line")
    with pretend_cuda((8, 0)):
        assert choose_backend() == backend.Backend("torch", torch.device("cuda"))
        with pytest.raises(InputError, match="C compiler") as caught:
            choose_backend(backend="triton")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("error_of", [lambda _: float("nan"), lambda _: 1 / 0])
def test_a_check_that_gives_no_number_has_failed(error_of):
    chosen = backend.Backend("triton", torch.device("cuda"), automatic=True)
    assert backend.verified(chosen, "LINE", error_of).name == "torch"


def test_what_needs_a_gpu_says_so(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    assert working_backends("cuda") == []
    for asked in ({"device": "cuda"}, {"backend": "triton"}):
        with pytest.raises(InputError, match="CUDA GPU"):
            choose_backend(**asked)


def test_the_interpreter_allows_triton_on_the_cpu(interpreted):
    assert str(interpreted(choose_backend, "cpu", "triton")) == "triton on the CPU"


def test_pyg_names_its_packages(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_sparse", None)
    with pytest.raises(InputError, match="Install torch-sparse and torch-scatter"):
        choose_backend("cpu", "pyg")


_CACHED_RUN = """
import torch
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.line.check import line_error
from gpu_embed.kernels.line.on_numba import Shape, cell_kernel
for dim in {dims}:
    assert line_error(Backend("numba", torch.device("cpu")), dim) < 1e-4
    print(len(cell_kernel(Shape(dim, 5, 8)).stats.cache_hits))
"""


def test_the_disk_cache_keeps_widths_apart_also_without_avx512(tmp_path):
    def hits(*dims):
        settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_CPU_NAME": "generic"}
        command = [sys.executable, "-c", _CACHED_RUN.format(dims=dims)]
        return subprocess.run(command, env=settings, capture_output=True, text=True, check=True).stdout.split()

    assert hits(20) == ["0"]
    assert hits(21, 20) == ["0", "1"]


_WITHOUT_PRIVATE_NAMES = """
import numba, numba.core.caching, numba.core.codegen, torch
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.line.check import line_error
del numba.core.caching.IndexDataCacheFile, numba.core.cpu._options_mixin._nrt
del numba.core.codegen.CPUCodegen.magic_tuple
assert line_error(Backend("numba", torch.device("cpu")), 8) < 1e-4
"""


def test_line_runs_on_a_numba_whose_private_names_have_changed():
    subprocess.run([sys.executable, "-c", _WITHOUT_PRIVATE_NAMES], check=True)


@pytest.mark.parametrize("name", ["__init__", "_load_overload", "_save_overload"])
def test_a_kernel_runs_whatever_fails_inside_numbas_cache(name, monkeypatch):
    from numba.core.caching import Cache

    from gpu_embed.kernels.jit import compiled

    monkeypatch.delattr(Cache, name)
    assert compiled(lambda number: 2 * number)(4) == 8
