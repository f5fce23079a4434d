"""Compressed search that scans only the nearest cells."""

import numpy as np
import pytest

import gpu_embed as ge
from benchmarks.gpu.pretend_cuda import pretend_cuda
from gpu_embed.codes import compression
from gpu_embed.models.compression import Compression
from tests.codes.test_compress import recall
from tests.releases.pin_5f89f45 import FOLDER


def clustered(count, seed):
    centres, random = np.random.default_rng(0).standard_normal((300, 24)), np.random.default_rng(seed)
    rows = centres[random.integers(300, size=count)] + 0.3 * random.standard_normal((count, 24))
    return (rows * random.uniform(0.8, 1.2, (count, 1))).astype(np.float32)


ROWS, QUERIES = clustered(20_000, seed=1), clustered(301, seed=2)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    ge.compress(ROWS, bytes=16, run=(folder := tmp_path_factory.mktemp("cells")))
    return folder


@pytest.fixture(scope="module")
def index(run):
    return ge.load(run).embedding


def test_a_large_matrix_has_more_cells_than_a_byte_holds_and_scans_few(index):
    assert (index.bytes, index.cells) == (16, 560) and index.probes < 30
    assert recall(index.search(QUERIES, rerank=ROWS)[1], np.argsort(-QUERIES @ ROWS.T)[:, :10]) > 0.99


@pytest.mark.parametrize("metric", ["dot", "cosine"])
def test_all_the_cells_are_a_full_scan(index, metric):
    expected = ge.Embedding(index.ids, index.vectors).search(QUERIES, metric=metric)
    for probes in index.cells - 1, 10**9:
        scores, rows = index.search(QUERIES, metric=metric, probes=probes)
        assert recall(rows, expected[1]) > 0.999
        np.testing.assert_allclose(scores, expected[0], rtol=1e-4)


@pytest.mark.parametrize("metric", ["dot", "cosine"])
@pytest.mark.parametrize("kind", ["usual", "blended", "random", "many answers", "filtered", "mostly removed"])
def test_the_default_loses_at_most_a_hundredth(index, metric, kind):
    noise = np.random.default_rng(3).standard_normal(QUERIES.shape)
    queries = {"blended": QUERIES + QUERIES[::-1], "random": noise}.get(kind, QUERIES)
    asked = {"many answers": {"k": 100}, "filtered": {"among": index.ids[::40]}}.get(kind, {}) | {"metric": metric}
    index = index.select(index.ids[::10]) if kind == "mostly removed" else index
    assert recall(index.search(queries, **asked)[1], index.search(queries, probes=index.cells, **asked)[1]) >= 0.99


def test_one_probe_answers_from_one_cell(index):
    cells = index._books.cells_of(index._data)
    found = cells[index.search(QUERIES, k=2, probes=1)[1]]
    assert (found[:, 0] == found[:, 1]).mean() > 0.99
    assert (np.ptp(cells[index.search(QUERIES, k=2)[1]], axis=1) == 0).mean() < 0.9


@pytest.mark.parametrize(
    "asked",
    [{}, {"probes": 3, "metric": "cosine"}, {"probes": 1, "k": 200}, {"probes": 2, "among": range(0, 20_000, 500)}],
)
def test_every_back_end_gives_the_same_whole_answers(index, asked):
    queries = np.r_[QUERIES[:30], np.zeros((1, 24), np.float32)]
    scores, rows = index.search(queries, **asked)
    with pretend_cuda():
        others = [index.search(queries, device=device, backend="torch", **asked) for device in ("cpu", "cuda")]
    assert all(len(set(each)) == asked.get("k", 10) and min(each) >= 0 for each in rows)
    for other in others:
        np.testing.assert_allclose(other[0], scores, rtol=1e-4, atol=1e-4)
        assert (other[1] == rows).mean() > 0.995


@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_reranking_copes_with_cells_that_hold_fewer_rows_than_the_candidates(index, backend):
    scores, rows = index.search(QUERIES, probes=1, rerank=ROWS, candidates=500, backend=backend)
    np.testing.assert_allclose(scores, np.vecdot(ROWS[rows], QUERIES[:, None]), rtol=1e-4)
    assert (np.diff(scores) <= 0).all() and all(len(set(each)) == 10 for each in rows)


@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_cells_follow_edits_and_ties_come_in_row_order(index, backend):
    copies = index._take(np.full(3000, 7))
    copies.ids = ge.Embedding([f"copy{each}" for each in range(3000)], ROWS[:3000]).ids
    edited = index.remove(["0", "7"]).add(copies)
    rows = edited.search(ROWS[7], probes=2, metric="cosine", backend=backend)[1][0]
    assert edited.ids[rows] == copies.ids[:10] and edited.probes == index.probes


def test_a_new_row_is_found_in_its_cell(run):
    model = ge.load(run)
    model.add(model.transform(QUERIES, ids=[f"new{each}" for each in range(301)]))
    assert (model.search(QUERIES, k=1, metric="cosine", probes=3)[1][:, 0] == 20_000 + np.arange(301)).mean() > 0.99


def test_the_flag_reaches_the_search(run, index, cli):
    listed = [cli("similar", run, "5", "-k", 20, "--probes", probes).out.split()[2::2] for probes in (1, 560)]
    assert listed[0] != listed[1] == list(index.similar("5", k=20, probes=560)["id"])
    assert "--probes must be a whole number, at least 1" in cli("similar", run, "5", "--probes", 0).err
    with pytest.raises(ge.InputError, match="`probes` is for compressed vectors"):
        ge.Embedding([*"ab"], ROWS[:2]).similar("a", probes=1)


def test_an_index_from_before_cells_scans_all_and_can_be_probed():
    old = ge.load(FOLDER / "index").embedding
    assert old.probes == old.cells == 256
    assert recall(old.search(old, k=3, probes=60)[1], old.search(old, k=3)[1]) > 0.95


def test_a_fit_on_a_gpu_seldom_waits_and_keeps_to_its_plan(monkeypatch):
    monkeypatch.setattr(compression, "_FEW_ROWS", 0)
    with pretend_cuda() as card:
        model = Compression(bytes=8, device="cuda").fit(ROWS[:3000])
    assert card.count("wait") < 60
    assert card.peak < model.summary["planned_bytes"] < 3 * card.peak
