"""Whether `predict` means its confidence and its intervals for new rows, asked in one call and one at a time.

GPU_EMBED_DATA names a folder with raw/chinook/*.csv, source/imdb/movie_metadata.csv and graphs/.
"""

import argparse
import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import gpu_embed as ge
from benchmarks.accuracy.tables import FILM_ROLES, read_films
from benchmarks.harness.codes import quietly


class Case(NamedTuple):
    model: Any
    truth: pd.Series  # of the new rows, by id
    rows: Callable[[pd.Index], Any]  # some of them, as `predict` takes them


def _new(count: int) -> np.ndarray:
    return np.random.default_rng(0).random(count) < 0.3


def films(folder: Path, label: str, model: type, count: int | None = None) -> Case:
    table = read_films(folder).dropna(subset=label)[:count]
    truth, new = table.pop(label), _new(len(table))
    read = ge.read_star if model is ge.Curriculum else ge.read_graph
    data = read(table[~new], id="film", number=["budget", "duration", "title_year", "num_voted_users"], **FILM_ROLES)
    task = "regression" if truth.dtype == float else "classification"
    fitted = model(task=task, **({"dim": 8, "steps": 1} if count else {})).fit(data, truth[~new].to_dict())
    return Case(fitted, truth[new], lambda ids: table.loc[ids])


def tracks(folder: Path, with_playlists: bool) -> Case:
    names = "Track", "Album", "PlaylistTrack"
    track, album, listed = (pd.read_csv(folder / "raw/chinook" / f"{name}.csv") for name in names)
    track = track.set_axis(track["TrackId"].astype(str).tolist())
    truth, new = track.pop("MediaTypeId").astype(str) + "/" + track.pop("GenreId").astype(str), _new(len(track))

    def listings(rows: pd.DataFrame) -> pd.DataFrame:
        return listed[listed["TrackId"].isin(rows["TrackId"])]

    graph = ge.read_graph(
        {"track": (track[~new], "TrackId"), "album": (album, "AlbumId"), "listed": listings(track[~new])},
        join=["track.AlbumId=album", "listed.TrackId=track"],
        target="track",
        text="Composer",
        category="listed.PlaylistId",
    )

    def rows(ids: pd.Index) -> dict[str, pd.DataFrame]:
        own = {"track": track.loc[ids], "listed": listings(track.loc[ids])}
        return own if with_playlists and len(own["listed"]) else {"track": own["track"]}

    return Case(ge.MetaPaths().fit(graph, truth[~new].to_dict()), truth[new], rows)


def nodes(folder: Path, name: str) -> Case:
    """The new nodes come with their features, and with their edges to the old ones and to each other."""
    edges, features, labels = (
        pd.read_csv(folder / "graphs" / name / f"{part}.tsv.gz", sep="\t", dtype=str, keep_default_na=False)
        for part in ("edges", "features", "labels")
    )
    truth = labels.set_index("node")["label"]
    old = truth.index[~_new(len(truth))]
    inner = edges.isin({*old})[["source", "target"]]
    linked = {*edges.loc[inner.any(axis=1), ["source", "target"]].to_numpy().ravel()}
    graph = ge.read_graph(edges[inner.all(axis=1)], features[features["node"].isin(old)])
    model = ge.MetaPaths().fit(graph, truth[old].to_dict())

    def rows(ids: pd.Index) -> ge.Embedding:
        ends = edges[["source", "target"]]
        own = ends.isin({*ids}).any(axis=1) & ends.isin({*ids, *old}).all(axis=1)
        return model.transform(edges[own], features[features["node"].isin(ids)])

    return Case(model, truth.drop(old)[lambda each: each.index.isin(linked)], rows)


CASES: dict[str, Callable[[Path], Case]] = {
    "films' content rating, star": partial(films, label="content_rating", model=ge.Curriculum),
    "films' gross, star": partial(films, label="gross", model=ge.Curriculum),
    "films' score, graph": partial(films, label="imdb_score", model=ge.MetaPaths),
    "tracks' genre and medium": partial(tracks, with_playlists=True),
    "the same, without their playlists": partial(tracks, with_playlists=False),
    "cora": partial(nodes, name="cora"),
}


def _scored(answers: pd.DataFrame, truth: pd.Series) -> str:
    """What was promised, and what came true, in percent."""
    wanted = truth[answers["id"]].to_numpy()
    if "value" in answers:
        return f"80 | {100 * np.mean((answers['low'] <= wanted) & (wanted <= answers['high'])):.1f}"
    return f"{100 * answers['confidence'].mean():.1f} | {100 * np.mean(answers['label'] == wanted):.1f}"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CASES, action="append", help="a case to run; repeatable")
    parser.add_argument("--singly", type=int, default=200, help="new rows that are also asked one at a time")
    parser.add_argument("--size", choices=["tiny"], help="a few films alone, to show that it runs")
    given = parser.parse_args(arguments)
    if not (folder := os.environ.get("GPU_EMBED_DATA")):
        parser.error("Set GPU_EMBED_DATA to the folder of the data.")
    tiny = {"films": partial(films, label="imdb_score", model=ge.Curriculum, count=100)}
    cases, singly = (tiny, 2) if given.size else ({name: CASES[name] for name in given.only or CASES}, given.singly)
    print(
        "| case | new rows | promised | came true | singly: promised | came true | CPU ms a row |\n" + "|---" * 7 + "|"
    )
    for name, make in cases.items():
        with quietly():
            model, truth, rows = make(Path(folder))
            together, started = model.predict(nodes=rows(truth.index)), time.process_time()
            some = truth.sample(singly, random_state=0).index
            apart = pd.concat(model.predict(nodes=rows(some[[row]])) for row in range(singly))
        milliseconds = 1000 * (time.process_time() - started) / singly
        print(
            f"| {name} | {len(truth):,} | {_scored(together, truth)} | {_scored(apart, truth)} | {milliseconds:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
