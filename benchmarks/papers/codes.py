"""The LQANR paper's Tables 2 to 5 beside our figures, and its Figures 2 and 3: `python -m benchmarks.papers.codes`."""

import argparse
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

import gpu_embed as ge
from benchmarks.harness.codes import dataset, quietly
from benchmarks.harness.timing import REPEATS, Contender, race
from benchmarks.papers import lqanr_tables as paper
from benchmarks.peers.dense_lqanr import AUTHORS

_SEEDS = {"tiny": 1, "quick": 1, "full": 3}
_SPLITS = {"tiny": 1, "quick": 10, "full": 10}
_DIMS = {"tiny": (20,), "quick": (20, 60, 100, 200), "full": tuple(range(20, 201, 20))}
_PERCENTS = [f"{ratio:.0%}" for ratio in paper.RATIOS]
_COLOURS = ("#0072B2", "#D55E00", "#009E73")


def table(title: str, columns: Sequence[str], rows: dict[str, Iterable[float | None]]) -> str:
    lines = [f"## {title}", "", f"| | {' | '.join(columns)} |", "|---" * (len(columns) + 1) + "|"]
    for name, cells in rows.items():
        lines.append(f"| {name} | {' | '.join('' if cell is None else f'{cell:.1f}' for cell in cells)} |")
    return "\n".join(lines) + "\n"


