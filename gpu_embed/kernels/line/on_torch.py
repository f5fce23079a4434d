"""LINE in batched torch: the specification of the fused kernels, and the GPU path where Triton cannot run.

The branches' tables are copied into one workspace. A step is seven launches for all of them, never waits for the host,
and is replayed from a CUDA graph.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

import torch

from gpu_embed.errors import notice
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.line.alias import draw, random_bits
from gpu_embed.kernels.line.edges import BATCH_PER_CENTER, DAMPING, MAX_BATCH, Job, Shape

GRAPH_STEPS = 16  # steps in one CUDA graph
DRAWN_SAMPLES = 1 << 19  # of one branch at a time; drawing takes about 70 launches
MAX_GRAPHS = 16  # each holds its steps' memory


def draw_groups(job: Job, shape: Shape, first: int, last: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The attribute rows (groups, shared) and centre rows (groups, shared + negatives) of groups `first .. last`."""
    edges = job.edges
    counters = torch.arange(first * shape.draws, last * shape.draws, device=edges.pairs.device)
    bits = random_bits(job.seed, counters).view(-1, shape.draws)
    linked, attributes = edges.pairs[draw(bits[:, : shape.shared], len(edges.pairs), edges.pair_alias)].unbind(-1)
    noise = edges.noise[draw(bits[:, shape.shared :], len(edges.noise), edges.noise_alias)]
    return attributes.long(), torch.cat([linked, noise], 1).long()


def _pairings(shape: Shape) -> torch.Tensor:
    """(2, rows, rows): which rows of a group are linked, and which meet in Eq. 3 at all."""
    pairings = torch.zeros(2, shape.rows, shape.rows, device="cpu")
    pairings[:, : shape.shared, shape.shared : 2 * shape.shared] = torch.eye(shape.shared, device="cpu")
    pairings[1, : shape.shared, 2 * shape.shared :] = 1
    return pairings + pairings.mT


def _index_add(table: torch.Tensor, rows: torch.Tensor, changes: torch.Tensor) -> None:
    table.index_add_(0, rows, changes)


