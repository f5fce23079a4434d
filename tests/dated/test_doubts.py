"""Times that can be read, and that probably are not what the user meant."""

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from tests.dated.conftest import forecast, read


def test_a_day_of_birth_is_not_offered_as_a_time(tables):
    cases = tables["cases"].drop(columns="date").assign(birth_date="1980-01-01")
    with pytest.raises(ge.InputError, match=r"command:\n  `time='orders\.date'` `as_of='YYYY-MM-DD'`"):
        read(tables | {"cases": cases}, time=[], horizon=None)


def test_a_shared_parent_older_than_all_linked_rows_only_draws_a_warning(tables):
    customers = tables["customers"].assign(agent=np.arange(len(tables["customers"])) % 2)
    agents = pd.DataFrame({"agent": [0, 1], "hired": ["2002-08-14", "2003-05-03"]})
    given = {"customers": (customers.assign(kind=customers.index % 3), "customer"), "agents": (agents, "agent")}
    joins = ["customers.agent=agents", "orders.customer=customers"]
    with pytest.warns(ge.QualityWarning, match=r"If agents\.hired is when .* future in orders\.date"):
        ge.read_graph(given | {"orders": tables["orders"]}, join=joins, label="customers.kind")


def test_cases_that_come_before_all_their_rows_draw_a_warning(tables):
    cases = tables["cases"].assign(date=tables["cases"].date - pd.Timedelta(days=1000))
    with pytest.warns(ge.QualityWarning, match="Hardly any row of orders was known"):
        ge.MetaPaths(dim=8, policy="start").fit(read(tables | {"cases": cases}))


def test_a_forecast_long_after_the_last_row_draws_a_warning(tables):
    with pytest.warns(ge.QualityWarning, match="after the last row of orders, of 2021"):
        ge.MetaPaths(dim=8, policy="start").fit(forecast(tables, as_of="2025-01-01"))
