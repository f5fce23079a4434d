"""The pretend device refuses what CUDA refuses, and counts as its docstring says."""

import numpy as np
import pytest
import torch

from benchmarks.gpu.pretend_cuda import pretend_cuda

HOST = torch.eye(4)
REFUSED = {
    "sum": lambda x: x + HOST,
    "product": lambda x: HOST @ x[0],
    "cat": lambda x: torch.cat([x, HOST]),
    "forgotten device": lambda x: x * torch.ones(4),
    "into a host scalar": lambda x: torch.zeros(()).add_(x.sum()),
    "host index_select": lambda x: x.index_select(0, torch.arange(2)),
    "device index": lambda x: HOST[x[0].long()],
    "host values": lambda x: x.index_put_((x[0].long(),), HOST),
    "host generator": lambda x: x.normal_(generator=torch.Generator()),
    "host generator in a factory": lambda x: torch.rand(2, device=x.device, generator=torch.Generator()),
    "device generator": lambda x: torch.rand(2, generator=torch.Generator(x.device)),
    "numpy": lambda x: x[1:].numpy(),
    "array": np.asarray,
    "host module": lambda x: torch.nn.Linear(4, 4)(x),
}
COUNTED = {  # operations and waits
    "views": (lambda x: x.T[1:, None].unsqueeze(0).detach().to("cuda").float(), 0, 0),
    "allocation": (torch.empty_like, 0, 0),
    "host work": (lambda x: (HOST @ HOST).sum().item(), 0, 0),
    "arithmetic": (lambda x: (x @ x).relu_() * torch.tensor(2.0), 3, 0),
    "foreach": (lambda x: torch._foreach_mul_(list(x), 2), 1, 0),
    "item": (lambda x: float(x[0, 0]), 1, 1),
    "tolist": (lambda x: x.tolist(), 1, 1),
    "download": (lambda x: x.cpu().numpy(), 1, 1),
    "copy_": (lambda x: torch.empty(4, 4).copy_(x), 1, 1),
    "upload": (lambda x: torch.tensor([1, 2], device=x.device), 1, 1),
    "as_tensor": (lambda x: torch.as_tensor(np.ones(2), device="cuda"), 1, 1),
    "small upload": (lambda x: HOST.to(x.device, non_blocking=True), 1, 0),
    "pageable upload": (lambda x: torch.ones(10**5).to(x.device, non_blocking=True), 1, 1),
    "pinned upload": (lambda x: torch.ones(10**5).pin_memory().cuda(non_blocking=True), 1, 0),
    "list index": (lambda x: x[[0, 2]], 2, 1),
    "mask": (lambda x: x[x > 0], 2, 1),
    "masked fill": (lambda x: x.__setitem__(x > 0, 1), 2, 0),
    "nonzero": (torch.nonzero, 1, 1),
    "eigh": (torch.linalg.eigh, 1, 1),
    "solve": (lambda x: torch.linalg.solve(x, x), 2, 1),
    "solve_ex": (lambda x: torch.linalg.solve_ex(x, x), 1, 0),
    "many inverses": (lambda x: torch.linalg.inv_ex(x.expand(17, 4, 4)), 1, 1),
    "a wide inverse": (lambda x: torch.linalg.inv_ex(torch.eye(129, device=x.device)), 2, 1),
    "batched cholesky_solve": (lambda x: torch.cholesky_solve(x.expand(2, 4, 4), x), 1, 1),
    "batched cholesky_ex": (lambda x: torch.linalg.cholesky_ex(x.expand(17, 4, 4)), 1, 0),
    "batched qr": (lambda x: torch.linalg.qr(x.expand(5, 4, 4)), 5, 0),
}


@pytest.mark.parametrize("mistake", REFUSED)
def test_it_refuses_what_cuda_refuses(mistake):
    with pretend_cuda(), pytest.raises((RuntimeError, TypeError), match="device"):
        REFUSED[mistake](HOST.to("cuda"))


@pytest.mark.parametrize("inference", [False, True])
@pytest.mark.parametrize("case", COUNTED)
def test_the_counts(case, inference):
    work, operations, waits = COUNTED[case]
    with pretend_cuda() as card, torch.inference_mode(inference):
        matrix = HOST.cuda()
        card.events.clear()
        work(matrix)
    assert (card.count("operation"), card.count("wait")) == (operations, waits)
    assert not torch.cuda.is_available() or torch.version.cuda


def test_the_hosts_time_leaves_out_the_devices(monkeypatch):
    now = [0.0]

    def slow(tensor):
        if torch.overrides.has_torch_function_unary(tensor):
            return torch.overrides.handle_torch_function(slow, [tensor], tensor)
        now[0] += 100
        return tensor

    monkeypatch.setattr("time.process_time", lambda: now[0])
    with pretend_cuda() as card:
        now[0] += 1
        slow(HOST.cuda())
        now[0] += 2
    assert (now[0], card.host_seconds) == (103, 3)


def test_backward_passes_stay_on_the_device_and_are_traced_to_their_line():
    with pretend_cuda() as card:
        layer = torch.nn.LSTM(4, 4).to("cuda")
        loss = layer(HOST.cuda())[0].double().sum()
        card.events.clear()
        loss.backward()
        assert all(each.is_cuda and each.grad.device == torch.device("cuda:0") for each in layer.parameters())
    (line,) = card.breakdown("operation", by="line")
    assert line.startswith("benchmarks/test_pretend_cuda.py:")
    assert 0 < card.count("float64") < card.count("operation")
    assert card.count("operation", inside="gpu_embed/kernels") == 0


def test_a_graph_runs_only_when_it_is_replayed_and_may_not_wait():
    with pretend_cuda() as card:
        total, graph = torch.ones(2, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            total += total * 2
        card.events.clear()
        graph.replay()
        graph.replay()
        assert (card.count("operation"), card.count("replayed"), total.tolist()) == (2, 4, [9, 9])
        with pytest.raises(RuntimeError, match="capturing"), torch.cuda.graph(torch.cuda.CUDAGraph()):
            total.sum().item()