class TorchLine:
    def __init__(self, shape: Shape, backend: Backend) -> None:
        self.shape, self.device = shape, backend.device
        self._scatter_add: Callable[..., object] = _index_add
        if backend.name == "pyg":
            from gpu_embed.kernels.sparse.on_pyg import add_rows

            self._scatter_add = add_rows
        self._linked, self._meets = _pairings(shape).to(self.device, torch.float32)
        self._table = self._linked.new_empty(0, shape.dim)
        self._graphs: dict[int, Callable[[torch.Tensor, torch.Tensor], None]] = {}
        self._capturing = self.device.type == "cuda"

    @staticmethod
    def workspace_bytes(shape: Shape, centers: int, attributes: int, branches: int) -> int:
        """For `branches` branches in one batch."""
        rows, batch = centers + attributes, min(MAX_BATCH, int(BATCH_PER_CENTER * centers))
        drawn = shape.groups(DRAWN_SAMPLES) * shape.rows
        step = shape.groups(batch) * shape.rows * 4 * (2 * shape.dim + 3 * shape.rows)
        return branches * (4 * rows * shape.dim + 36 * drawn + 2 * step) + 48 * drawn

    def train(self, jobs: Sequence[Job], samples: int, rate: float) -> None:
        # A CPU gains nothing from a wider batch, and alone a branch gives the same bytes in any company.
        for together in [[job] for job in jobs] if self.device.type == "cpu" else [jobs]:
            self.train_together(together, samples, rate)

    def train_together(self, jobs: Sequence[Job], samples: int, rate: float) -> None:
        """The type with the smallest batch decides the number of steps, so the others take its batch size too."""
        tables = [table for job in jobs for table in (job.attribute, job.center)]
        starts = [0, *accumulate(map(len, tables))]
        if len(self._table) < starts[-1]:
            self._graphs.clear()
            self._table = self._table.new_empty(0)  # freed before its successor is allocated
            self._table = self._table.new_empty(starts[-1], self.shape.dim)
        torch.cat(tables, out=self._table[: starts[-1]])

        groups, batch = self.shape.groups(samples), min(job.edges.batch_groups(samples, self.shape) for job in jobs)
        piece = batch * GRAPH_STEPS * max(1, self.shape.groups(DRAWN_SAMPLES) // (batch * GRAPH_STEPS))
        for first in range(0, groups, piece):
            span = first, min(first + piece, groups)
            drawn = [self._draw(job, starts[2 * i : 2 * i + 2], span, batch, rate) for i, job in enumerate(jobs)]
            rows, rates = (torch.cat(parts, 1) for parts in zip(*drawn, strict=True))
            for run in zip(rows.split(GRAPH_STEPS), rates.split(GRAPH_STEPS), strict=True):
                self._run(*run)
        for table, start in zip(tables, starts, strict=False):
            table.copy_(self._table[start : start + len(table)])

    def _draw(
        self, job: Job, starts: list[int], span: tuple[int, int], batch: int, rate: float
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Workspace rows and their learning rates, both (steps, batch, rows). A rate of zero pads the last step."""
        count = span[1] - span[0]
        attributes, centers = draw_groups(job, self.shape, span[0], span[1] + -count % batch)
        hits = torch.cat([job.edges.attribute_hits[attributes], job.edges.center_hits[centers]], 1)
        # A hub gets the sum of many stale gradients; damped, that sum cannot overshoot.
        rates = rate / (DAMPING * rate * (batch - 1) * self.shape.shared * hits).clamp(min=1)
        rates[count:].zero_()
        rows = torch.cat([attributes + starts[0], centers + starts[1]], 1)
        return rows.view(-1, batch, self.shape.rows), rates.view(-1, batch, self.shape.rows)

    def _steps(self, all_rows: torch.Tensor, all_rates: torch.Tensor) -> None:
        """Gradient ascent on Eq. 3, with all the dot products of a group as one small matrix product."""
        for rows, rates in zip(all_rows, all_rates, strict=True):
            vectors = self._table.index_select(0, rows.flatten()).view(*rows.shape, -1)  # (groups, rows, dim)
            errors = torch.addcmul(self._linked, self._meets, torch.bmm(vectors, vectors.mT).sigmoid_(), value=-1)
            changes = torch.bmm(errors.mul_(rates.unsqueeze(2)), vectors)
            self._scatter_add(self._table, rows.flatten(), changes.flatten(0, 1))

    def _run(self, rows: torch.Tensor, rates: torch.Tensor) -> None:
        width = rows.shape[1]
        if len(rows) == GRAPH_STEPS and width in self._graphs:
            self._graphs[width](rows, rates)
            return
        self._steps(rows, rates)  # also the warm-up that a capture needs
        if self._capturing and len(rows) == GRAPH_STEPS and len(self._graphs) < MAX_GRAPHS:
            try:
                self._graphs[width] = self._capture(rows.clone(), rates.clone())
            except RuntimeError as error:
                self._capturing = False
                notice(f"LINE runs without CUDA graphs, which failed: {str(error).splitlines()[0]}")

    def _capture(self, rows: torch.Tensor, rates: torch.Tensor) -> Callable[[torch.Tensor, torch.Tensor], None]:
        """Records the steps without running them. The graphs never run at once, so they share their memory."""
        if not self._graphs:
            self._pool = torch.cuda.graph_pool_handle()
        graph = torch.cuda.CUDAGraph()
        # The outer context restores the current stream, which a failed capture leaves switched.
        with (
            torch.cuda.stream(torch.cuda.current_stream()),
            torch.cuda.graph(graph, pool=self._pool, capture_error_mode="thread_local"),
        ):
            self._steps(rows, rates)
        return partial(_replay, graph, rows, rates)


def _replay(
    graph: torch.cuda.CUDAGraph,
    own_rows: torch.Tensor,
    own_rates: torch.Tensor,
    rows: torch.Tensor,
    rates: torch.Tensor,
) -> None:
    own_rows.copy_(rows)
    own_rates.copy_(rates)
    graph.replay()
