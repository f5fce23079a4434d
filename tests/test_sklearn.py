"""TableEmbedder among scikit-learn's own tools."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import gpu_embed as ge
from gpu_embed.readers.options import ReadOptions
from gpu_embed.sklearn import TableEmbedder
from tests.toy import film_table

QUICK = {"dim": 8, "steps": 1, "simulations": 1, "backend": "torch"}
FILMS = film_table(0, 120).set_axis(np.arange(120)[::-1] * 3)
X, GENRES = FILMS[["tags"]], FILMS["genre"]


@pytest.mark.filterwarnings("ignore::gpu_embed.QualityWarning", "ignore::sklearn.exceptions.SkipTestWarning")
def test_the_estimator_checks_pass():
    results = check_estimator(TableEmbedder(dim=4, steps=1, simulations=1, without="spectral"), on_fail=None)
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}
    assert sum(each["status"] == "passed" for each in results) > 35


def test_its_defaults_are_those_of_the_reader_and_the_model():
    theirs = ReadOptions.defaults() | ge.Curriculum.options_type.defaults()
    own = {name: each.default for name, each in inspect.signature(TableEmbedder).parameters.items()}
    assert {name for name in own if own[name] != theirs.get(name, "other")} == {"features", "task", "verbose"}


def test_a_search_runs_in_workers_and_its_best_pipeline_survives_pickling():
    pipeline = make_pipeline(TableEmbedder(list=["tags"], **QUICK), LogisticRegression())
    search = GridSearchCV(pipeline, {"tableembedder__dim": [4, 8]}, cv=2, n_jobs=2, error_score="raise").fit(X, GENRES)
    assert search.best_score_ > 0.9
    new = film_table(120, 30)  # with further columns, which have no role
    again = pickle.loads(pickle.dumps(search.best_estimator_))
    assert np.array_equal(again.predict_proba(new), search.predict_proba(new))
    assert again.score(new, new["genre"]) > 0.9


def test_numbers_as_y_make_a_regression():
    minutes = 90 + 30 * (GENRES == "g1") + np.random.default_rng(0).normal(size=120)
    pipeline = make_pipeline(TableEmbedder(list="tags", **QUICK), Ridge())
    assert cross_val_score(pipeline, X, minutes, cv=2, error_score="raise").min() > 0.7
    assert pipeline.fit(X, minutes)[0].model_.options.task == "regression"


def test_y_goes_by_position_and_may_have_blanks_or_a_column_for_each_class():
    labels = TableEmbedder(list="tags", id="film", **QUICK).fit(FILMS, GENRES.where(np.arange(120) < 50)).model_.labels
    assert [*zip(*labels.pairs(), strict=True)] == [*zip(FILMS["film"][:50], GENRES[:50], strict=True)]
    assert TableEmbedder(list="tags", **QUICK).fit(X, np.arange(360).reshape(120, 3) % 2).model_.labels.multi


def test_pandas_output_keeps_the_index_and_training_rows_keep_their_vectors(caplog):
    embedder = clone(TableEmbedder(**QUICK).set_output(transform="pandas"))
    vectors = embedder.fit_transform(FILMS[["film", "tags"]])
    assert embedder.roles_ == {"list": ["tags"]}
    assert vectors.index.equals(FILMS.index)
    assert [*vectors.columns] == [*embedder.get_feature_names_out()] == [f"tableembedder{n}" for n in range(8)]
    assert np.array_equal(vectors, embedder.model_.embedding)
    assert embedder.transform(FILMS[["film", "tags"]][::-7]).equals(vectors[::-7])
    assert not caplog.text


def test_features_may_be_columns_or_cells_and_need_no_other_role():
    values = np.random.default_rng(0).normal(size=(120, 3)) + 3 * (GENRES == "g1").to_numpy()[:, None]
    columns = TableEmbedder(features=["a", "b", "c"], **QUICK).fit_transform(pd.DataFrame(values, columns=[*"abc"]))
    cells = make_column_transformer((TableEmbedder(features="cell", **QUICK), "cell"))
    assert np.array_equal(cells.fit_transform(pd.DataFrame({"cell": [*values]})), columns)
    assert LogisticRegression().fit(columns, GENRES).score(columns, GENRES) > 0.9


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"list": "tag"}, None, "Did you mean 'tags'"),
        ({"features": "tags"}, None, "columns of numbers"),
        ({"list": "tags", "id": "genre"}, None, "repeated ids"),
        ({"list": "tags"}, GENRES[:5], "each of the 120 rows"),
        ({"list": "tags", "dim": 0}, None, "at least 1"),
    ],
)
def test_a_mistake_is_named_and_leaves_it_unfitted(options, y, message):
    embedder = TableEmbedder(**options)
    with pytest.raises(ge.InputError, match=message):
        embedder.fit(FILMS, y)
    with pytest.raises(ValueError, match="not fitted"):
        embedder.transform(FILMS)
