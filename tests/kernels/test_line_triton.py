import numpy as np
import pytest
import torch
from scipy import sparse

from gpu_embed.kernels.backend import TOLERANCE, Backend
from gpu_embed.kernels.line import Branch, LineTrainer
from gpu_embed.kernels.line.check import line_error
from gpu_embed.kernels.line.edges import Shape

TRITON, TORCH = (Backend(name, torch.device("cpu")) for name in ("triton", "torch"))
SIGNATURE = {"descriptors": "*i64", "groups": "i32", "rate": "fp32", "damping": "fp32"}


@pytest.mark.parametrize(
    ("dim", "negatives", "shared"), [(100, 5, 8), (128, 1, 1), (1, 5, 8), (37, 3, 3), (4096, 2, 2)]
)
def test_the_kernel_matches_torch(interpreted, dim, negatives, shared):
    assert interpreted(line_error, TRITON, dim, negatives=negatives, shared=shared) < TOLERANCE


def hub_changes(backend):
    """Four groups in flight on a two-value type, with so little gradient that their order hardly matters."""
    matrix = sparse.csr_array((np.ones(500), (np.arange(500), np.arange(500) % 2)))
    trainer = LineTrainer(backend, [matrix], 4, negatives=1)
    trainer._engine._processors = 132
    center, attribute = torch.zeros(500, 4), torch.zeros(2, 4)
    center[:, 0] = 1e-3 * torch.randn(500, generator=torch.Generator().manual_seed(0))
    attribute[:, 1] = 1e-3
    job = trainer._job(Branch(0, center, attribute, 0))
    before = torch.cat([center, attribute])
    job.edges.center_hits.mul_(1e4)
    job.edges.attribute_hits.mul_(1e4)
    trainer._engine.train([job], 1024, 0.025)
    return torch.cat([center, attribute]) - before


def test_several_programs_cover_the_groups_and_damp_as_torch_does(interpreted):
    changes, expected = interpreted(hub_changes, TRITON), hub_changes(TORCH)
    assert (changes - expected).norm() < 0.02 * expected.norm()


@pytest.mark.parametrize("shape", [Shape(100, 5, 8), Shape(128, 1, 1)], ids=str)
def test_the_machine_code_has_wide_loads_relaxed_atomics_and_no_spills(compiled, shape):
    from gpu_embed.kernels.line.on_triton import kernel_constants, line_kernel, warp_count

    code = compiled(line_kernel, SIGNATURE, kernel_constants(shape), warp_count(shape))
    rows = 2 * shape.shared + 1  # the loop over the noise centres is not unrolled
    assert code.count(r"LDG\.E\.128\.STRONG") == code.count("LDG.*STRONG") == rows
    vector_atomics = compiled.args[0] >= 90
    assert code.count("RED.*ADD.F32") == (rows if vector_atomics else 4 * rows)
    assert code.count("MEMBAR|ATOM") == code.spilled_bytes == 0