class Study:
    def __init__(self, size: str) -> None:
        self.size = size
        self.networks = {name: dataset(name, size) for name in AUTHORS}

    def f1(self, kind: type, name: str, **options: object) -> np.ndarray:
        """Micro-F1 at each ratio, then Macro-F1; the mean over the seeds."""
        fits = (kind(seed=seed, **options).fit(self.networks[name]) for seed in range(_SEEDS[self.size]))
        scores = [ge.evaluate(fit, ratios=paper.RATIOS, repeats=_SPLITS[self.size]) for fit in fits]
        return np.mean([each[["micro_f1", "macro_f1"]].to_numpy().T.ravel() for each in scores], axis=0)

    def auc(self, model: ge.LQANR | ge.SpectralCodes, name: str, split: str) -> list[float]:
        """The model's, and Adamic-Adar's."""
        return ge.evaluate_links(model, self.networks[name], split=split, repeats=_SEEDS[self.size])["auc"].tolist()

    def table_2(self) -> str:
        columns, tables = [f"{kind} {percent}" for kind in ("Micro", "Macro") for percent in _PERCENTS], []
        for name, quoted in paper.TABLE_2.items():
            rows = {f"{method} (quoted)": cells for method, cells in quoted.items()} | {
                "LQANR, the authors' settings": self.f1(ge.LQANR, name, **AUTHORS[name]),
                "LQANR, our defaults": self.f1(ge.LQANR, name),
                "spectral, ternary": self.f1(ge.SpectralCodes, name),
                "spectral, one bit": self.f1(ge.SpectralCodes, name, levels=2),
            }
            tables.append(table(f"Table 2: F1 on {name}", columns, rows))
        return "\n".join(tables)

    def table_3(self) -> str:
        rows = {f"{method} (quoted)": cells for method, cells in paper.TABLE_3.items()}
        for split in ("uniform", "neighbours"):
            spectral = [self.auc(ge.SpectralCodes(levels=2, for_="links"), name, split) for name in AUTHORS]
            rows[f"LQANR, {split}"] = [
                self.auc(ge.LQANR(levels=2, **AUTHORS[name]), name, split)[0] for name in AUTHORS
            ]
            rows[f"spectral for links, {split}"], rows[f"Adamic-Adar, {split}"] = zip(*spectral, strict=True)
        return table("Table 3: link AUC at one bit, by split", list(AUTHORS), rows)

    def table_4(self) -> str:
        rows = {}
        for levels, quoted in paper.TABLE_4.items():
            settings = AUTHORS["cora"] | ({"rho": 1e-4} if levels == 7 else {})  # a larger ρ never reaches ±4
            rows[f"{levels} levels (quoted)"] = quoted
            rows[f"{levels} levels, LQANR"] = self.f1(ge.LQANR, "cora", levels=levels, **settings)[:5]
            rows[f"{levels} levels, spectral"] = self.f1(ge.SpectralCodes, "cora", levels=levels)[:5]
        return table("Table 4: Micro-F1 on cora by levels", _PERCENTS, rows)

    def table_5(self) -> str:
        rows = {f"K = {last} (quoted)": cells for last, cells in paper.TABLE_5.items()}
        for last in range(2, 7):
            rows[f"K = {last}, LQANR"] = self.f1(ge.LQANR, "cora", **AUTHORS["cora"] | {"hops": f"1..{last}"})[:5]
        return table("Table 5: Micro-F1 on cora by the last hop", _PERCENTS, rows)

    def figure_2(self) -> Figure:
        figure = Figure((5.5, 3.5), layout="constrained")
        axes = figure.subplots()
        for offset, dim, colour in zip((-0.2, 0.2), (100, 200), _COLOURS, strict=False):
            speedups = [self._search_speedup(name, dim) for name in AUTHORS]
            bars = axes.bar(np.arange(3) + offset, speedups, 0.4, color=colour, label=f"d = {dim}")
            axes.bar_label(bars, fmt="%.1f")
        axes.set(title="Figure 2: Hamming search against float dot products", ylabel="speed-up (every node's top 10)")
        axes.set_xticks(range(3), list(AUTHORS))
        axes.margins(y=0.25)
        axes.legend(ncols=2, loc="upper left")
        return figure

    def _search_speedup(self, name: str, dim: int) -> float:
        codes = ge.LQANR(levels=2, dim=dim, **AUTHORS[name]).fit(self.networks[name]).embedding
        values = codes.vectors
        floats = ge.Embedding(codes.ids, values.astype(np.float32))
        contenders = [
            Contender("bits", partial(codes.search, values, metric="hamming")),
            Contender("floats", partial(floats.search, floats.vectors)),
        ]
        return race(name, contenders, REPEATS[self.size], against="floats")[0].speedup

    def figure_3(self) -> Figure:
        figure, dims = Figure((9.5, 4), layout="constrained"), _DIMS[self.size]
        by_width, by_hop = figure.subplots(1, 2)
        for name, colour in zip(AUTHORS, _COLOURS, strict=True):
            for style, method, make in (
                ("o-", "LQANR", partial(ge.LQANR, **AUTHORS[name])),
                ("s--", "spectral", partial(ge.SpectralCodes, for_="links")),
            ):
                scores = [self.auc(make(levels=2, dim=dim), name, "neighbours")[0] for dim in dims]
                by_width.plot(dims, scores, style, color=colour, markersize=4, label=f"{name}, {method}")
        by_width.set(title="Figure 3a: link prediction at one bit", xlabel="dimensions", ylabel="AUC (%)")
        figure.legend(loc="outside lower center", ncols=3)
        summary = ge.LQANR(**AUTHORS["citeseer"] | {"hops": "1..5", "r": 1.6}).fit(self.networks["citeseer"]).summary
        by_hop.bar(summary["hops"], summary["hop_weights"], color=_COLOURS[0])
        by_hop.set(title="Figure 3b: hop weights on citeseer, r = 1.6", xlabel="hop k", ylabel="weight α")
        by_hop.xaxis.set_major_locator(MaxNLocator(integer=True))
        return figure


def main(arguments: Sequence[str] | None = None) -> None:
    parts = ("table_2", "table_3", "table_4", "table_5", "figure_2", "figure_3")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=list(_SEEDS), default="quick", help="tiny runs on generated data")
    parser.add_argument("--only", choices=parts, action="append", help="make this part; may be repeated")
    parser.add_argument("-o", "--output", type=Path, default=Path("runs/codes_paper"), help="a folder")
    options = parser.parse_args(arguments)
    options.output.mkdir(parents=True, exist_ok=True)
    if options.size == "tiny":
        print("At this size, a generated network stands in for each dataset.\n")
    with quietly():
        study = Study(options.size)
        for part in options.only or parts:
            made, path = getattr(study, part)(), options.output / part
            if isinstance(made, Figure):
                made.savefig(path.with_suffix(".png"), dpi=130)
                print(f"Drew {path}.png")
            else:
                path.with_suffix(".md").write_text(made, encoding="utf-8")
                print(made, flush=True)


if __name__ == "__main__":
    main()
