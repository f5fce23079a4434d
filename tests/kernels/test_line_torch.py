"""What only a GPU does in the torch path, as far as a CPU can show it."""

from contextlib import contextmanager, nullcontext

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.harness.line_runs import LineRun
from gpu_embed.data.generate import generate_star
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.line import Branch, LineTrainer, on_torch

NETWORK = generate_star(300, types={"a": (100, 2000, 0.5), "b": (150, 1000, 0.5)})
TORCH = Backend("torch", torch.device("cpu"))
SAMPLES = 9000  # two whole graphs of steps, and a padded rest


class Recorder(TorchDispatchMode):
    """Notes every operation that is not a view."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        if not operation.is_view:
            self.calls.append((operation, args, kwargs or {}, result))
        return result


def trained(together=False, graphs=False):
    run = LineRun(NETWORK, TORCH, dim=8, branches=2)
    engine = run.trainer._engine
    engine._capturing = graphs
    if together:
        engine.train = engine.train_together
    run.advance(2, SAMPLES)
    return torch.cat([table for tables in run.tables for table in tables])


def test_branches_in_one_batch_train_as_they_do_alone():
    torch.testing.assert_close(trained(together=True), trained())


def test_the_number_drawn_at_a_time_does_not_matter(monkeypatch):
    expected = trained()
    monkeypatch.setattr(on_torch, "DRAWN_SAMPLES", 1)
    assert torch.equal(trained(), expected)


def test_a_step_is_seven_operations_for_any_number_of_branches():
    engine = LineRun(NETWORK, TORCH, dim=8).advance(1, 8).trainer._engine
    rows, rates = torch.zeros(1, 64, 21, dtype=torch.int64), torch.zeros(1, 64, 21)
    with Recorder() as recorder:
        engine._steps(rows, rates)
    assert len(recorder.calls) == 7


def test_training_stays_on_its_device_and_never_reads_it():
    device, matrices = torch.device("meta"), [edges.matrix for edges in NETWORK.types.values()]
    trainer = LineTrainer(Backend("torch", device), matrices, 8)
    tables = [[torch.empty(rows, 8, device=device) for rows in matrix.shape] for matrix in matrices]
    branches = [Branch(kind, *tables[kind], kind) for kind in (0, 1)]
    trainer.train(branches, 8, 0.025)  # builds the samplers
    with FakeTensorMode(allow_non_fake_inputs=True), Recorder() as recorder:
        trainer.train(branches, SAMPLES, 0.025)
    assert {result.device for *_, result in recorder.calls if isinstance(result, torch.Tensor)} == {device}


class Graph:
    """Stands in for a CUDA graph: a replay repeats the captured operations on the very same tensors."""

    replays = 0

    def replay(self):
        Graph.replays += 1
        for operation, args, kwargs, result in self.calls:
            result.copy_(operation(*args, **kwargs))


@contextmanager
def capture(graph, **_):
    class Deferring(Recorder):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            if operation is not torch.ops.aten.index_add_.default:
                return super().__torch_dispatch__(operation, types, args, kwargs)
            self.calls.append((operation, args, kwargs or {}, args[0]))
            return args[0]

    with Deferring() as recorder:
        yield
    graph.calls = recorder.calls


@pytest.fixture
def cuda_graphs(monkeypatch):
    stand_ins = {"CUDAGraph": Graph, "graph": capture, "stream": nullcontext}
    for name, stand_in in (stand_ins | dict.fromkeys(["graph_pool_handle", "current_stream"], object)).items():
        monkeypatch.setattr(torch.cuda, name, stand_in)


def test_replayed_steps_equal_eager_ones(cuda_graphs):
    assert torch.equal(trained(together=True, graphs=True), trained(together=True))
    assert Graph.replays == 3


def test_a_failed_capture_falls_back_with_one_notice(cuda_graphs, monkeypatch, caplog):
    def refuse(*_, **__):
        raise RuntimeError("operation not permitted when stream is capturing")

    monkeypatch.setattr(torch.cuda, "graph", refuse)
    assert torch.equal(trained(graphs=True), trained())
    assert caplog.text.count("without CUDA graphs") == 1
