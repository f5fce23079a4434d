"""One behaviour suite for every back end. Without a GPU, Triton's share is in test_line_triton.py."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import sparse
from torch.nn.functional import logsigmoid

from benchmarks.harness.line_runs import LineRun
from gpu_embed.data.generate import generate_star
from gpu_embed.data.networks import EdgeType
from gpu_embed.kernels.backend import TOLERANCE, choose_backend
from gpu_embed.kernels.line import Branch, LineTrainer, empty_table, initial_table
from gpu_embed.kernels.line.check import line_error
from gpu_embed.kernels.line.on_torch import draw_groups
from gpu_embed.readers.labels import read_labels
from gpu_embed.readers.star import read_star

DIM = 100
CENTERS = 5000  # three blocks on the CPU


def linked(columns, weights=None):
    """Centre i has the one attribute node `columns[i]`."""
    return sparse.csr_array((np.ones(len(columns)) if weights is None else weights, (range(len(columns)), columns)))


def start(matrix, backend, kind=0, seed=0):
    center, attribute = (initial_table(rows, DIM, backend.device, rows) for rows in matrix.shape)
    return Branch(kind, center, attribute, seed)


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.mark.parametrize("shared", [1, 8])
def test_a_group_is_one_gradient_step_on_equation_3(any_backend, shared):
    trainer = LineTrainer(any_backend, [linked(np.arange(900))], DIM, shared=shared)
    tables = torch.randn(2, 900, DIM, generator=torch.Generator().manual_seed(0)).to(any_backend.device) * 0.5
    before, branch = tables.clone().requires_grad_(), Branch(0, *tables, 3)
    attributes, centers = (rows[0] for rows in draw_groups(trainer._job(branch), trainer.shape, 0, 1))
    own, linked_centers, noise = before[1, attributes], before[0, centers[:shared]], before[0, centers[shared:]]
    objective = logsigmoid((own * linked_centers).sum(1)).sum() + logsigmoid(-own @ noise.T).sum()
    trainer.train([branch], shared, 0.1)
    torch.testing.assert_close(tables, before + 0.1 * torch.autograd.grad(objective, before)[0], atol=1e-5, rtol=0)


@pytest.mark.parametrize(("dim", "negatives", "shared"), [(1, 5, 8), (16, 1, 3), (37, 20, 2), (4096, 5, 8)])
def test_awkward_shapes_match_torch(any_backend, dim, negatives, shared):
    assert line_error(any_backend, dim, negatives=negatives, shared=shared) < TOLERANCE


def test_edges_are_drawn_by_weight_and_noise_by_degree(any_backend):
    """With centres at 0 and attribute nodes at 1, a tiny rate counts a centre's edges less its turns as noise."""
    heavy = np.arange(CENTERS) % 2 == 0
    matrix, samples, rate = linked(np.arange(CENTERS), np.where(heavy, 9.0, 1.0)), 200_000, 1e-7
    branch = start(matrix, any_backend)
    branch.center.zero_()
    branch.attribute.fill_(1)
    LineTrainer(any_backend, [matrix], DIM).train([branch], samples, rate)
    counts = branch.center[:, 0].cpu().numpy() / (0.5 * rate * samples)
    noise = 9**0.75 / (9**0.75 + 1)
    assert counts.sum() == pytest.approx(1 - 5, rel=0.005)
    assert counts[~heavy].sum() == pytest.approx(0.1 - 5 * (1 - noise), abs=0.02)


