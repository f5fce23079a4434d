"""Windows and aggregates against a plain loop."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import gpu_embed as ge
from gpu_embed.algebra.aggregates import Timelines, ticks
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.summaries.totals import linked_totals

CPU = torch.device("cpu")


@given(st.integers(0, 10**6), st.integers(0, 60), st.integers(1, 70))
def test_a_window_has_the_rows_that_a_loop_finds(seed, count, last):
    random = np.random.default_rng(seed)
    owners, days = random.integers(4, size=count), random.choice([-np.inf, np.nan, *range(12)], count)
    values = np.where(random.random((count, 2)) < 0.2, np.nan, random.normal(size=(count, 2))).astype("f")
    nodes, until = random.integers(-1, 5, 30), random.integers(12, size=30).astype(float)
    lines = Timelines(owners, np.arange(count), days, CPU)
    spans = lines.spans(*map(torch.from_numpy, (nodes, ticks(until), ticks(until - 5)))).last(last)
    found = [each(torch.from_numpy(values), spans) for each in (lines.sums, lines.means, lines.least, lines.largest)]
    for place, (node, day) in enumerate(zip(nodes, until, strict=True)):
        rows = [row for row in np.argsort(days, kind="stable") if owners[row] == node and day - 5 < days[row] <= day]
        own = pd.DataFrame(values[rows[-last:]])
        assert spans.count[place] == len(own)
        wanted = [own.sum(), own.mean(), own.min(), own.max()]
        np.testing.assert_allclose([each[place].numpy() for each in found], wanted, atol=1e-5)


def test_one_nodes_huge_later_row_does_not_round_anothers_sum():
    lines = Timelines(np.array([0, 1]), np.arange(2), np.array([9.0, 1.0]), CPU)
    spans = lines.spans(torch.tensor([1]), torch.from_numpy(ticks(np.array([2.0]))))
    assert lines.sums(torch.tensor([[1e30], [0.25]]), spans, torch.ones(1)).item() == 0.25


@pytest.mark.parametrize("key", [None, "order"])
def test_totals_are_the_same_with_a_key_and_without(key):
    customers = pd.DataFrame({"customer": ["a", "b", "c"]})
    orders = pd.DataFrame({"order": [1, 2, 3, 4], "customer": ["a", "a", "a", "b"], "total": [1.5, None, 4, -2]})
    tables = {"customers": (customers, "customer"), "orders": (orders, key)}
    graph = ge.read_graph(tables, join={"orders.customer": "customers"}, number="orders.total", target="customers")
    found = linked_totals(graph, choose_backend("cpu", "torch"))
    wanted = {
        "number of orders": [3, 1, 0],
        "sum of total over all orders": [5.5, -2, 0],
        "mean total of all orders": [2.75, -2, np.nan],
        "least total of all orders": [1.5, -2, np.nan],
        "largest total of all orders": [4, -2, np.nan],
    }
    assert found.numbers.names.tolist() == [*wanted]
    np.testing.assert_array_equal(found.numbers.matrix.T, [*wanted.values()])
    assert found.columns == ["orders", *["orders.total"] * 4]


def test_the_planner_adds_the_total_that_an_undated_label_follows(tables, tmp_path):
    largest = tables["orders"].groupby("customer").total.min().rank(pct=True)
    customers = tables["customers"].assign(label=largest).dropna()
    given = {"customers": (customers, "customer"), "orders": tables["orders"]}
    graph = ge.read_graph(given, join={"orders.customer": "customers"}, number="orders.total", label="label")
    model = ge.MetaPaths(dim=8, task="regression", policy="greedy", steps=1, without="line").fit(
        graph, run=tmp_path / "run"
    )
    assert model.curriculum == ["add least total of all orders"]
    again = ge.load(tmp_path / "run").transform(customers[:5])
    np.testing.assert_allclose(again.vectors, model.embedding.vectors[:5], atol=1e-5)
