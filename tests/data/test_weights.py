from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import gpu_embed as ge
from gpu_embed.data.weights import damped


def test_a_heavy_tail_is_left_alone():
    matrix = sparse.csr_array(np.random.default_rng(0).lognormal(0, 2, (100, 100)))
    assert damped(matrix, "plays") is matrix


def test_line_trains_as_if_a_huge_weight_were_at_the_ceiling():
    star = ge.generate_star(100, types={"word": (50, 1000, 0.5)})

    def vectors(weight):
        edges = replace(star.types["word"], matrix=star.types["word"].matrix.sign())
        edges.matrix.data[0] = weight
        model = ge.Curriculum(dim=8, actions="line", policy="random", steps=1, step_samples=2000, device="cpu")
        return model.fit(replace(star, types={"word": edges}, labels=None)).embedding.vectors

    with pytest.warns(ge.QualityWarning, match="the type 'word', up to 1e.30"):
        found = vectors(1e30)
    np.testing.assert_array_equal(found, vectors(100))
