import json

import numpy as np
import pytest
from scipy import sparse

import gpu_embed as ge
from gpu_embed.models.compression import Compression


def planted(count, dim, seed=0):
    """Rows of few strong directions and of unequal lengths."""
    random = np.random.default_rng(seed)
    rows = random.standard_normal((count, dim)) * 0.85 ** np.arange(dim) * random.lognormal(0, 0.5, (count, 1))
    return rows.astype(np.float32)


ROWS, QUERIES = planted(2000, 24), planted(41, 24, seed=1)


def exact(rows, metric):
    return ge.Embedding(range(len(rows)), rows).search(QUERIES, metric=metric)


def recall(found, truth):
    return (found[:, :, None] == truth[:, None]).any(axis=2).mean()


@pytest.fixture(scope="module")
def index():
    return ge.compress(ROWS, bytes=8)


@pytest.mark.parametrize("metric", ["dot", "cosine"])
def test_search_finds_most_neighbours_and_reranking_all(index, metric, tmp_path):
    scores, truth = exact(ROWS, metric)
    assert 0.8 < recall(index.search(QUERIES, metric=metric)[1], truth) < 1
    np.save(tmp_path / "rows.npy", ROWS)
    again = index.search(QUERIES, metric=metric, rerank=tmp_path / "rows.npy")
    np.testing.assert_array_equal(again[1], truth)
    np.testing.assert_allclose(again[0], scores, rtol=1e-4)


def test_the_recall_that_it_states_is_that_of_its_rows(index):
    pairs = index.search(ROWS[:500], 11)[1], ge.Embedding(range(2000), ROWS).search(ROWS[:500], 11)[1]
    assert index.recall == pytest.approx(recall(*pairs), abs=0.03)


@pytest.mark.parametrize("backend", ["auto", "torch"])
@pytest.mark.parametrize(("metric", "count"), [("dot", 1), ("dot", 41), ("cosine", 41)])
def test_search_is_exact_on_the_decoded_rows(index, backend, metric, count):
    asked = {"queries": QUERIES[:count], "metric": metric, "among": index.ids[::3]}
    expected = ge.Embedding(index.ids, index.vectors).search(**asked)
    scores, rows = index.search(**asked, backend=backend)
    np.testing.assert_array_equal(rows, expected[1])
    np.testing.assert_allclose(scores, expected[0], rtol=1e-4)


def test_two_length_bytes_restore_the_lengths_and_torch_agrees():
    index = ge.compress(ROWS[:600], bytes=24)
    np.testing.assert_allclose(*(np.linalg.norm(each, axis=1) for each in (index.vectors, ROWS[:600])), rtol=1e-3)
    np.testing.assert_allclose(index.search(QUERIES)[0], index.search(QUERIES, backend="torch")[0], rtol=1e-4)


@pytest.mark.parametrize(("count", "dim", "budget"), [(1, 1, 4), (5, 3, 64), (300, 700, 16)])
def test_any_shape_keeps_to_its_budget(count, dim, budget):
    rows = planted(count, dim)
    index = ge.compress(rows.astype(np.float64), bytes=budget, metric="cosine", backend="torch")
    assert index.bytes <= budget and index.nbytes <= count * budget + 10**6
    np.testing.assert_allclose(index.vectors, rows / np.linalg.norm(rows, axis=1, keepdims=True), atol=0.02)


def test_a_zero_row_is_never_found():
    index = ge.compress([[0, 0], [1, 2], [3, 1]], ids=["a", "b", "c"])
    assert list(index.similar("b", backend="torch")["id"]) == ["c"]
    assert not index.vectors[0].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: ge.compress(np.r_[ROWS[:3], ROWS[:1] * np.nan]), "row 3 holds NaN"),
        (lambda index: ge.compress(ROWS, bytes=1), "`bytes` must be at least 4"),
        (lambda index: ge.compress(ROWS, ids=["a"]), "1 ids for 2,000 rows"),
        (lambda index: ge.compress(ROWS[0]), "must be a matrix"),
        (lambda index: ge.compress(0 * ROWS), "all of them are zero"),
        (lambda index: ge.compress(__file__), "test_compress.py, line"),
        (lambda index: index.search(QUERIES[:, :5]), "have 5 dimensions, and the rows have 24"),
        (lambda index: index.search(QUERIES * np.nan), "must be finite"),
        (lambda index: index.search(QUERIES, rerank=ROWS[1:]), "has the shape"),
        (lambda index: index.search(QUERIES, rerank=ROWS, candidates=3), "at least k"),
    ],
)
def test_a_mistake_is_named(index, call, message):
    with pytest.raises(ge.InputError, match=message):
        call(index)


