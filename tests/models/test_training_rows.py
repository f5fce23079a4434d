"""`transform` gives a training row its fitted vector, under any id and in any order."""

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from gpu_embed.data.contents import contents
from gpu_embed.vectors.twins import recognised
from tests.toy import film_table, star

TABLE = film_table(0, 80).assign(stars=[1.0, 2.0, 2.5, 4.0] * 20, year=np.arange(80) % 7)
ROLES = {"id": "film", "label": "genre", "list": "tags", "category": "stars", "number": "year"}
LINE = {"actions": "line", "steps": 3, "simulations": 2, "step_samples": 2000}
RUNS = {
    "star": ("read_star", "Curriculum", {"replay": ["spectral", "merge"]}),
    "semi-supervised": ("read_star", "Curriculum", {"replay": ["spectral", "labels"], "semi_supervised": True}),
    "line": ("read_star", "Curriculum", LINE | {"semi_supervised": True}),
    "graph": ("read_graph", "MetaPaths", {"policy": "start"}),
    "spectral": ("read_attributed", "SpectralCodes", {}),
    "lqanr": ("read_attributed", "LQANR", {"iterations": 3}),
}


@pytest.mark.parametrize("name", RUNS)
def test_training_rows_come_back_apart_and_changed_ones_do_not(name, run):
    reader, kind, options = RUNS[name]
    fitted = getattr(ge, kind)(dim=16, **options).fit(getattr(ge, reader)(TABLE, **ROLES), run=run).embedding.vectors
    model, some = ge.load(run), np.arange(80)[::-4]  # whose stars are whole numbers
    assert np.array_equal(model.transform(TABLE), fitted)
    for ids in TABLE["film"][some] + " again", TABLE["film"][:20]:
        rows = TABLE.iloc[some].assign(film=ids.to_numpy())
        rows.iloc[0, rows.columns.get_loc("tags")] = TABLE["tags"][0]
        new = model.transform(rows.astype({"stars": int}))
        assert new.ids == ids.tolist()
        assert np.array_equal(new.vectors[1:], fitted[some[1:]])
        assert not (new.vectors[0] == fitted).all(axis=1).any()


def test_linked_nodes_and_codes_of_a_run_come_back_apart():
    network = ge.generate_attributed(100)
    codes = ge.SpectralCodes(dim=16).fit(network)
    assert np.array_equal(codes.transform(network), codes.embedding)
    codes = ge.SpectralCodes(dim=16).fit(ge.Curriculum(dim=16, steps=1).fit(ge.read_star(TABLE, **ROLES)))
    assert np.array_equal(codes.transform(TABLE[::-1]), codes.embedding.vectors[::-1])


def test_of_equal_rows_an_id_gets_its_own_and_a_stranger_the_most_typical():
    fitted = ge.Embedding("abcd", [[1, 0], [1, 1], [0, 1], [5, 5]])
    new = ge.Embedding("cxyd", np.full((4, 2), -1))
    found = recognised(new, np.array([7, 7, 9, 7]), fitted, np.array([7, 7, 7, 8]))
    assert found.vectors.tolist() == [[0, 1], [1, 1], [-1, -1], [1, 1]]


def test_checksums_tell_rows_apart_and_never_change():
    rows = {"a": {"x": ["ab", "c"]}, "b": {"x": ["ba", "c"]}, "c": {"y": ["ab", "c"]}, "d": {"x": ["ab"]}, "e": {}}
    sums = contents(star(rows)._as_graph(), "star")
    assert len(set(sums)) == 5
    assert sums[0] == 6225650007463362912  # stored runs hold such sums
    edges = pd.DataFrame({"center": ["a", "b"], "attribute": "ab", "type": "x", "weight": [1, 2]})
    assert (contents(ge.read_star(edges)._as_graph(), "star") == sums[3]).tolist() == [True, False]
