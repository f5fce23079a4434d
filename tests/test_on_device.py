"""Every whole job on the pretend CUDA device, which raises wherever a real one would refuse a tensor."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

import gpu_embed as ge
from benchmarks.gpu.pretend_cuda import pretend_cuda
from gpu_embed.kernels.line.walks import Walker
from gpu_embed.kernels.sparse import SparseMatrix
from gpu_embed.models.compression import Compression

FILMS = Path(__file__).parent / "fixtures" / "format-1" / "films.csv"
ROLES = {"id": "film", "label": "genre", "list": "cast", "text": "plot", "number": "year"}
PLANNED = {"steps": 2, "simulations": 6, "step_samples": 1000}
JOBS = {
    "star": ("Curriculum", PLANNED | {"simulations": 24}),
    "star without labels": ("Curriculum", PLANNED),
    "line": ("Curriculum", PLANNED | {"actions": "line", "semi_supervised": True}),
    "table": ("Curriculum", PLANNED | {"semi_supervised": True}),
    "spectral": ("SpectralCodes", {}),
    "spectral for links": ("SpectralCodes", {"for_": "links", "levels": 5}),
    "lqanr": ("LQANR", {"iterations": 3}),
    "lqanr with rho": ("LQANR", {"iterations": 3, "rho": 0.01, "levels": 7}),
}


def job(name, **more):
    """A model, its network and labels, and a source of new rows."""
    kind, options = JOBS[name]
    model = getattr(ge, kind)(**{"dim": 8, "device": "cuda"} | options | more)
    if name == "table":
        network = ge.read_star(FILMS, **ROLES)
        return model, network, network.labels, FILMS.with_name("new.csv")
    network = ge.generate_star(120) if kind == "Curriculum" else ge.generate_attributed(120)
    labels = network.labels if name in ("star", "line") else None
    generate = ge.generate_star if kind == "Curriculum" else ge.generate_attributed
    return model, network, labels, generate(120, seed=1).take(np.arange(5))  # training rows would not be computed


@pytest.mark.filterwarnings("ignore::gpu_embed.QualityWarning")
@pytest.mark.parametrize("name", JOBS)
def test_a_job_stops_resumes_opens_transforms_and_searches(name, tmp_path):
    with pretend_cuda() as card:
        model, network, labels, new = job(name, time_limit=0)
        assert model.fit(network, labels, run=tmp_path).summary["stopped_early"]
        model = job(name)[0].fit(network, labels, run=tmp_path)
        assert (model.summary["device"], model.summary["stopped_early"]) == ("cuda", False)
        assert card.count("operation") > 100
        results = [
            (each.transform(new), each.similar(network.ids[0], type="center")) for each in (model, ge.load(tmp_path))
        ]
    on_host = ge.load(tmp_path, device="cpu", backend="torch")
    for rows, neighbours in results:
        np.testing.assert_allclose(rows.vectors, on_host.transform(new).vectors, atol=1e-4)
        np.testing.assert_allclose(neighbours.score, on_host.similar(network.ids[0], type="center").score, atol=1e-5)


def test_a_recommender_stops_resumes_and_answers_as_on_the_host(tmp_path):
    log = ge.generate_interactions(100)
    log = replace(log, times=np.arange(log.edge_count) % 7.0)
    options, asked = {"dim": 8, "steps": 2, "simulations": 24, "device": "cuda"}, ["u1", "nobody", "u2"]
    with pretend_cuda() as card:
        assert ge.Recommender(**options, time_limit=0).fit(log, run=tmp_path).summary["stopped_early"]
        model = ge.Recommender(**options).fit(log, run=tmp_path)
        assert (model.summary["device"], model.summary["stopped_early"]) == ("cuda", False)
        assert 0 < card.count("operation", inside="recall_reward") < 2 * model.summary["simulations"]  # batched
        assert not card.count("wait", inside="environment")
        found, users = model.recommend(asked, 3, deny=["i0"]), model.embedding_of("user")
    on_host = ge.load(tmp_path, device="cpu", backend="torch")
    pd.testing.assert_frame_equal(found, on_host.recommend(asked, 3, deny=["i0"]))
    np.testing.assert_allclose(users.vectors, on_host.embedding_of("user").vectors, atol=1e-6)


@pytest.mark.parametrize("name", ["spectral", "lqanr"])
def test_codes_are_the_same_on_either_device(name):
    with pretend_cuda():
        model, network, *_ = job(name)
        found = model.fit(network).embedding.vectors
    assert np.mean(found == job(name, device="cpu", backend="torch")[0].fit(network).embedding.vectors) > 0.98


@pytest.mark.parametrize("metric", ["dot", "cosine"])
@pytest.mark.parametrize("levels", [None, 2, 7])
def test_search_finds_the_hosts_rows(levels, metric):
    ids, random = [f"n{row}" for row in range(900)], np.random.default_rng(0)
    values = random.choice([-1, 1] if levels == 2 else [-4, -2, -1, 0, 1, 2, 4], (900, 67))
    stored = ge.Codes.from_values(ids, values, levels) if levels else ge.Embedding(ids, values)
    asked = {"queries": values[:9], "k": 4, "metric": metric, "among": ids[::2]}
    with pretend_cuda() as card:
        rows = stored.search(**asked, device="cuda")[1]
    assert card.count("operation", inside="kernels/search")
    np.testing.assert_array_equal(rows, stored.search(**asked, device="cpu", backend="torch")[1])


@pytest.mark.parametrize("metric", ["dot", "cosine"])
def test_compression_stops_resumes_and_searches(metric, tmp_path):
    rows = np.random.default_rng(0).standard_normal((400, 12))
    with pretend_cuda() as card:
        Compression(bytes=5, device="cuda", time_limit=0).fit(rows, run=tmp_path)
        index = ge.compress(rows, bytes=5, device="cuda", run=tmp_path)
        found = index.search(rows[:9], metric=metric, among=index.ids[::2], device="cuda")[1]
    assert card.count("operation", inside="kernels/nearest") and index.recall > 0.8
    on_host = index.search(rows[:9], metric=metric, among=index.ids[::2], device="cpu", backend="torch")[1]
    np.testing.assert_array_equal(found, on_host)


@pytest.mark.parametrize("name", ["star", "spectral"])
def test_a_tensor_left_on_the_host_fails_the_job(name, monkeypatch):
    multiply = SparseMatrix.multiply
    monkeypatch.setattr(SparseMatrix, "multiply", lambda *given, **more: multiply(*given, **more) * torch.ones(1))
    model, network, labels, _ = job(name)
    with pretend_cuda(), pytest.raises(RuntimeError, match="same device"):
        model.fit(network, labels)


@pytest.mark.parametrize("name", ["spectral", "lqanr"])
def test_codes_keep_float64_to_matrices_that_do_not_grow_with_the_network(name):
    def numbers(nodes):
        with pretend_cuda() as card:
            job(name, dim=32)[0].fit(ge.generate_attributed(nodes, features=40))
        return card.count("float64 number")

    assert numbers(1000) - numbers(500) < 500 * 32  # less than one pass over the added codes


def test_search_and_node2vec_walks_need_no_float64():
    codes = ge.Codes.from_values(range(100), np.eye(100), 3)
    with pretend_cuda() as card:
        codes.search(np.eye(100), metric="cosine", device="cuda")
        Walker(sparse.csr_array(np.eye(9) + 1), torch.device("cuda"), p=2).walk(5, 4, torch.Generator("cuda"))
    assert card.count("operation", inside="on_torch") and card.count("operation", inside="walks")
    assert not card.count("float64")


@pytest.mark.parametrize("large", [False, True])
def test_the_rounding_is_batched(large, monkeypatch):
    monkeypatch.setattr("gpu_embed.codes.spectral._LARGE", 1 if large else 1000)
    network = ge.generate_attributed(300, features=20 if large else 200)
    with pretend_cuda() as card:
        found = ge.SpectralCodes(device="cuda").fit(network).embedding.vectors
    assert card.count("operation", inside="kernels/rounding") < 2000
    assert np.mean(found == ge.SpectralCodes(device="cpu", backend="torch").fit(network).embedding.vectors) > 0.9
