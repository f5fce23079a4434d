"""What comes with a table: labels and features from outside it, further frames of edges, and its numbers and dates."""

import json

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from gpu_embed.readers.new_rows import read_like

pytestmark = pytest.mark.filterwarnings("ignore:.*differs in every row")

FRAME = pd.DataFrame({"id": [1, 2, 3, 4], "tag": [*"xxyx"], "kind": [*"abcd"]})
ROLES = {"id": "id", "category": "tag"}
RIGHT = [("1", "a"), ("2", "b"), ("3", "c"), ("4", "d")]


@pytest.mark.parametrize("read", [ge.read_star, ge.read_attributed, ge.read_graph])
def test_labels_cut_from_the_frame_stay_with_their_rows(read, pairs_of):
    shuffled = FRAME.iloc[[2, 0, 3, 1]]
    for frame in FRAME, shuffled, shuffled.reset_index(drop=True):
        by_id = frame.set_index("id").kind
        for labels in frame.kind, frame[["kind"]], frame.kind.to_numpy(), frame.kind.tolist(), by_id, by_id.to_dict():
            assert pairs_of(read(frame, labels=labels, **ROLES).labels) == RIGHT
    assert pairs_of(read(FRAME, labels=FRAME.kind[1:3], **ROLES).labels) == RIGHT[1:3]
    assert pairs_of(read(FRAME[2:], labels=FRAME.kind, **ROLES).labels) == RIGHT[2:]
    from_zero = shuffled.assign(id=shuffled.id - 1).reset_index(drop=True)
    assert pairs_of(read(from_zero, labels=from_zero.kind, **ROLES).labels)[0] == ("0", "a")
    with pytest.raises(ge.InputError, match="row numbers or its ids"):
        read(FRAME.drop(columns="kind"), labels=FRAME.kind[1:3], **ROLES)


def test_without_the_frame_row_numbers_are_not_taken_for_ids(pairs_of):
    ids = ge.read_star(FRAME, **ROLES).ids
    for labels in FRAME.kind, FRAME[["kind"]], FRAME.kind[::2], FRAME.kind.to_numpy():
        with pytest.raises(ge.InputError, match="row numbers"):
            ge.read_labels(labels).join(ids)
    with pytest.warns(ge.QualityWarning, match="row numbers"):
        ge.read_labels(FRAME.kind[1:]).join(ids)
    assert pairs_of(ge.read_labels(pd.Series({1: "a", 2: "b"})).join(ids)[1]) == RIGHT[:2]
    assert ge.read_labels(np.array([5, 6, 7, 8, 9])).join(ids)[0].tolist() == [0, 1, 2, 3]  # node 0 has no edge


def test_a_quantity_may_be_negative():
    assert ge.read_labels(np.array([-1, 0.5])).numbers().tolist() == [-1, 0.5]


def test_dense_columns_go_by_row_or_by_id(tmp_path):
    frame, values = FRAME.iloc[[2, 0, 3, 1]], np.arange(1.0, 9).reshape(4, 2)
    by_id = pd.DataFrame({"0": values[:, 0], "id": frame.id, "1": values[:, 1], "kind": 1})[::-1]
    by_id.to_csv(tmp_path / "x.csv", index=False)
    np.save(tmp_path / "x.npy", values)
    by_row = values, values.tolist(), pd.DataFrame(values, frame.index)[::-1], pd.Series([*values], frame.index)
    for features in *by_row, by_id, by_id.set_index("id"), tmp_path / "x.csv", tmp_path / "x.npy":
        star = ge.read_star(frame, features=features, label="kind", **ROLES)
        assert star.features.dense().tolist() == values.tolist()
    assert ge.read_graph(frame, values, **ROLES).features["center"].dense().tolist() == values.tolist()
    assert ge.read_attributed(frame, values, **ROLES).features[:, 2:].tolist() == values.tolist()
    assert read_like(frame[:1], star.recipe, features=values[:1]).features.dense().tolist() == [[1, 2]]
    with pytest.raises(ge.InputError, match="need them too"):
        read_like(frame, star.recipe)
    assert ge.read_star(FRAME[2:], features=pd.DataFrame(values[:2]), **ROLES).features.dense()[0].tolist() == [1, 2]
    for table in frame, FRAME[1:]:
        with pytest.raises(ge.InputError, match="row numbers or its ids"):
            ge.read_star(table, features=pd.DataFrame(values), **ROLES)
    with pytest.raises(ge.InputError, match="has 3 rows and DataFrame has 4"):
        ge.read_star(frame, features=values[:3], **ROLES)


