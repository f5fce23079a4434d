import numpy as np
import pytest
import torch

from gpu_embed import Codes, Embedding, InputError
from gpu_embed.data.ids import Ids
from gpu_embed.runs.parts import vectors_from
from gpu_embed.vectors import lookup
from gpu_embed.vectors.levels import LEVELS

VALUES = np.array([[1, 1, 1], [1, 1, 1], [1, 1, -1], [1, -1, -1], [-1, -1, -1]])


@pytest.fixture(params=["floats", "codes"])
def make(request):
    def build(ids="abcde", values=VALUES, **details):
        if request.param == "floats":
            return Embedding(list(ids), values, **details)
        return Codes.from_values(list(ids), values, 3, **details)

    return build


@pytest.mark.parametrize("dim", [1, 63, 64, 65, 100])
@pytest.mark.parametrize(("levels", "bits"), [(2, 1), (3, 2), (5, 3), (7, 4)])
def test_packing_is_exact_and_small(levels, bits, dim):
    values = np.random.default_rng(dim).choice(LEVELS[levels], (50, dim))
    codes = Codes.from_values(range(50), torch.from_numpy(values).float(), levels)
    assert (codes.vectors == values).all()
    assert (codes.levels, codes.bits, codes.nbytes) == (levels, bits, 50 * bits * 8 * -(-dim // 64))


@pytest.mark.parametrize(("levels", "value"), [(2, 0), (3, 2), (3, 0.5), (5, 4), (7, 3), (7, np.nan), (3, 257)])
def test_a_value_that_is_no_level_is_refused(levels, value):
    with pytest.raises(InputError, match="hold only"):
        Codes.from_values("a", [[1, value]], levels)


def test_bad_rows_are_refused(make):
    with pytest.raises(InputError, match="'a' is repeated"):
        make("abcda")
    with pytest.raises(InputError, match="4 ids for 5 rows"):
        make("abcd")
    with pytest.raises(InputError, match="matrix"):
        make("abc", VALUES[0])
    with pytest.raises(InputError, match="matrix"):
        make("ab", [[1], [1, 1]])
    with pytest.raises(InputError):
        make(values=VALUES * np.inf)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 0}, "at least 1"),
        ({"metric": "l2"}, "metric"),
        ({"metric": "hamming"}, "one-bit"),
        ({"backend": "x"}, "`backend`"),
    ],
)
def test_bad_searches_are_refused(make, arguments, message):
    with pytest.raises(InputError, match=message):
        make().search(VALUES, **arguments)


def test_queries_must_be_as_wide_as_the_rows(make):
    with pytest.raises(InputError, match="2 dimensions"):
        make().search(VALUES[:, :2])


def test_the_query_is_left_out_by_id_and_a_large_k_gets_no_filler(make):
    assert make().similar("b", k=99)["id"].tolist() == list("acde")
    assert make().similar("b", k=1).to_dict("list") == {"id": ["a"], "score": [pytest.approx(1)]}
    assert make().search(VALUES, 99)[1].shape == (5, 5)
    assert make().search(VALUES[:0], 2)[1].shape == (0, 2)


def test_the_filter_applies_before_the_top_k(make, caplog):
    assert make().similar("a", k=2, among=["e", "a", "d", "nobody"])["id"].tolist() == ["d", "e"]
    assert "1 unknown ids in the filter" in caplog.text
    assert make().similar("a", among=[]).empty


def test_a_batch_names_each_query(make):
    found = make().similar(["e", "a"], k=1)
    assert found[["query", "id"]].to_numpy().tolist() == [["e", "d"], ["a", "b"]]


def test_a_node_without_evidence_has_no_neighbours_and_is_nobodys(make, caplog):
    nodes = make(evidence=[True, False, True, True, True])
    assert nodes.similar("a")["id"].tolist() == list("cde")
    assert nodes.similar("b").empty
    assert "No neighbours" in caplog.text


@pytest.mark.parametrize("count", [0, 5000])
@pytest.mark.parametrize("typed", ["The Dark Knigt", "Teh Dark Knight", "the dark knight ", "Dark Kn"])
def test_an_unknown_id_gets_the_nearest(count, typed):
    ids = [*map(str, range(count)), "The Dark Knight", "The Dark Knight Rises"]
    with pytest.raises(InputError, match="Did you mean 'The Dark Knight'"):
        Embedding(ids, np.ones((len(ids), 1))).similar(typed)


def test_a_unique_title_stands_for_its_id(make):
    nodes = make()
    nodes.titles = Ids(["Alien", "Aliens", "Heat", "Heat", "a"])
    assert nodes.similar("Alien", k=1)[["id", "title"]].to_numpy().tolist() == [["b", "Aliens"]]
    assert nodes.select("a").ids == ["a"]
    with pytest.raises(InputError, match="ids: 'c', 'd'"):
        nodes.similar("Heat")


def test_rows_are_added_replaced_and_removed_by_id(make):
    nodes, new = make(), make("fb", -VALUES[:2], evidence=[False, True])
    with pytest.raises(InputError, match="already there, such as 'b'"):
        nodes.add(new)
    changed = nodes.add(new, replace=True).remove(["a", "d"])
    assert changed.ids == list("bcef")
    assert changed.vectors.tolist() == [[-1, -1, -1], [1, 1, -1], [-1, -1, -1], [-1, -1, -1]]
    assert changed.evidence.tolist() == [True, True, True, False]
    assert (nodes.vectors == VALUES).all()
    assert nodes.remove(nodes.ids).search(VALUES)[1].shape == (5, 0)


def test_rows_of_different_models_do_not_mix(make):
    for mix in (make(fingerprint="one").add, make(fingerprint="one").search):
        with pytest.raises(InputError, match="different models"):
            mix(make("vwxyz", fingerprint="two"))
    with pytest.raises(InputError, match="cannot be added"):
        make().add(Codes.from_values("vwxyz", VALUES, 2))


def test_ids_are_saved_as_typed(make):
    ids = ["007", "", "電影\n\t", "NA", "x" * 5000]
    assert vectors_from(make(ids)._bundle()).ids == ids
    assert vectors_from(make(Ids(["skipped", *ids])[1:])._bundle()).ids == ids


@pytest.mark.parametrize("threshold", [1, 99], ids=["by bisection", "by a scan"])
def test_saved_ids_are_found(make, monkeypatch, threshold):
    monkeypatch.setattr(lookup, "_WORTH_SORTING", threshold)
    ids = ["b", "😀", "a", "\uff21", "B"]
    saved = vectors_from(make(ids)._bundle()).ids
    found = [lookup.find_rows(saved, Ids([name]))[0] for name in [*ids, "", "ab", "😀😀"]]
    assert found == [0, 1, 2, 3, 4, -1, -1, -1]


def test_the_display_describes_and_escapes(make):
    nodes = make(["<script>", *"bcde"], evidence=[True] * 4 + [False])
    assert "5 nodes, 3 dimensions" in repr(nodes)
    assert "1 without evidence" in repr(nodes)
    assert "&lt;script&gt;" in nodes._repr_html_()
    assert "<script>" not in nodes._repr_html_()
