"""Tables 2 and 3 and Figures 5 to 9 of the curriculum paper, on our networks. The figures use the first network."""

from collections.abc import Iterator, Sequence
from functools import partial

from torch import Tensor

from benchmarks.harness.star_study import LINE_BUDGET, Defaults, Entry, Study, entry
from benchmarks.papers import star_figures
from benchmarks.papers.star_figures import Panels
from gpu_embed.evaluation.compare.methods import on_line_steps, planned
from gpu_embed.evaluation.compare.runs import Runs
from gpu_embed.evaluation.compare.tables import markdown
from gpu_embed.evaluation.compare.trial import Result, Trial
from gpu_embed.tasks.classes import classify

_NAMES = {
    "line": "LINE",
    "node2vec": "node2vec",
    "line-weight": "LINE-Weight",
    "node2vec-weight": "node2vec-Weight",
    "rand": "Rand",
    "greedy": "Greedy",
    "drl-p": "DRL-P",
    "drl-l": "DRL-L",
    "drl-shuf": "DRL-Shuf",
    "drl": "DRL",
    "brute-force": "Brute-Force",
}
_TRACED = "drl", "greedy", "rand", "line-weight"
_SIMULATIONS = {"tiny": (2, 4), "quick": (5, 10, 20), "full": (5, 10, 20, 40, 80)}
_PENALTIES = {"tiny": (0.1, 0.01), "quick": (0.1, 0.01, 0.001), "full": (0.1, 0.01, 1e-3, 1e-4, 1e-5)}
_TABLES = {"table2": ("Table 2: unsupervised", False), "table3": ("Table 3: semi-supervised", True)}
_SETTINGS = {"unsupervised": False, "semi-supervised": True}
_NETWORKS = "imdb", "acm", "cora_authors", "facebook_pages"


def _entry(size: str, method: str, semi: bool = False, **changes: float) -> Entry:
    """A single type takes no label edges, and node2vec no steps, so such runs are shared."""
    budget = {} if method.startswith("node2vec") else LINE_BUDGET[size]
    setting = {"semi_supervised": True} if semi and method not in ("line", "node2vec") else {}
    return entry(method, **budget, **setting, **changes)


def _table_rows(size: str, semi: bool) -> dict[str, Entry]:
    rows = {title: _entry(size, method, semi) for method, title in _NAMES.items() if method != "brute-force"}
    return rows | {"gpu-embed (all actions)": entry("semi-supervised" if semi else "default")}


def _figures(size: str) -> dict[str, Panels]:
    row = partial(_entry, size)
    simulations = {
        _NAMES[method]: [row(method, simulations=count) for count in _SIMULATIONS[size]]
        for method in ("drl", "drl-p", "drl-l")
    }
    return {
        "figure5": {
            setting: {_NAMES[method]: [row(f"trace:{method}", semi)] for method in _TRACED}
            for setting, semi in _SETTINGS.items()
        },
        "figure6": {"unsupervised": {_NAMES[method]: [row(method)] for method in (*_TRACED, "brute-force")}},
        "figure7": {"unsupervised": simulations},
        "figure8": {"unsupervised": {"DRL": [row("drl", penalty=penalty) for penalty in _PENALTIES[size]]}},
        "figure9": {setting: {"DRL": [row("drl", semi)]} for setting, semi in _SETTINGS.items()},
    }


def _trace(trial: Trial, source: str, runs: Runs) -> Result:
    """The test score after each step of a finished curriculum. A replay chooses nothing, so it may see that score."""
    split, scores = runs.split(trial.options.seed), []

    def micro_f1(vectors: Tensor) -> float:
        scores.append(classify(vectors.cpu().numpy(), trial.network.ids, *split).micro)
        return scores[-1]

    result = planned(trial, replay=trial.earlier(source)["curriculum"], reward=micro_f1)
    return Result(result.vectors, result.samples, {"micro_f1": [round(score, 2) for score in scores]})


def _jobs(study: Study, figures: dict[str, Panels]) -> Iterator[tuple[str, Entry, int]]:
    """Seed by seed, with the dearest methods last."""
    first, rows = next(iter(study.networks)), []
    for part in study.parts:
        if part in _TABLES:
            wanted = _table_rows(study.size, _TABLES[part][1]).values()
            rows += [(network, row) for network in study.networks for row in wanted]
        else:
            rows += [(first, row) for panel in figures[part].values() for line in panel.values() for row in line]
    rows.sort(key=lambda job: (job[1].method.startswith(("node2vec", "brute")), job[1].method == "node2vec-weight"))
    return ((network, row, seed) for seed in study.seeds for network, row in rows)


def _table(study: Study, rows: dict[str, Entry]) -> str:
    columns = [(network, score) for network in study.networks for score in ("macro", "micro")]
    cells = [["method", *(f"{network} {score.title()}-F1" for network, score in columns)]]
    for title, row in rows.items():
        cells.append([title, *(study.mean(network, row, f"{score}_f1") for network, score in columns)])
    return markdown(cells)


def main(arguments: Sequence[str] | None = None) -> None:
    parts = [*_TABLES, *star_figures.FIGURES]
    study = Study(arguments, parts, Defaults(_NETWORKS[:2], 1, minutes=5), Defaults(_NETWORKS, 5), __doc__)
    network, runs = next(iter(study.networks.items()))
    runs.methods |= {f"trace:{name}": on_line_steps(partial(_trace, source=name, runs=runs)) for name in _TRACED}
    figures = _figures(study.size)
    study.run(_jobs(study, figures))
    sections = [f"## {title}\n\n{_table(study, _table_rows(study.size, semi))}" for title, semi in _TABLES.values()]
    if steps := LINE_BUDGET[study.size].get("steps"):
        sections.append(f"The LINE curricula have at most {steps} steps.")
    for name, panels in figures.items():
        if title := star_figures.draw(name, study, network, panels):
            sections.append(f"## {title}\n\n![{title}](star_{name}.png)")
    study.publish("star_paper", sections)


if __name__ == "__main__":
    main()
