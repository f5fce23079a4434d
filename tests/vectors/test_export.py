"""Each format, loaded in the tool that it is for."""

import csv
import sys

import numpy as np
import pandas as pd
import pytest

from gpu_embed import Codes, Embedding, InputError
from gpu_embed.vectors import export
from gpu_embed.vectors.levels import LEVELS

IDS = ["007", "7", "NA", "電影", 'say"hi', "a,b", "9007199254740993", "x" * 5000]


@pytest.fixture(params=[None, 2, 7], ids=["floats", "one bit", "seven levels"])
def nodes(request, monkeypatch):
    monkeypatch.setattr(export, "_PIECE", 200)
    rng = np.random.default_rng(0)
    if request.param:
        return Codes.from_values(IDS, rng.choice(LEVELS[request.param], (8, 65)), request.param, fingerprint="f")
    return Embedding(IDS, rng.normal(size=(8, 65)) * np.logspace(-9, 9, 65), fingerprint="f")


def named(*ids):
    return Embedding(ids, -np.ones((len(ids), 2)))


def test_npz_opens_without_pickle(nodes, tmp_path):
    nodes.export(tmp_path / "new" / "out.npz")
    with np.load(tmp_path / "new" / "out.npz", allow_pickle=False) as stored:
        assert stored["ids"].tolist() == IDS
        assert (stored["vectors"] == nodes.vectors).all()
        assert stored["fingerprint"] == "f"


def test_npz_refuses_ids_that_it_would_spoil_or_pad_to_gigabytes(tmp_path):
    with pytest.raises(InputError, match=r"5,000 characters.*4\.0 GB.*parquet"):
        named("x" * 5000, *range(200_000)).export(tmp_path / "out.npz")
    with pytest.raises(InputError, match="NUL"):
        named("a", "a\0").export(tmp_path / "out.npz")
    assert not list(tmp_path.iterdir())


def test_parquet_opens_in_pandas(nodes, tmp_path):
    nodes.export(tmp_path / "out.parquet")
    frame = pd.read_parquet(tmp_path / "out.parquet")
    assert frame["id"].tolist() == IDS
    assert (np.stack(frame["vector"]) == nodes.vectors).all()


@pytest.mark.parametrize(("name", "separator"), [("out.tsv", "\t"), ("out.CSV", ","), ("out.tsv.gz", "\t")])
def test_text_opens_in_pandas(nodes, tmp_path, name, separator):
    nodes.export(tmp_path / name)
    frame = pd.read_csv(tmp_path / name, sep=separator, dtype={"id": str}, keep_default_na=False)
    assert frame.pop("id").tolist() == IDS
    assert (frame.to_numpy(np.float32) == nodes.vectors).all()


def test_a_spreadsheet_finds_no_formula_and_no_shifted_row(tmp_path, caplog):
    formulas, plain = ["=1+1", "'=1+1", "+A1", "-2+3", "@x", "\t=1"], ["-5", "a\tb", "a\rb", "a\nb", "a;=1", "<script>"]
    named(*formulas, *plain).export(tmp_path / "out.tsv")
    with (tmp_path / "out.tsv").open(newline="") as file:
        rows = list(csv.reader(file, delimiter="\t"))[1:]
    assert rows == [[name, "-1", "-1"] for name in [*("'" + name for name in formulas), *plain]]
    assert "before 6 texts" in caplog.text


@pytest.mark.parametrize("name", ["out.vec", "out.bin", "out.txt.gz"])
def test_word2vec_opens_in_gensim(nodes, tmp_path, name):
    models = pytest.importorskip("gensim.models")
    nodes.export(tmp_path / name)
    loaded = models.KeyedVectors.load_word2vec_format(str(tmp_path / name), binary=name.endswith("bin"))
    assert loaded.index_to_key == IDS
    assert (loaded.vectors == nodes.vectors).all()


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary"])
@pytest.mark.parametrize("name", ["Ann Lee", "a\tb", "a\nb", "a\r", ""])
def test_word2vec_refuses_ids_that_would_shift_rows_and_keeps_the_old_file(tmp_path, format, name):
    (tmp_path / "out").write_text("old")
    with pytest.raises(InputError, match="white space"):
        named("fine", name).export(tmp_path / "out", format)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("dim", [1, 63, 65, 100])
@pytest.mark.parametrize("levels", LEVELS)
def test_faiss_finds_the_same_scores(tmp_path, levels, dim):
    faiss = pytest.importorskip("faiss")
    values = np.random.default_rng(0).choice(LEVELS[levels], (8, dim))
    codes, path = Codes.from_values(IDS, values, levels), tmp_path / "out.faiss"
    codes.export(path)
    if levels == 2:
        scores, _ = faiss.read_index_binary(str(path)).search(np.packbits(values > 0, axis=1), 5)
    else:
        scores, _ = faiss.read_index(str(path)).search(values.astype(np.float32), 5)
    assert (scores == codes.search(values, 5, metric="hamming" if levels == 2 else "dot", backend="torch")[0]).all()
    assert pd.read_parquet(f"{path}.ids.parquet")["id"].tolist() == IDS


@pytest.mark.parametrize("name", ["a.npz", "a.parquet", "a.tsv", "a.vec", "a.bin"])
def test_a_write_that_fails_keeps_the_old_file(tmp_path, file_size_limit, name):
    nodes = Embedding(range(200), np.random.default_rng(0).normal(size=(200, 50)))
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match="File too large"), file_size_limit(1000):
        nodes.export(tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_missing_faiss_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    with pytest.raises(InputError, match="pip install faiss-cpu"):
        named("a").export(tmp_path / "out.faiss")


@pytest.mark.parametrize("name", ["a.npz", "a.parquet", "a.tsv", "a.vec", "a.bin"])
def test_no_rows_is_a_file_too(tmp_path, name):
    named().export(tmp_path / name)
    assert (tmp_path / name).stat().st_size


@pytest.mark.parametrize(("name", "message"), [("a.xlsx", "`format`"), ("a.npz.gz", "compressed"), ("b.npz", "folder")])
def test_a_bad_name_is_refused(tmp_path, name, message):
    (tmp_path / "b.npz").mkdir()
    with pytest.raises(InputError, match=message):
        named("a").export(tmp_path / name)
