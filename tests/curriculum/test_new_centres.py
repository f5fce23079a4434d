import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from gpu_embed.curriculum.line import fold_in
from gpu_embed.curriculum.star import propagation
from gpu_embed.data.edits import NewData
from gpu_embed.tasks.classes import classify

LATE = np.arange(600) % 5 == 0
EVERY_ACTION = ["spectral", "more:word", "follow:citation", "whiten", "merge", "propagate:author", "sharpen"]


def test_every_action_is_replayed_for_a_new_centre(planted, quick, monkeypatch):
    # A new centre has no echo to take out, so without that step a training centre must get its own vector again.
    monkeypatch.setattr(propagation.Propagator.spread, "__defaults__", (0.0, True))
    model = quick(replay=EVERY_ACTION).fit(planted)
    common = np.ones(600, bool)
    for edges in planted.types.values():
        common &= edges.matrix @ (np.bincount(edges.matrix.indices) == 1) == 0
    assert common.sum() > 200
    graph = planted._as_graph()
    projected = model._result.state.encode(NewData(graph), graph, model.embedding, model.options)  # not recognised
    assert projected.vectors[common] == pytest.approx(model.embedding.vectors[common], abs=1e-4)


@pytest.mark.parametrize(
    ("options", "most_features"),
    [
        ({"replay": [*EVERY_ACTION, "labels"], "semi_supervised": True}, 4096),
        ({"actions": "line", "steps": 6}, 4096),
        ({"actions": "line", "steps": 6}, 0),
    ],
)
def test_late_centres_are_classified_by_the_old_classifier(planted, quick, options, most_features, monkeypatch):
    monkeypatch.setattr(fold_in, "MOST_FEATURES", most_features)
    known, late = planted.labels.take(~LATE), planted.labels.take(LATE)
    model = quick(**options).fit(planted.take(~LATE), known)
    both = model.embedding.add(model.transform(planted.take(LATE)))
    assert classify(both.vectors, both.ids, known, late).micro > 80


def test_a_reloaded_run_embeds_each_row_alike_in_any_batch(planted, quick, actions, tmp_path):
    model = quick(actions=actions).fit(planted.take(~LATE), planted.labels.take(~LATE), run=tmp_path)
    loaded, rows = ge.load(tmp_path), np.flatnonzero(LATE)
    assert loaded.tree == model.tree
    assert loaded.curriculum == model.curriculum
    alone, together = loaded.transform(planted.take(rows[7:8])), model.transform(planted.take(rows))
    assert np.array_equal(alone.vectors[0], together.vectors[7])
    assert alone.fingerprint == model.embedding.fingerprint


def test_unknown_values_and_types_are_counted(planted, quick, caplog):
    model, word = quick(steps=1).fit(planted), planted.types["word"].ids[0]
    rows = [("a", word, "word"), ("a", "novel", "word"), ("b", "novel", "word"), ("b", "red", "colour")]
    new = pd.DataFrame(rows, columns=["center", "attribute", "type"])
    assert model.transform(new).evidence.tolist() == [True, False]
    assert "word: 1 of 2 values are unknown, such as 'novel'" in caplog.text
    assert "unknown types: colour" in caplog.text
    with pytest.raises(ge.InputError, match="no edge type 'colour'"):
        model.transform(new[3:])