HUBS = {
    "on every centre": linked(np.zeros(CENTERS, int)),
    "two values": linked(np.arange(CENTERS) % 2),
    "a giant among small ones": linked(np.arange(CENTERS) * (np.arange(CENTERS) % 10 == 0)),
    "one edge": sparse.csr_array(([1.0], ([7], [0])), (CENTERS, 1)),
    "a centre on everything": sparse.csr_array(linked(np.arange(CENTERS) * (np.arange(CENTERS) % 2)).T),
    "extreme weights": linked(np.arange(CENTERS) // 5, np.where(np.arange(CENTERS) % 3, 1e-30, 1e30)),
    "weights past float64": linked(np.arange(CENTERS) // 5, np.where(np.arange(CENTERS) % 3, 1e-320, 1e308)),
}


@pytest.mark.parametrize("name", HUBS)
def test_hubs_do_not_blow_up(any_backend, name):
    matrix = HUBS[name].copy()
    matrix.resize(CENTERS, matrix.shape[1])
    branch = start(matrix, any_backend)
    branch.center.mul_(100)  # as long as trained vectors
    samples = 20_000 if name in ("one edge", "a centre on everything") else 300_000
    LineTrainer(any_backend, [matrix], DIM).train([branch], samples, 0.025)
    assert max(table.norm(dim=1).max() for table in (branch.center, branch.attribute)) < 10


def test_planted_classes_are_learnt_beside_a_tiny_type(any_backend):
    network = generate_star(1000, types={"tiny": (4, 40, 0.9), "word": (400, 20_000, 0.5)})
    assert LineRun(network, any_backend, branches=2).advance(4, 100_000).score() > 90


@pytest.mark.parametrize("name", ["numba", "torch"])
def test_the_bytes_depend_on_neither_the_batch_nor_the_threads(name, threads):
    backend = choose_backend("cpu", name)
    matrices = [edges.matrix for edges in generate_star(CENTERS).types.values()] + [HUBS["two values"]]

    def centers(kinds, thread_count, seed=5):
        threads(thread_count)
        branches = [start(matrices[kind], backend, kind, seed) for kind in kinds]
        LineTrainer(backend, matrices, DIM).train(branches, 50_000, 0.025)
        return torch.stack([branch.center for branch in branches])

    alone = torch.cat([centers([kind], 1) for kind in (0, 3, 4)])
    assert torch.equal(centers([0, 3, 4], 2), alone)
    assert torch.equal(centers([3], 5)[0], alone[1])
    assert not torch.equal(centers([0], 1, seed=6)[0], alone[0])


def test_an_error_in_one_thread_stops_the_rest(threads, monkeypatch):
    threads(3)
    monkeypatch.setattr("gpu_embed.kernels.line.on_numba.cell_kernel", lambda _: lambda *arguments: 1 / 0)
    backend, matrix = choose_backend("cpu", "numba"), HUBS["extreme weights"]
    with pytest.raises(ZeroDivisionError):
        LineTrainer(backend, [matrix], DIM).train([start(matrix, backend)], 100_000, 0.025)


def test_no_edges_or_no_samples_change_nothing(any_backend):
    matrices = [sparse.csr_array((9, 9)), linked(np.arange(9))]
    trainer, branch = LineTrainer(any_backend, matrices, DIM), start(matrices[0], any_backend)
    before = branch.center.clone()
    trainer.train([branch], 100, 0.025)
    trainer.train([replace(branch, kind=1)], 0, 0.025)
    assert torch.equal(branch.center, before)


@pytest.mark.parametrize("table", [torch.zeros(8, DIM), torch.zeros(DIM, 9).T, torch.zeros(9, DIM).half()])
def test_a_table_that_does_not_fit_is_refused(table):
    trainer = LineTrainer(choose_backend("cpu"), [linked(np.arange(9))], DIM)
    with pytest.raises(ValueError, match="contiguous float32"):
        trainer.train([Branch(0, table, torch.zeros(9, DIM), 0)], 8, 0.025)


def test_the_start_is_lines_and_lies_at_a_cache_line():
    table = initial_table(1000, 10, torch.device("cpu"), 0)
    assert (table.min().item(), table.max().item()) == pytest.approx((-0.05, 0.05), abs=1e-3)
    assert empty_table(3, 7, torch.device("cpu")).data_ptr() % 64 == 0


def test_a_gpus_batches_end_within_a_point_of_numba_on_acm(real_data):
    """With the training labels as a further type, whose three attribute nodes are hubs."""
    network = read_star(real_data / "star/acm/edges.tsv.gz", labels=read_labels(real_data / "star/acm/labels.tsv.gz"))
    known, _ = network.labels.split(0.2, 0)[0].split(0.7, 0)
    nodes, classes = known.matrix.nonzero()
    where, shape = (network.ids.rows(known.ids)[nodes], classes), (len(network.ids), len(known.classes))
    label_edges = EdgeType(known.classes, sparse.csr_array((np.ones(len(nodes)), where), shape))
    network = replace(network, types={"label": label_edges, **network.types})
    runs = [LineRun(network, choose_backend("cpu", name)) for name in ("numba", "torch")]
    numba, batched = (run.advance(20, 300_000).score() for run in runs)
    assert numba > 88
    assert batched > numba - 1
