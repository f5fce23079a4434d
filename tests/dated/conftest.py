import shlex

import pytest

import gpu_embed as ge
from benchmarks.harness import shop

QUICK = {"dim": 8, "steps": 2, "simulations": 4, "penalty": 0}
FLAGS = [word for name, value in QUICK.items() for word in (f"--{name}", value)]


def read(tables, **changes):
    return ge.read_graph(shop.keyed(tables), **shop.READING | changes)


def forecast(tables, what="any:orders", **changes):
    reading = {"join": "orders.customer=customers", "time": "orders.date", "target": "customers", "horizon": "60d"}
    given = {"customers": (tables["customers"], "customer"), "orders": tables["orders"]}
    return ge.read_graph(given, **reading | {"join": [reading["join"]], "forecast": what} | changes)


def hidden_after(tables, day):
    cases = tables["cases"]
    return tables | {"cases": cases.assign(back=cases.back.mask(cases.date > day))}


@pytest.fixture(scope="session")
def tables():
    return shop.shop(1500, 400)


@pytest.fixture
def files(tables, tmp_path, monkeypatch):
    """Writes the shop, or other tables, and gives the flags that read it without its times."""

    def write(**others):
        monkeypatch.chdir(tmp_path)
        for name, table in (tables | others).items():
            table.to_csv(f"{name}.csv", index=False)
        return shlex.split(
            "--table cases=cases.csv:case --table customers=customers.csv:customer --table orders=orders.csv "
            "--join cases.customer=customers --join orders.customer=customers --number orders.total "
            "--target cases --label back"
        )

    return write
