import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from gpu_embed.data import tfidf


def test_it_gives_scikit_learns_numbers_over_several_blocks(monkeypatch):
    monkeypatch.setattr(tfidf, "_BLOCK", 1)
    counts = sparse.csr_array(np.random.default_rng(0).poisson(0.2, (700, 12)).astype(float))
    expected = TfidfTransformer().fit_transform(counts.log1p()).toarray()
    assert tfidf.tfidf(counts).toarray() == pytest.approx(expected, abs=1e-7)


def test_extreme_negative_and_stored_zero_values_keep_their_direction():
    matrix = sparse.csr_array(([1e-300, -1e300, 0.0], [0, 1, 1], [0, 1, 2, 3, 3]), (4, 2))
    assert tfidf.tfidf(matrix).toarray().tolist() == [[1, 0], [0, -1], [0, 0], [0, 0]]
