"""What users meet in training, for both kinds of codes."""

import random
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.linear_model import RidgeClassifier

import gpu_embed as ge
from gpu_embed.algebra.svd import Spectrum
from gpu_embed.data.generate import generate_attributed
from gpu_embed.data.ids import Ids
from gpu_embed.errors import QualityWarning
from gpu_embed.vectors.levels import LEVELS


def with_features(network, features):
    features = features.astype(np.float32)
    return replace(network, features=features, feature_ids=Ids(range(features.shape[1])))


def measurements(network):
    """Dense, signed columns in very different units, which follow the classes."""
    noise = np.random.default_rng(0).normal(size=(400, 12))
    return (np.tile(network.labels.matrix.toarray(), 3) + noise - 3) * np.logspace(-3, 3, 12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("backend", ["numba", "torch"])
@pytest.mark.parametrize("levels", LEVELS)
def test_every_level_set_recovers_planted_classes(make, network, accuracy, levels, backend):
    codes = make(levels=levels, backend=backend).fit(network).embedding
    assert set(np.unique(codes.vectors)) == set(LEVELS[levels])
    assert accuracy(codes) > (55 if levels == 2 else 80)  # chance is 25


def test_few_nodes_for_each_dimension_are_no_obstacle(make, network, accuracy):
    assert accuracy(make(dim=128).fit(network).embedding) > 75


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_scores_like_the_cpu(make, network, accuracy):
    on_gpu, on_cpu = (accuracy(make(device=device).fit(network).embedding) for device in ("cuda", "cpu"))
    assert on_gpu == pytest.approx(on_cpu, abs=4)


@pytest.mark.parametrize("factor", [2.0**-20, 2.0**20, 2.0**90])
@pytest.mark.parametrize("dense", [False, True])
def test_the_unit_of_features_and_weights_changes_nothing(make, network, accuracy, factor, dense):
    features = measurements(network) if dense else network.features
    rescaled = replace(with_features(network, features * factor), adjacency=network.adjacency * np.float32(factor))
    codes = make().fit(rescaled).embedding
    assert np.array_equal(codes.vectors, make().fit(with_features(network, features)).embedding.vectors)
    assert accuracy(codes) > 75


def test_dense_and_sparse_storage_give_the_same_codes(make, network):
    for values in (network.features.toarray(), measurements(network)):
        first, second = (make().fit(with_features(network, form(values))) for form in (np.asarray, sparse.csr_array))
        assert np.array_equal(first.embedding.vectors, second.embedding.vectors)


def test_sparse_signed_features_work(make, network, accuracy):
    signed = sparse.csr_array(network.features.multiply((-1.0) ** np.arange(120)))
    assert accuracy(make().fit(with_features(network, signed)).embedding) > 80


@pytest.mark.filterwarnings("ignore:A few weights")
def test_a_feature_that_every_node_has_and_extreme_weights_do_no_harm(make, network, accuracy):
    edges = network.adjacency.copy()
    edges.data[:] = 1e-30
    edges[0, edges.indices[0]] = edges[edges.indices[0], 0] = 1e30
    everywhere = sparse.hstack([network.features, np.ones((400, 1))], format="csr")
    assert (
        accuracy(make().fit(replace(with_features(network, sparse.csr_array(everywhere)), adjacency=edges)).embedding)
        > 55
    )


@pytest.mark.parametrize("features", [np.zeros((400, 0)), np.ones((400, 3))], ids=["none", "constant"])
def test_without_useful_features_the_edges_stand_in(make, network, accuracy, caplog, features):
    assert accuracy(make().fit(with_features(network, features)).embedding) > 55
    assert "neighbours stand in" in caplog.text
    with pytest.raises(ge.InputError, match="edges"):
        make().fit(replace(with_features(network, features), adjacency=sparse.csr_array((400, 400), dtype=np.float32)))


def test_a_node_without_evidence_is_flagged_and_nobodys_neighbour(make, network):
    linked, described = np.ones((2, 400), np.float32)
    linked[[0, 1]], described[[1, 2]] = 0, 0  # node 0 has no edges, node 2 no features, and node 1 neither
    edges = sparse.csr_array(network.adjacency.toarray() * linked * linked[:, None])
    lacking = replace(with_features(network, network.features.toarray() * described[:, None]), adjacency=edges)
    codes = make().fit(lacking).embedding
    assert codes.ids == network.ids
    assert np.flatnonzero(~codes.evidence).tolist() == [1]
    assert network.ids[1] not in set(codes.similar(network.ids[0], k=400)["id"])


@pytest.mark.filterwarnings("ignore::gpu_embed.errors.QualityWarning")
@pytest.mark.parametrize("nodes", [1, 2, 4])
@pytest.mark.parametrize("dim", [1, 100])
def test_tiny_networks_get_codes_wider_than_their_features(make, nodes, dim):
    path = sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(4, 4), format="csr", dtype=np.float32)
    tiny = ge.AttributedNetwork(Ids("abcd"), path, np.eye(4, 5, dtype=np.float32), Ids("vwxyz")).take(np.arange(nodes))
    model = make(dim=dim).fit(tiny)
    assert model.embedding.vectors.shape == (nodes, dim)
    assert np.isfinite(model.summary.get("objective", 0)).all()


