"""Does the order matter, does the LSTM help, does looking ahead help, and what does each kind of action add?"""

from collections.abc import Sequence
from functools import partial

from benchmarks.harness.star_study import LINE_BUDGET, Defaults, Entry, Study, entry
from gpu_embed.curriculum.kinds import STAR_KINDS
from gpu_embed.evaluation.compare.methods import on_line_steps, planned, shuffled
from gpu_embed.evaluation.compare.tables import markdown
from gpu_embed.evaluation.compare.trial import Result, Trial

_TITLES = {
    "all": "The planner with all actions",
    "line": "The planner with LINE steps",
    "actions": "Each kind of action",
}
_NETWORKS = "imdb", "acm", "cora_authors"


def equal_greedy(trial: Trial, source: str) -> Result:
    """Greedy that goes on until it has simulated as many states as `source` did, and keeps the best."""
    spent = trial.earlier(source)
    # Of all actions, the start is taken first and is no choice afterwards.
    starts = int(not trial.options.line_only)
    steps = starts + max(1, -(-(spent["simulations"] - starts) // (spent["actions"] - starts)))
    return planned(trial, policy="greedy", steps=steps, patience=steps + 1)


def _rivals(part: str, size: str) -> tuple[Entry, dict[str, Entry]]:
    """The whole method, and what it is compared with."""
    if part == "actions":
        return entry("default"), {f"without {kind}": entry("default", without=kind) for kind in STAR_KINDS}
    questions = "order: DRL-Shuf", "LSTM: DRL-P", "looking ahead: Greedy", "looking ahead: Greedy at equal compute"
    if part == "line":
        methods = "drl", "drl-shuf", "drl-p", "greedy", "greedy-equal"
        whole, *rivals = (entry(name, **LINE_BUDGET[size]) for name in methods)
    else:
        policies = (entry("default", policy=policy) for policy in ("planning", "greedy"))
        whole, rivals = entry("default"), [entry("default-shuf"), *policies, entry("default-equal")]
    return whole, dict(zip(questions, rivals, strict=True))


def _table(study: Study, whole: Entry, rivals: dict[str, Entry]) -> str:
    def states(row: Entry) -> str:
        counts = [each["simulations"] for name in study.networks for each in study.finished(name, row)["details"]]
        return f"{sum(counts) / len(counts):.0f}" if counts else ""

    cells = [["", *study.networks, "states simulated"]]
    cells.append([f"Micro-F1 of {whole.name}", *(study.mean(name, whole) for name in study.networks), states(whole)])
    for title, rival in rivals.items():
        cells.append([title, *(study.gain(name, whole, rival) for name in study.networks), states(rival)])
    return markdown(cells)


def main(arguments: Sequence[str] | None = None) -> None:
    study = Study(arguments, list(_TITLES), Defaults(_NETWORKS, 5, minutes=12), Defaults(_NETWORKS, 10), __doc__)
    study.teach(
        {
            "default-shuf": partial(shuffled, source="default"),
            "default-equal": partial(equal_greedy, source="default"),
            "greedy-equal": on_line_steps(partial(equal_greedy, source="drl")),
        }
    )
    tables = {part: _rivals(part, study.size) for part in _TITLES}
    rows = [row for part in study.parts for row in (tables[part][0], *tables[part][1].values())]
    study.run((network, row, seed) for seed in study.seeds for network in study.networks for row in rows)
    note = (
        "Under the first row of each table: the whole method's Micro-F1 minus that of the row's method, paired by "
        "seed, and in brackets with how many seeds the whole method was ahead. Above zero, the part helps."
    )
    sections = [f"## {title}\n\n{_table(study, *tables[part])}" for part, title in _TITLES.items()]
    study.publish("star_ablations", [*sections, note])


if __name__ == "__main__":
    main()
