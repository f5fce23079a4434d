"""What a careful analyst does with dated tables: aggregates as of each case's date by hand, and LightGBM on them."""

import numpy as np
import pandas as pd

LAST_ROWS, DAYS = (1, 3, 10, 30), (30, 90, 365)
LEAVES = 4, 15, 63


def aggregates(cases: pd.DataFrame, entity: str, events: pd.DataFrame) -> pd.DataFrame:
    """Counts, recency, means of the last rows, and sums over the last days. `events` has `entity`, date and numbers."""
    events = events.astype({"date": "datetime64[s]"}).sort_values("date", kind="stable").reset_index(drop=True)
    numbers = events.drop(columns=[entity, "date"]).astype(float).assign(rows=1.0)
    groups, totals = numbers.groupby(events[entity]), numbers.fillna(0).groupby(events[entity]).cumsum()

    def as_of(columns: pd.DataFrame, days: int = 0) -> pd.DataFrame:
        asked = cases[[entity]].assign(date=(cases.date - pd.Timedelta(days=days)).astype("datetime64[s]"))
        asked = asked.sort_values("date")
        found = pd.merge_asof(asked, events[[entity, "date"]].join(columns), on="date", by=entity)
        return found.set_axis(asked.index).loc[cases.index, columns.columns]

    ends = as_of(pd.DataFrame({"last": events.date, "first": events.groupby(entity).date.transform("min")}))
    ages, whole = ends.rsub(cases.date, axis=0) / pd.Timedelta(days=1), as_of(totals).fillna(0)
    parts = [ages, ages["first"] / whole.rows, whole, whole.div(whole.rows, axis=0)]
    parts += [as_of(groups.rolling(rows, min_periods=1).mean().droplevel(0)) for rows in LAST_ROWS]
    return pd.concat([*parts, *(whole - as_of(totals, days).fillna(0) for days in DAYS)], axis=1)


def lightgbm_chances(cases: pd.DataFrame, entity: str, events: list[pd.DataFrame], horizon: int) -> np.ndarray:
    """For the test cases. The latest fifth of the others chooses the trees' size and number."""
    import lightgbm

    columns = np.hstack([aggregates(cases, entity, each) for each in events], dtype=np.float32)
    train, labels = cases.split != "test", cases.label == "yes"
    cut = cases.date[train].quantile(0.8, "higher")
    early, late = train & (cases.date + pd.Timedelta(days=horizon) <= cut), train & (cases.date >= cut)

    def fit(leaves: int, rows: pd.Series, rounds: int, **more: object) -> lightgbm.Booster:
        settings = {"objective": "binary", "learning_rate": 0.03, "feature_fraction": 0.3, "num_leaves": leaves}
        return lightgbm.train(settings | {"verbose": -1}, lightgbm.Dataset(columns[rows], labels[rows]), rounds, **more)

    def trial(leaves: int) -> tuple[float, int, int]:
        held, stop = lightgbm.Dataset(columns[late], labels[late]), lightgbm.early_stopping(50, verbose=False)
        model = fit(leaves, early, 1000, valid_sets=[held], callbacks=[stop])
        return model.best_score["valid_0"]["binary_logloss"], leaves, model.best_iteration

    _, leaves, rounds = min(map(trial, LEAVES))
    return fit(leaves, train, rounds).predict(columns[~train])
