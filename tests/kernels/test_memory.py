import psutil
import pytest
import torch

from gpu_embed import InputError, host
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.options import TrainingOptions

CPU = torch.device("cpu")
linux = pytest.mark.skipif(not psutil.LINUX, reason="needs Linux")


def test_a_plan_that_does_not_fit_gives_its_estimate_and_the_advice():
    plan = MemoryPlan({"ids": 5 * 10**6, "tables": 3 * 10**9})
    plan.require(plan.total, "Lower `dim`.")
    with pytest.raises(InputError, match=r"3.0 GB \(tables 3.0 GB, ids 5.0 MB\).*only 1.0 MB. Lower `dim`."):
        plan.require(MemoryPlan.budget(TrainingOptions(memory=0.001), CPU), "Lower `dim`.")


def test_the_option_cannot_promise_more_than_there_is():
    assert 0 < MemoryPlan.budget(TrainingOptions(memory=1e9), CPU) <= psutil.virtual_memory().total


@linux
def test_a_limit_on_the_address_space_counts(monkeypatch):
    cap = psutil.Process().memory_info().vms + 10**8
    monkeypatch.setattr(psutil.Process, "rlimit", lambda _, kind: (cap if kind == psutil.RLIMIT_AS else -1, -1))
    assert MemoryPlan.budget(TrainingOptions(), CPU) == pytest.approx(10**8, rel=0.2)


@linux
@pytest.mark.parametrize(
    "files",
    [
        {"job/memory.max": "9000", "job/memory.current": "5000", "job/memory.stat": "anon 4000\ninactive_file 1000"},
        {"memory/memory.limit_in_bytes": "9000", "memory/memory.usage_in_bytes": "4000", "memory/memory.stat": ""},
    ],
)
def test_a_limit_on_a_control_group_above_counts(monkeypatch, tmp_path, files):
    for name, text in (
        files | {"own": "0::/job/step", "job/step/memory.max": "max", "job/step/memory.stat": ""}
    ).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(host, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(host, "_OWN_CGROUPS", tmp_path / "own")
    assert MemoryPlan.budget(TrainingOptions(), CPU) == 5000
