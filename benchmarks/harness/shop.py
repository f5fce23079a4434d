"""A generated shop with dated tables: customers buy at their own pace until they leave."""

import numpy as np
import pandas as pd

START, DAYS, HORIZON = pd.Timestamp("2020-01-01"), 720, 60
READING = {
    "join": ["cases.customer=customers", "orders.customer=customers"],
    "number": "orders.total",
    "category": ["orders.channel", "customers.region"],
    "time": ["cases.date", "orders.date"],
    "horizon": f"{HORIZON}d",
    "target": "cases",
    "label": "back",
}


def shop(orders: int, cases: int, seed: int = 0) -> dict[str, pd.DataFrame]:
    """About 25 orders a customer. A case asks whether its customer orders within the horizon."""
    random, customers = np.random.default_rng(seed), max(orders // 25, 2)
    first = random.uniform(0, 0.6 * DAYS, customers)
    stay = np.minimum(random.exponential(DAYS / 2, customers), DAYS - first)
    pace = random.lognormal(0, 0.8, customers) * stay
    who = random.choice(customers, orders, p=pace / pace.sum())
    when = first[who] + random.random(orders) * stay[who]
    asked = random.integers(customers, size=cases)
    day = np.ceil(first[asked] + random.random(cases) * (DAYS - HORIZON - first[asked]))
    keys = np.sort(who * 2.0 * DAYS + when)
    back = np.subtract(*(keys.searchsorted(asked * 2.0 * DAYS + day + more, "right") for more in (HORIZON, 0))) > 0

    def dates(days: np.ndarray) -> pd.DatetimeIndex:
        return START + pd.to_timedelta((days * 1440).astype(int), "min")

    def some(words: list[str], count: int) -> pd.Categorical:
        return pd.Categorical.from_codes(random.integers(len(words), size=count), words)

    return {
        "cases": pd.DataFrame(
            {"case": np.arange(cases), "customer": asked, "date": dates(day), "back": np.where(back, "yes", "no")}
        ),
        "customers": pd.DataFrame({"customer": np.arange(customers), "region": some(["east", "west"], customers)}),
        "orders": pd.DataFrame(
            {
                "customer": who,
                "date": dates(when),
                "total": random.lognormal(3, 1, orders).round(2),
                "channel": some(["app", "shop", "web"], orders),
            }
        ),
    }


def keyed(tables: dict) -> dict:
    """As `read_graph` takes them. The orders have no key."""
    keys = {"cases": "case", "customers": "customer"}
    return {name: (table, keys[name]) if name in keys else table for name, table in tables.items()}