def test_further_edges_may_be_frames(edges_of):
    fans = pd.DataFrame({"user": ["u", "v"], "id": [1, 2], "stars": [4, 5]})
    for edges in fans[["user", "id"]], [fans[["id", "user"]]], {"user": fans}, (fans, "user"):
        assert edges_of(ge.read_star(FRAME, id="id", edges=edges)) == {("1", "u", "user"): 1, ("2", "v", "user"): 1}
    assert edges_of(ge.read_star(FRAME, id="id", edges={"fan": (fans, "user", "stars")}))["2", "v", "fan"] == 5
    links = pd.DataFrame({"source": [1], "target": [2]})
    assert ge.read_attributed(FRAME, edges=links, **ROLES).edge_count == 1
    assert ge.read_graph(links, edges={"likes": links}).edges().relation.tolist() == ["node-node", "likes"]


def test_numbers_stay_beside_their_bins():
    frame = pd.DataFrame({"id": [*"abca"], "x": ["1,000.5", "", "3", "0.5"], "y": [1, 2, np.inf, 1]})
    star = ge.read_star(frame, id="id", number=["y", "size=x"])
    assert star.numbers.names == ["y", "x"]
    np.testing.assert_array_equal(star.numbers.matrix, [[1, 500.5], [2, np.nan], [np.nan, 3]])
    new = read_like(pd.DataFrame({"X": [7], "ID": ["n"], "y": [None]}), star.recipe).numbers
    assert new.names == ["y", "x"]
    np.testing.assert_array_equal(new.matrix, [[np.nan, 7]])


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-01", "2023-12-31", ""],
        ["2024-03-01T01:00:00+01:00", "2023-12-31T00:00:00Z", "NA"],
        ["1/3/2024", "31/12/2023", ""],
        ["3/1/24 12:00 AM", "12/31/23 12:00 AM", ""],
        ["01.03.2024", "31.12.2023", ""],
        ["Mar 1, 2024", "Dec 31, 2023", ""],
        [20240301, 20231231, None],
        [1709251200, 1703980800, None],
        pd.to_datetime(["2024-03-01", "2023-12-31", None]),
    ],
)
def test_dates(cells, edges_of):
    star = ge.read_star(pd.DataFrame({"id": [*"abc"], "day": cells}), id="id", date="day")
    found = sorted((node, value) for node, value, _ in edges_of(star))
    assert found[:3] == [("a", "Friday"), ("a", "Mar"), ("a", "from 2024-03-01")] and len(found) == 6
    assert star.numbers.names == ["day", "day month", "day weekday"]
    np.testing.assert_array_equal(star.numbers.matrix, [[19783, 3, 5], [19722, 12, 7], [np.nan] * 3])


def test_a_doubtful_date_is_settled_by_its_format_or_by_the_old_rows():
    doubtful = pd.DataFrame({"id": ["n"], "day": ["01/02/1970"]})
    with pytest.raises(ge.InputError, match=r"row 1, day: .* :%d/%m/%Y or :%m/%d/%Y"):
        ge.read_star(doubtful, id="id", date="day")
    assert ge.read_star(doubtful, id="id", date="day:%d/%m/%Y").numbers.matrix[0, 0] == 31
    recipe = ge.read_star(doubtful.assign(day="12/31/1970"), id="id", date="day").recipe
    assert read_like(doubtful, json.loads(json.dumps(recipe))).numbers.matrix[0, 0] == 1
    for cell, role in ("now", "day"), ("2024-13-01", "day"), ("2024-01-01", "day:%Q"):
        with pytest.raises(ge.InputError, match=r"row 1, day: .*date"):
            ge.read_star(doubtful.assign(day=cell), id="id", date=role)