def test_a_stopped_run_continues_to_the_same_bytes(index, tmp_path):
    assert Compression(bytes=8, time_limit=0).fit(ROWS, run=tmp_path).summary["stopped_early"]
    np.testing.assert_array_equal(ge.compress(ROWS, bytes=8, run=tmp_path).vectors, index.vectors)


def test_the_command_saves_a_run_that_searches_and_grows(index, cli, tmp_path):
    file, run = tmp_path / "rows.npy", tmp_path / "run"
    np.save(file, ROWS)
    assert json.loads(cli("codes", file, "--bytes", 8, "-o", run, "--json").out)["recall"] == index.recall
    assert f"recall at 10 is {index.recall:.3f}" in cli("codes", file, "--bytes", 8, "-o", run).out
    np.testing.assert_array_equal(ge.load(run).search(QUERIES)[1], index.search(QUERIES)[1])
    np.save(file, ROWS[:2])
    assert cli("embed", run, file, "--add").status == 0
    assert cli("similar", run, "2001", "-k", 1).out.split()[2] == "1"
    assert "--levels has no use with --bytes" in cli("codes", file, "--bytes", 8, "--levels", 2, "-o", run).err
    with pytest.warns(ge.QualityWarning, match="lose their length"):
        ge.load(run).transform(1000 * ROWS[:2])


@pytest.mark.filterwarnings("error")
def test_an_index_of_cosines_is_reranked_at_unit_length(tmp_path):
    rows = ROWS[:100].astype(np.float16)
    ge.compress(rows, bytes=4, metric="cosine", run=tmp_path)
    scores, found = ge.load(tmp_path).embedding.remove([]).search(QUERIES, rerank=rows)
    cosines, truth = exact(rows, "cosine")
    np.testing.assert_array_equal(found, truth)
    np.testing.assert_allclose(scores, cosines * np.linalg.norm(QUERIES, axis=1, keepdims=True), atol=1e-5)


def test_a_sparse_matrix_and_a_set_of_ids_are_refused():
    with pytest.raises(ge.InputError, match="must be a dense matrix"):
        ge.compress(sparse.csr_array(ROWS))
    with pytest.raises(ge.InputError, match="a set has no order"):
        ge.compress(ROWS[:2], ids={"a", "b"})


def test_the_report_gives_the_recall_and_the_size(tmp_path):
    index = ge.compress(ROWS[:50], bytes=4, run=tmp_path / "run")
    page = ge.write_report(tmp_path / "run", tmp_path / "page.html").read_text(encoding="utf-8")
    assert f"recall at 10 is {index.recall:.3f}" in page and "<b>4</b><small>bytes for 24 dimensions" in page


def test_the_command_compresses_an_export_under_its_ids(cli, tmp_path):
    ge.Embedding([*"abc"], ROWS[:3]).export(tmp_path / "users.npz")
    assert cli("codes", tmp_path / "users.npz", "--bytes", 4, "-o", tmp_path / "run").status == 0
    assert ge.load(tmp_path / "run").embedding.ids == [*"abc"]


@pytest.mark.parametrize("metric", ["dot", "cosine"])
@pytest.mark.parametrize("edit", ["move", "swap", "replace", "remove and add"])
def test_after_an_edit_only_the_matching_matrix_reranks(index, edit, metric):
    originals, asked = ge.Embedding(index.ids, ROWS), {"k": 5, "metric": metric}
    first = int(exact(ROWS, metric)[1][0, 0])
    index.search(QUERIES, rerank=ROWS, **asked)
    if edit in ("move", "swap"):
        order = np.arange(2000)
        order[[first, -1]] = order[[-1, first]]
        edited = index.select(order) if edit == "swap" else index.remove([first]).add(index.select([first]))
    else:
        name, row = ("5" if edit == "replace" else "new"), originals.select([first])
        new = index.select([first])
        new.ids = row.ids = ge.Embedding([name], ROWS[:1]).ids
        edited = (index if edit == "replace" else index.remove(["1999"])).add(new, replace=True)
        originals = originals.add(row, replace=True)
    matching = originals.select(edited.ids)
    np.testing.assert_allclose(
        edited.search(QUERIES, rerank=matching, **asked)[0], matching.search(QUERIES, **asked)[0], rtol=1e-4
    )
    with pytest.raises(ge.InputError, match=r"is not the vector that .* was made from"):
        edited.search(QUERIES[0], rerank=ROWS, **asked)
