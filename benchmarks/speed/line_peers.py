"""LINE's samples a second beside gensim's, on the fastest CPU back end and with the paper's settings."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness.line_runs import SCALES, STEP_SAMPLES, LineRun
from benchmarks.harness.timing import REPEATS, Row, race
from benchmarks.peers.line import gensim
from gpu_embed.data.generate import generate_paper_star
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.kernels.line import SHARED

_DIM, _NEGATIVES, _STEPS = 100, 5, 6


def run(size: str) -> Iterator[Row]:
    network, backend, samples = generate_paper_star("dblp", SCALES[size]), choose_backend("cpu"), STEP_SAMPLES[size]
    contenders = [
        LineRun(network, backend, dim=_DIM, negatives=_NEGATIVES, shared=shared).contender(_STEPS, samples, [name])
        for name, shared in (("shared noise", SHARED), ("own noise", 1))
    ]
    with TemporaryDirectory() as folder:
        contenders.append(gensim(network, _DIM, _NEGATIVES, _STEPS * samples, Path(folder)))
        case, repeats = f"LINE, d = {_DIM}, {_NEGATIVES} negatives", min(REPEATS[size], 3)
        yield from race(case, contenders, repeats, unit="samples", measure="Micro-F1", against="gensim")
