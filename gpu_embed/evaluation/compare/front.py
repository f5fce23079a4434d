"""`compare`: methods by seeds on one star network or graph, on the same splits."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, Unpack

import pandas as pd
import pyarrow as pa

from gpu_embed.curriculum.options import MetaPathOptions, StarOptions
from gpu_embed.errors import InputError, notice, suggestion
from gpu_embed.evaluation.compare.files import named_sources, own_vectors
from gpu_embed.evaluation.compare.methods import method_names
from gpu_embed.evaluation.compare.options import CompareKeywords, CompareOptions
from gpu_embed.evaluation.compare.runs import Runs, notices_once
from gpu_embed.evaluation.compare.tables import Comparison
from gpu_embed.evaluation.compare.trial import Result
from gpu_embed.options import with_keywords
from gpu_embed.readers.graph import read_graph
from gpu_embed.readers.shapes import needs_graph
from gpu_embed.readers.star import read_star
from gpu_embed.runs.folder import RunFolder
from gpu_embed.tasks import task_named
from gpu_embed.vectors.files import replacing
from gpu_embed.vectors.text import write_delimited


@with_keywords(CompareOptions, StarOptions)
def compare(
    network: Any,
    labels: Any = None,
    *,
    validation: Any = None,
    target: str | None = None,
    methods: Sequence[str] | str | None = None,
    vectors: Any = (),
    folder: str | os.PathLike | None = None,
    overwrite: bool = False,
    **options: Unpack[CompareKeywords],
) -> Comparison:
    """Return each method's scores on `network` and its `labels`, beside TF-IDF + SVD and the majority class.

    The result prints as a table. Its `table` has a row for each method, and its `runs` one for each method and seed.
    The `methods` are `MetaPaths`' policies for a `Graph`, for data that is no star network, and where a `target` or
    `validation` labels are given. With `task="regression"` the scores are a ridge regression's R² and MAE.

    A seed's methods share its split, and see only its training labels. `vectors` adds rows of your own: files or runs,
    or a dict of those, of embeddings or of fitted models by name. With `folder`, the splits and each finished run are
    saved there, and a later call continues; `overwrite` lets it replace another comparison.

    >>> table = ge.compare(star, methods=["default", "label-free"], seeds=1, dim=8, steps=2).table
    """
    given = dict(options)
    own = {name: given.pop(name) for name in CompareOptions.defaults() if name in given}
    on_graph = target is not None or validation is not None or needs_graph(network)
    chosen, planning = CompareOptions.create(**own), _graph_options(given) if on_graph else StarOptions.create(**given)
    if planning.shuffle:
        raise InputError("`shuffle` does not apply to a comparison. The method drl-shuf replays drl in a random order.")
    scoring = task_named(planning.task)
    names, sources = method_names(methods, on_graph, scoring), named_sources(vectors)
    rows = list(dict.fromkeys([*names, *sources, "tfidf-svd", scoring.guess_name]))
    if (against := chosen.against or rows[0]) not in rows:
        raise InputError(f"`against` must name a row, and {against!r} is none.{suggestion(against, rows)}")
    seeds, place = range(planning.seed, planning.seed + chosen.seeds), None if folder is None else RunFolder(folder)
    if on_graph:
        network = read_graph(network, labels=labels, validation=validation, target=target).with_target()
    else:
        network = read_star(network, labels=labels)
    with place.locked() if place else nullcontext(), notices_once():
        runs = Runs(network, planning, chosen.train_share, place.path if place else None, overwrite)
        for name in names:
            runs.check_method(name)
        _run(runs, rows, sources, seeds)
    return Comparison(pd.DataFrame([runs.get(name, seed) for name in rows for seed in seeds]), against)


def _graph_options(given: dict[str, Any]) -> MetaPathOptions:
    if foreign := sorted(given.keys() & StarOptions.defaults().keys() - MetaPathOptions.defaults().keys()):
        raise InputError(f"`{foreign[0]}` is for star networks, and this data is compared as a graph.")
    return MetaPathOptions.create(**given)


def _run(runs: Runs, rows: list[str], sources: dict[str, Any], seeds: range) -> None:
    """Seed by seed, so that a stopped comparison has whole seeds. Bad input shows before anything is written."""
    splits = {seed: runs.split(seed) for seed in seeds}
    scored = [
        runs.score(name, seed, Result(own_vectors(name, source, runs.network.ids, seed, *splits[seed])))
        for name, source in sources.items()
        for seed in seeds
    ]
    if finished := sum((name, seed) in runs.store.runs for name in rows if name not in sources for seed in seeds):
        notice(f"{runs.store.folder} already holds {finished} of these runs.")
    for run in scored:  # always anew, since a file may have changed
        runs.store.add(run)
    for seed, split in splits.items():
        for name in rows:
            runs.get(name, seed)
        for part, labels in zip(("train", "test"), split, strict=True) if runs.store.folder else ():
            table = pa.table([ids.array for ids in labels.pairs()], ["node", "label"])
            with replacing(f"{runs.store.folder}/splits/{part}-{seed}.tsv") as scratch:
                write_delimited([table], scratch, "\t")
