import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import gpu_embed as ge
from benchmarks.stress import fuzz
from gpu_embed.readers import hashing
from gpu_embed.readers.assembly import encode
from gpu_embed.readers.text import files


def test_a_long_line(write):
    with pytest.raises(ge.InputError, match="line 2: longer than the limit of 16 MiB"):
        ge.read_star(write(b"a1 b1\n" + b"x" * (files.MAX_LINE + 1)))


def test_a_long_field(write):
    rows = b"source,target\na,b\nc," + b"x" * files.MAX_FIELD
    assert ge.read_star(write(rows)).edge_count == 2
    with pytest.raises(ge.InputError, match="line 3: a field is longer than the limit of 1 MiB"):
        ge.read_star(write(rows + b"x"))


def test_too_many_columns(write):
    with pytest.raises(ge.InputError, match="limit of 100,000"):
        ge.read_star(write("1," * files.MAX_COLUMNS + "1"))


def test_too_many_types(write):
    with pytest.raises(ge.InputError, match="257 edge types, and the limit is 256"):
        ge.read_star(write("".join(f"1 2 t{number}\n" for number in range(257))))


def test_files_that_unpack_too_far(write, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED", 1 << 20)
    sparse.save_npz(tmp_path / "x.npz", sparse.csr_array((1_000_000, 1)))
    pd.DataFrame({"a": ["x" * 3_000_000], "b": 1}).to_parquet(tmp_path / "x.parquet", compression="zstd")
    for path in write(gzip.compress(b"1 2\n" * 1_000_000), "x.gz"), tmp_path / "x.npz", tmp_path / "x.parquet":
        with pytest.raises(ge.InputError, match="unpacks to over"):
            ge.read_star(path)


def test_a_vast_empty_matrix(write):
    path = write("%%MatrixMarket matrix coordinate pattern general\n2000000000 2000000000 1\n1 2\n", "x.mtx")
    with pytest.raises(ge.InputError, match="past the limit"):
        ge.read_attributed(path)


@pytest.mark.parametrize("suffix", ["npz", "npy", "mtx", "mat", "parquet", "xlsx", "gz", "zip", "csv"])
@pytest.mark.parametrize("content", [b"", b"\x89PNG\r\n" * 50])
def test_damaged_files_are_named(write, suffix, content):
    with pytest.raises(ge.InputError, match=f"broken.{suffix}"):
        ge.read_attributed(write(content, f"broken.{suffix}"))


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "labels.npy", np.array([{}], object))
    with pytest.raises(ge.InputError, match="pickle"):
        ge.read_labels(tmp_path / "labels.npy")


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_a_long_column_is_coded_as_a_short_one_is(monkeypatch, kind):
    texts = np.random.default_rng(0).choice(["", " 7", "é", "é" * 7, *map(str, range(0, 10**9, 10**5))], 2000).tolist()
    column = pa.chunked_array([pa.array(texts[:900], kind), pa.array([], kind), pa.array(texts[800:], kind)[100:]])
    whole = encode(column)
    monkeypatch.setattr(hashing, "_BLOCK", 256)
    monkeypatch.setattr(hashing, "_FEW", 2)
    ids, codes = encode(column)
    assert ids == sorted(whole.ids, key=lambda text: (len(text.encode()), text.encode()))
    assert ids[codes] == [text.strip() for text in texts]


def test_damaged_files_end_in_a_result_or_a_refusal(tmp_path):
    assert set(fuzz.outcomes(150, tmp_path)) == {"read", "refused"}