def test_collapsed_codes_draw_a_warning(make, network):
    two_kinds = with_features(network, np.eye(2, 5)[np.arange(400) % 2])
    with pytest.warns(QualityWarning, match="collapsed"):
        make(dim=4).fit(replace(two_kinds, adjacency=sparse.csr_array((400, 400), dtype=np.float32)))


def test_a_rho_that_keeps_the_random_start_draws_a_warning(network):
    with pytest.warns(QualityWarning, match="`rho`"):
        ge.LQANR(rho=1e4).fit(network)


def test_lqanr_records_its_history_and_stops_when_it_has_converged(network):
    summary = ge.LQANR(dim=24, hops="0..2", iterations=500).fit(network).summary
    assert summary["converged"]
    assert summary["steps"] == len(summary["objective"]) < 500
    assert summary["objective"][-1] < summary["objective"][0]
    assert summary["hops"] == [0, 1, 2]
    assert sum(summary["hop_weights"]) == pytest.approx(1)


def test_labels_and_global_generators_are_left_alone(make, network):
    def states():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    before, digest, first = states(), network.digest(), make().fit(network).embedding.vectors
    assert (states(), network.digest()) == (before, digest)
    assert np.array_equal(first, make().fit(replace(network, labels=None)).embedding.vectors)
    assert not np.array_equal(first, make(seed=1).fit(network).embedding.vectors)


def test_another_process_gives_the_same_bytes(network):
    fits = "[kind(dim=24, device='cpu').fit(network).embedding.fingerprint for kind in (ge.SpectralCodes, ge.LQANR)]"
    script = (
        "import gpu_embed as ge; from gpu_embed.data.generate import generate_attributed;"
        f"network = generate_attributed(400, features=120); print(*{fits})"
    )
    ours = [kind(dim=24, device="cpu").fit(network).embedding.fingerprint for kind in (ge.SpectralCodes, ge.LQANR)]
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ours


def test_a_model_too_large_is_refused_before_it_allocates(make):
    network = generate_attributed(20_000, features=5_000)
    tracemalloc.start()
    with pytest.raises(ge.InputError, match=r"needs about [\d.]+ GB.*`dim`"):
        make(dim=4096, memory=0.1).fit(network)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


@pytest.mark.parametrize("hops", ["5", "3..1", "1..33", "-1..2", "a..b"])
def test_malformed_hops_are_refused(hops):
    with pytest.raises(ge.InputError, match=r"FIRST\.\.LAST"):
        ge.LQANR(hops=hops)


def test_one_huge_weight_is_damped(make, network, accuracy):
    edges, first = network.adjacency.tolil(), network.adjacency.indices[0]
    edges[0, first] = edges[first, 0] = 1e12
    with pytest.warns(ge.QualityWarning, match="count as 100"):
        codes = make().fit(replace(network, adjacency=sparse.csr_array(edges))).embedding
    assert accuracy(codes) > accuracy(make().fit(network).embedding) - 5


def test_spectral_codes_ignore_the_signs_and_order_of_the_factors(network, monkeypatch):
    expected, weighted = ge.SpectralCodes(dim=24).fit(network).embedding.vectors, Spectrum.weighted
    monkeypatch.setattr(Spectrum, "weighted", lambda *given: -weighted(*given).flip(1))
    assert np.mean(ge.SpectralCodes(dim=24).fit(network).embedding.vectors == expected) > 0.99


@pytest.mark.parametrize("columns", [4, 40])
def test_own_features_stay_apart_where_linked_nodes_differ(columns):
    """A node's class shows in its own features, and every edge joins two classes."""
    random, classes = np.random.default_rng(0), np.arange(600) % 4
    ends = random.integers(600, size=(2, 6000))
    ends = ends[:, classes[ends[0]] != classes[ends[1]]]
    edges = sparse.csr_array((np.ones(ends.shape[1], "f"), ends), (600, 600))
    features = np.tile(np.eye(4), columns // 4)[classes] + random.normal(0, 0.1 * columns**0.5, (600, columns))
    graph = ge.AttributedNetwork(
        Ids.numbered(600), (edges + edges.T).sign(), features.astype("f"), Ids.numbered(columns)
    )
    model = ge.SpectralCodes(dim=24).fit(graph.take(np.arange(500)))
    assert model.summary["own_features_apart"]
    probe = RidgeClassifier().fit(model.embedding.vectors, classes[:500])
    assert probe.score(model.transform(graph).select(graph.ids[500:]).vectors, classes[500:]) > 0.93


def test_the_way_for_large_networks_is_as_accurate_and_resumes(make, network, accuracy, monkeypatch, tmp_path):
    usual = make().fit(network).embedding
    monkeypatch.setattr("gpu_embed.codes.spectral._LARGE", 1)
    monkeypatch.setattr("gpu_embed.codes.spectral._SAMPLE", 300)
    monkeypatch.setattr("gpu_embed.codes.admm._MANY_NODES", 1)
    whole = make().fit(network)
    assert whole.embedding.fingerprint != usual.fingerprint
    assert accuracy(whole.embedding) > accuracy(usual) - 4
    for _ in range(6):
        make(time_limit=0).fit(network, run=tmp_path)
    assert make().fit(network, run=tmp_path).embedding.fingerprint == whole.embedding.fingerprint
    assert np.mean(whole.transform(network).vectors * whole.embedding.vectors) > 0.2
