"""A star run as a scikit-learn transformer."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import as_frame
from gpu_embed.data.labels import Labels
from gpu_embed.data.spelling import spelled
from gpu_embed.errors import InputError, quietly, suggestion
from gpu_embed.models.curriculum import Curriculum
from gpu_embed.options import Texts
from gpu_embed.readers.options import ROLES, ReadOptions
from gpu_embed.readers.star import read_star
from gpu_embed.readers.suggest.suggestions import likely_roles

_ROW = "gpu_embed row"  # the id column that is put before the user's
_READING = "missing", "bins", "list_separator"
_OWN = "id", "features", "task", "verbose"


@dataclass(kw_only=True, eq=False, repr=False)
class TableEmbedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A DataFrame in, and a float32 vector of `dim` numbers for each row out.

    `list`, `text`, `category`, `number` and `date` give columns their roles, as in `read_star`. `features` names
    columns of numbers that belong together, such as a sentence embedding's, or one column whose cells are vectors.
    Other columns are not used. If no column is named at all, each gets the role that `gpu-embed info` would suggest.
    An array is a table with the columns x0, x1 and so on.

    `y` may hold classes, numbers or a 0/1 column for each class, with blanks for unlabelled rows. It steers the
    planner, and reaches the vectors themselves only with `semi_supervised`. `task` "auto" takes many different numbers
    as a quantity. The other options are `Curriculum`'s, and `verbose` shows its notices.

    After `fit`, `roles_` holds the roles and `model_` the `Curriculum`, whose rows `id` names, if it is given.
    """

    list: Texts = ()
    text: Texts = ()
    category: Texts = ()
    number: Texts = ()
    date: Texts = ()
    features: Texts = ()
    id: str | None = None
    missing: Texts = ()
    bins: int = 10
    list_separator: str = "|"
    task: str = "auto"
    dim: int = 100
    policy: str = "drl"
    actions: str | None = None
    without: Texts = ()
    steps: int | None = None
    simulations: int | None = None
    step_samples: int | None = None
    penalty: float | None = None
    semi_supervised: bool = False
    seed: int = 0
    time_limit: float | None = None
    memory: float | None = None
    device: str = "auto"
    backend: str = "auto"
    verbose: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on the rows of `X`."""
        table, options = self._table(X, fitting=True), self.get_params()
        if len(table) < 2:
            raise InputError(f"Vectors are learnt from what rows share, and there is only {len(table)} sample.")
        ids = Ids.numbered(len(table), "row ") if self.id is None else _own_ids(table, self.id)
        roles: dict[str, Any] = {role: _names(options[role]) for role in ROLES if len(_names(options[role]))}
        reading = {name: options[name] for name in _READING}
        reading["bins"] = min(ReadOptions(bins=self.bins).bins, max(2, len(table) // 2))  # a bin of one links nothing
        with quietly(not self.verbose):
            if not self._has_roles and not (roles := likely_roles(table.drop(columns=_names(self.id)), **reading)):
                raise InputError("No column has values that rows share. Give one a role, such as `list` or `text`.")
            labels, rows = _labels(y, ids), self._rows(table, ids)
            task = self.task
            if task == "auto":
                task = "regression" if labels and labels.look_numeric else "classification"
            network = read_star(rows, labels=labels, features=self._features(table), id=_ROW, **roles, **reading)
            model = Curriculum(task=task, **{k: v for k, v in options.items() if k not in (*ROLES, *_READING, *_OWN)})
            self.model_, self.roles_, self._n_features_out = model.fit(network), roles, model.options.dim
        return self

    def transform(self, X: Any) -> np.ndarray:
        """(rows, dim). A row's vector depends on its cells alone, and a training row gets its fitted one."""
        check_is_fitted(self, "model_")
        table = self._table(X, fitting=False)
        if not len(table):
            return np.zeros((0, self._n_features_out), np.float32)
        with quietly(not self.verbose):
            rows = self._rows(table, Ids.numbered(len(table), "new row "))
            return self.model_.transform(rows, self._features(table)).vectors

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @property
    def _has_roles(self) -> bool:
        return any(len(_names(getattr(self, role))) for role in (*ROLES, "features"))

    def _table(self, X: Any, fitting: bool) -> pd.DataFrame:
        """With texts for column names. Where roles name the columns, the others may come and go."""
        if hasattr(X := as_frame(X), "to_pandas"):  # cuDF's
            X = X.to_pandas()
        if isinstance(X, pd.Series):
            X = X.to_frame("x0" if X.name is None else X.name)
        if not (named := isinstance(X, pd.DataFrame)):
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        if fitting or not (named and self._has_roles):
            validate_data(self, X, skip_check_array=True, reset=fitting)
        if not named:
            names = getattr(self, "feature_names_in_", Ids.numbered(X.shape[1], "x").tolist())
            return pd.DataFrame(X, columns=names).infer_objects()
        by_index = self.id is not None and self.id == X.index.name and self.id not in X.columns
        return X.rename(columns=str).reset_index(drop=not by_index)

    def _rows(self, table: pd.DataFrame, ids: Ids) -> pd.DataFrame:
        return table.drop(columns=_names(self.features), errors="ignore").assign(**{_ROW: ids.tolist()})

    def _features(self, table: pd.DataFrame) -> np.ndarray | None:
        """(rows, columns)."""
        columns = [_column(table, name, "`features`").tolist() for name in _names(self.features)]
        try:
            return np.column_stack([np.array(each, np.float32) for each in columns]) if columns else None
        except (ValueError, TypeError) as error:
            raise InputError("`features` must be columns of numbers, or of vectors that have one length.") from error


def _names(given: Any) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else [*map(str, given)]


def _column(table: pd.DataFrame, name: str, argument: str) -> pd.Series:
    if name not in table.columns:
        raise InputError(f"{argument} names the column {name!r}, which X lacks.{suggestion(name, table.columns)}")
    return table[name]


def _own_ids(table: pd.DataFrame, name: str) -> Ids:
    column = _column(table, name, "`id`")
    ids = spelled(Ids(column).array)
    if column.isna().any() or len(ids.unique()) < len(ids):
        raise InputError(f"The column {name!r} has blank or repeated ids. Leave out `id`: the rows need none.")
    return Ids(ids)


def _labels(y: Any, ids: Ids) -> Labels | None:
    """By position, as everywhere in scikit-learn. Several columns of anything but 0 and 1 do not steer the planner."""
    if y is None:
        return None
    values = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    if values.shape[:1] != (len(ids),):
        raise InputError(f"y must have a value for each of the {len(ids):,} rows of X, and has shape {values.shape}.")
    values = values.reshape(len(ids), -1)
    if values.shape[1] == 1:
        rows = np.flatnonzero(pd.notna(values[:, 0]))
        classes = values[rows, 0]
    elif np.isin(values, (0, 1)).all():
        rows, classes = values.nonzero()
    else:
        return None
    return Labels.from_pairs(ids[rows], classes) if len(rows) else None
