"""A shop's next month: `Recommender` with and without `again`, beside simple rules and what `evaluate` foretold.

python -m benchmarks.accuracy.retail [--cut 2011-10-10] [--days 31]

$GPU_EMBED_DATA/timed/retail holds UCI's Online Retail as lines.csv.gz (InvoiceNo, StockCode) and invoices.csv.gz
(InvoiceNo, CustomerID, InvoiceDate). Each figure is a Recall@20.
"""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

import gpu_embed as ge
from gpu_embed.errors import quietly
from gpu_embed.evaluation.ranking import ranking_scores
from gpu_embed.vectors.display import text_table

TOP = 20
PAIR = ["CustomerID", "StockCode"]


def _recall(lists: pd.DataFrame, wanted: pd.DataFrame) -> float:
    lists = lists.rename(columns=dict(zip(PAIR, ("user", "item"), strict=True))).groupby("user").head(TOP)
    return ranking_scores(lists, ge.read_interactions(wanted, user=PAIR[0], item=PAIR[1]), TOP, TOP)[f"recall@{TOP}"]


def scores(past: pd.DataFrame, future: pd.DataFrame, steps: int | None) -> pd.DataFrame:
    """The truth and the rules are worked out here, apart from the package's own splits."""
    bought, rows = future[PAIR].drop_duplicates(), []
    known = bought[PAIR[0]].isin(past[PAIR[0]])
    repeated = pd.MultiIndex.from_frame(bought).isin(pd.MultiIndex.from_frame(past[PAIR]))
    had = past.drop_duplicates([*PAIR, "InvoiceDate"]).groupby(PAIR).size().reset_index(name="times")
    buyers = had[PAIR[1]].value_counts()
    log = ge.read_interactions(past, user=PAIR[0], item=PAIR[1], time="InvoiceDate")

    def add(case: str, wanted: pd.DataFrame, lists: dict[str, pd.DataFrame]) -> None:
        rows.extend({"case": case, "method": name, "recall": _recall(each, wanted)} for name, each in lists.items())

    for case, again, wanted in ("new items", False, bought[known & ~repeated]), ("all items", True, bought[known]):
        model = ge.Recommender(device="cpu", again=again, steps=steps).fit(log)
        add(case, wanted, {"ours": model.recommend(wanted[PAIR[0]].unique(), TOP, explain=False)})
        rows.append({"case": case, "method": "foretold by evaluate", "recall": ge.evaluate_ranking(model).iloc[0, 1]})
    ranked = had.assign(buyers=had[PAIR[1]].map(buyers))
    rules = {"most often": ["times"], "most often, then most popular": ["times", "buyers"]}
    add(case, wanted, {name: ranked.sort_values(by, ascending=False, kind="stable") for name, by in rules.items()})
    strangers = bought[~known][[PAIR[0]]].drop_duplicates()
    popular = strangers.merge(pd.DataFrame({PAIR[1]: buyers.index[:TOP]}), how="cross")
    add("unknown users", bought[~known], {"ours": model.recommend(strangers, TOP), "most popular": popular})
    return pd.DataFrame(rows)


def main(arguments: Sequence[str] | None = None) -> pd.DataFrame:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", choices=["tiny", "full"], default="full", help="tiny only shows that it runs")
    parser.add_argument("--cut", type=pd.Timestamp, default="2011-10-10", help="the first day of the test")
    parser.add_argument("--days", type=int, default=31, help="the length of the test")
    asked = parser.parse_args(arguments)
    if not (folder := os.environ.get("GPU_EMBED_DATA")):
        parser.error("Set GPU_EMBED_DATA to the folder of the data.")
    lines, invoices = (
        pd.read_csv(Path(folder, "timed", "retail") / f"{name}.csv.gz", dtype=str) for name in ("lines", "invoices")
    )
    sales = lines.merge(invoices)[[*PAIR, "InvoiceDate"]]
    if asked.size == "tiny":
        sales = sales[sales[PAIR[0]].str.endswith("7") & sales[PAIR[1]].str.startswith("227")]
    days = (pd.to_datetime(sales["InvoiceDate"]) - asked.cut).dt.days
    with quietly():
        table = scores(sales[days < 0], sales[days.between(0, asked.days - 1)], 1 if asked.size == "tiny" else None)
    print(text_table(table, floats=".4f"))
    return table


if __name__ == "__main__":
    main()
