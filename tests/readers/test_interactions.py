import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gpu_embed as ge

ROWS = [["ann", "7", 3.0, 9.0], ["7", "tea", 1.0, 2.0], ["ann", "tea", 1.0, 5.0]]


def rows(log):
    return sorted(log.pairs().to_numpy().tolist())


def read(tmp_path, text, **options):
    (tmp_path / "log.csv").write_text(text)
    return ge.read_interactions(tmp_path / "log.csv", **options)


def test_repeats_add_their_weights_and_keep_their_latest_time(tmp_path):
    text = "at,n,what,who\n9,1,7,ann\n2,1,tea,7\n5,1,tea,ann\n1,2,7,ann\n99,0,tea,ann\n"
    log = read(tmp_path, text, user="who", item="what", weight="n", time="at")
    assert rows(log) == sorted(ROWS)
    assert (log.users, log.items) == (["7", "ann"], ["7", "tea"])


@pytest.mark.parametrize("text", ["user,item\nann,7\nbob,8\n", "item_id,user_id\n7,ann\n8,bob\n"])
def test_columns_go_by_their_names(tmp_path, text):
    assert rows(read(tmp_path, text)) == [["ann", "7", 1], ["bob", "8", 1]]


@pytest.mark.parametrize("source", [[(0, 1), (1, 0)], sparse.csr_array(1 - np.eye(2)), pd.DataFrame([[0, 1], [1, 0]])])
def test_lists_frames_and_matrices_are_logs(source):
    assert rows(ge.read_interactions(source)) == [["0", "1", 1], ["1", "0", 1]]


def test_files_without_a_header_are_read_as_edge_lists_are(tmp_path):
    ratings = "1,2,5,900000000\n2,1,3,900000007\n"
    assert rows(read(tmp_path, ratings)) == [["1", "2", 5], ["2", "1", 3]]
    assert read(tmp_path, ratings, layout="ratings", time="time").times.tolist() == [9e8, 9e8 + 7]
    assert rows(read(tmp_path, "0 0 1\n1 0\n", layout="adjacency")) == [["0", "0", 1], ["0", "1", 1], ["1", "0", 1]]


def test_zeros_and_dislikes_are_had_without_interest_and_a_blank_is_typical(tmp_path):
    log = read(tmp_path, "user,item,rating\na,zero,0\na,bad,-1\na,blank,\na,x,2\nb,x,4\nb,back,3\nb,back,-3\n")
    assert rows(log) == [["a", "blank", 3], ["a", "x", 2], ["b", "x", 4]]
    passed = {(log.users[user], log.items[item]) for user, item in zip(*log.passed.nonzero(), strict=True)}
    assert passed == {("a", "zero"), ("a", "bad"), ("b", "back")}


def test_a_matrix_may_hold_dislikes_but_a_stored_zero_is_no_entry():
    log = ge.read_interactions(sparse.csr_array(([1.0, 0.0, -1.0], [0, 1, 2], [0, 3])))
    assert (log.matrix.indices.tolist(), log.passed.indices.tolist()) == ([0], [2])


def test_a_time_may_name_the_form_of_its_dates(tmp_path):
    text = "user,item,day\na,x,01/02/2024\na,y,02/02/2024\n"
    with pytest.raises(ge.InputError, match="day first or month first"):
        read(tmp_path, text, time="day")
    assert np.diff(read(tmp_path, text, time="day:%d/%m/%Y").times) == [1]


@pytest.mark.parametrize("by_time", [True, False])
def test_a_split_keeps_each_moment_whole_and_each_user_something(by_time):
    draw = np.random.default_rng(0).integers
    frame = pd.DataFrame({"user": draw(0, 60, 900), "item": draw(0, 30, 900), "t": draw(0, 4, 900)})
    frame.loc[frame["user"] < 5, "t"] = 0
    log = ge.read_interactions(frame, time="t")
    rest, hidden = (
        set(zip(part.rows.joins["user"].nodes, part.rows.times, strict=True)) for part in log.split(0, by_time=by_time)
    )
    assert not rest & hidden and len({user for user, _ in rest}) == 60 and len({user for user, _ in hidden}) == 55
    assert by_time == all(time < later for user, time in rest for other, later in hidden if other == user)


def test_dates_are_times(tmp_path):
    assert np.diff(read(tmp_path, "user,item,day\na,x,2024-03-01\na,y,2024-02-28\n", time="day").times) == [-2]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("user,item,rating\n1,2,3\n1,3,inf\n", {}, "line 3, rating: expected a finite value"),
        ("user,item\n", {}, "holds no pair"),
        ("", {}, "empty|no rows"),
        ("user,item,weight\n1,2,0\n", {}, "holds no pair"),
        ("user,item,t\n1,2,5\n1,3,\n", {"time": "t"}, "line 3: expected a time"),
        ("user,item\n1,2\n", {"user": "user", "item": "user"}, "different columns"),
        ("user,item\n1,2\n", {"list": "tags"}, "table of items"),
        ("user,item\n1,2\n", {"items": pd.DataFrame({"item": [9], "a": "b"}), "category": "a"}, "names none"),
    ],
)
def test_a_bad_log_is_refused(tmp_path, text, options, message):
    with pytest.raises(ge.InputError, match=message):
        read(tmp_path, text, **options)


def test_a_table_of_items_is_joined_by_id():
    items = pd.DataFrame({"item": ["new", "tea"], "name": ["New", "Tea"], "tags": ["a|b", "b"]})
    log = ge.read_interactions(pd.DataFrame([row[:2] for row in ROWS]), items, title="name", list="tags")
    for each in log, ge.Interactions.from_graph(ge.Graph.from_bundle(log.graph.bundle())):
        assert (each.items, each.titles) == (["7", "tea", "new"], ["7", "Tea", "New"])
        assert each.attributes["tags"].matrix.toarray().tolist() == [[0, 0], [0, 1], [1, 1]]


def test_a_split_by_time_hides_each_users_latest_fifth():
    frame = pd.DataFrame([(user, item, -item) for user, count in enumerate([2, 3, 10]) for item in range(count)])
    log = ge.read_interactions(frame.set_axis(["user", "item", "t"], axis=1), time="t")
    rest, hidden = log.split(0, by_time=True)
    assert rows(hidden) == [["1", "0", 1, 0], ["2", "0", 1, 0], ["2", "1", 1, -1]]
    assert sorted(rows(rest) + rows(hidden)) == rows(log)
    assert rows(log.split(0, by_time=True, users=np.array([1]))[1]) == rows(hidden.of_users(np.array([1])))


@pytest.mark.parametrize("shaped", [np.array, np.transpose, lambda pairs: np.array(pairs, str)])
def test_an_array_of_pairs_is_not_taken_for_a_matrix_of_two_items(shaped):
    log = ge.read_interactions(shaped([(7, 10**9), (7, 3), (0, 3)]))
    assert sorted(log.pairs().to_numpy().tolist()) == [["0", "3", 1], ["7", "1000000000", 1], ["7", "3", 1]]


def test_source_and_target_outrank_a_column_named_like_a_thing(tmp_path):
    assert rows(read(tmp_path, "source,target,topic\nann,7,food\nbob,8,food\n")) == [["ann", "7", 1], ["bob", "8", 1]]
