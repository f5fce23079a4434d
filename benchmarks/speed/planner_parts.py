"""Where a planned run's time goes at the DBLP size, and what batching its simulations gains."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch

import gpu_embed as ge
from benchmarks.harness.codes import quietly
from benchmarks.harness.line_runs import SCALES, STEP_SAMPLES, micro_f1
from benchmarks.harness.timing import REPEATS, Contender, Row, absent, race
from benchmarks.peers.line import gensim
from gpu_embed.algebra.dense import directions
from gpu_embed.curriculum.options import StarOptions
from gpu_embed.curriculum.star.family import StarFamily
from gpu_embed.curriculum.star.propagation import Propagator
from gpu_embed.curriculum.trainer import Trainer
from gpu_embed.data.generate import generate_paper_star
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.runs.session import Session

_LABEL_SHARE = 13_643 / 107_833  # the paper's training nodes on DBLP
_GENSIM_PAIRS = 50_000  # the yardstick for one simulation's overhead
_STEPS = {"tiny": 1, "quick": 3, "full": 4}
_WHOLE_RUN = {"tiny": 1, "quick": 10, "full": 50}  # steps; the first few also pay for touching the snapshots' memory


def run(size: str) -> Iterator[Row]:
    network = generate_paper_star("dblp", SCALES[size])
    train = network.labels.split(_LABEL_SHARE, 0)[0].join(network.ids)[1]
    with quietly(), tempfile.TemporaryDirectory() as folder:
        peers = [gensim(network, 100, 5, 6 * STEP_SAMPLES[size], Path(folder))] if find_spec("gensim") else []
        yield from _parts(network, train, size, peers)
        yield from _batched(network, train, size)
        yield from _one_branch(network, size, peers)
    yield from absent("a simulation's overhead", "gensim")


def _planning(size: str, steps: int) -> dict:
    return {"preset": "paper", "steps": steps, "patience": steps, "step_samples": STEP_SAMPLES[size]}


def _parts(network: ge.StarNetwork, train: ge.Labels, size: str, peers: list[Contender]) -> Iterator[Row]:
    options, backend = StarOptions(**_planning(size, _WHOLE_RUN[size])), choose_backend()
    trainer = Trainer(StarFamily(network, train, options, backend), Session(backend, options))
    trainer.search()
    environment, tree, device = trainer.environment, trainer.tree, backend.device.type
    snapshots, reward, (state,) = environment.snapshots, environment.reward, environment.states([tree.root])
    changed = [state[0], max(state[1:], key=len)]
    propagators = [Propagator(kind, edges.matrix, backend) for kind, edges in enumerate(network.types.values())]

    def propagate() -> None:
        inputs = directions(state[0][None], 0.4)
        for propagator in propagators:
            propagator.spread(inputs)

    parts = {
        "snapshot, into new memory": partial(snapshots.fork, changed),
        "restore": partial(snapshots.restore, [tree.root]),
        "reward": lambda: reward(state[0].index_select(0, reward.rows)[None]).tolist(),
        "propagation along every type": propagate,
        "Q-learner, one step's updates": partial(trainer.learner.learn, tree, trainer.settings.updates),
    }
    rows = race("parts", [Contender(*each, device=device) for each in parts.items()] + peers, REPEATS[size])
    yield from rows[: len(parts)]
    # As they were in the run itself. On a GPU the reward also waits for LINE, so this is an upper bound there.
    overhead = sum(seconds for phase, seconds in environment.seconds.items() if phase != "actions") / len(tree.nodes)
    row = Row("a simulation's overhead", "reward, snapshot, tree and LSTM", overhead, device=device)
    if peers:
        row.speedup, row.against = _GENSIM_PAIRS / rows[-1].rate / overhead, f"gensim, {_GENSIM_PAIRS:,} pairs"
    yield row


def _fitting(name: str, network: ge.StarNetwork, labels: ge.Labels | None, **options: object) -> Contender:
    return Contender(
        name,
        lambda: ge.Curriculum(**options).fit(replace(network, labels=labels)),
        quality=lambda model: micro_f1(network, model.embedding.vectors),
        device="cuda" if torch.cuda.is_available() else "cpu",
    )


def _batched(network: ge.StarNetwork, train: ge.Labels, size: str) -> list[Row]:
    ways = {"in batches": None, "one at a time": 1}
    options = _planning(size, _STEPS[size])
    contenders = [_fitting(name, network, train, branches=count, **options) for name, count in ways.items()]
    case = f"planned run, {_STEPS[size]} steps of 12 simulations"
    return race(case, contenders, 1, measure="Micro-F1", against="one at a time")


def _one_branch(network: ge.StarNetwork, size: str, peers: list[Contender]) -> list[Row]:
    """The whole of `star --actions line --policy random`, with its set-up, snapshots and new-node tables."""
    steps, samples = 10 * _STEPS[size], STEP_SAMPLES[size]
    ours = _fitting("whole run", network, None, actions="line", policy="random", steps=steps, step_samples=samples)
    contenders = [replace(ours, work=steps * samples), *peers]
    return race(
        "random policy, one branch",
        contenders,
        min(3, REPEATS[size]),
        unit="samples",
        measure="Micro-F1",
        against="gensim",
    )
