from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge

SMALL = {"dim": 16, "paths": 72, "hops": 2, "device": "cpu"}


def split(table, share=0.1):
    hidden = np.random.default_rng(0).random(len(table)) < share
    return table[~hidden].reset_index(drop=True), table[hidden].reset_index(drop=True)


def facts(people=150):
    """People live in the town of their firm, and know others at random."""
    random, rows = np.random.default_rng(1), []
    for person in range(people):
        firm = person % 30
        rows += [(f"p{person}", "works_at", f"f{firm}"), (f"p{person}", "lives_in", f"t{firm % 12}")]
        rows += [(f"p{person}", "knows", f"p{other}") for other in random.choice(people, 2) if other != person]
    rows += [(f"f{firm}", "based_in", f"t{firm % 12}") for firm in range(30)]
    return pd.DataFrame(rows, columns=["source", "relation", "target"]).drop_duplicates(ignore_index=True)


def saved(folder, table, **options):
    train, test = split(table)
    for name, part in ("train", train), ("test", test):
        part.to_csv(folder / f"{name}.tsv", sep="\t", index=False)
    model = ge.LinkPredictor(**SMALL | options).fit(folder / "train.tsv", run=folder / "run")
    return SimpleNamespace(model=model, train=train, test=test, folder=folder, run=folder / "run")


@pytest.fixture(scope="package")
def plain(tmp_path_factory):
    """Points that are linked where they lie close."""
    edges = nx.to_pandas_edgelist(nx.random_geometric_graph(150, 0.16, seed=0))
    return saved(tmp_path_factory.mktemp("plain"), edges.astype(str))


@pytest.fixture(scope="package")
def known(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("known"), facts())
