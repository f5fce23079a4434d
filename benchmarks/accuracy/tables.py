"""`predict` on real tables, beside what scikit-learn gets from the same columns and the same labels.

GPU_EMBED_DATA names a folder with raw/chinook/*.csv, source/imdb/movie_metadata.csv and star/wiki_films/.
"""

import argparse
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

import gpu_embed as ge
from gpu_embed.errors import quietly

PEOPLE = ["director_name", "actor_1_name", "actor_2_name", "actor_3_name"]
FILM_ROLES = {"list": ["genres", "plot_keywords"], "category": ["director_name", "+".join(PEOPLE[1:])]}
STRENGTHS = 1, 10, 100  # logistic regression's C
_TINY = 150  # films


class Comparison(NamedTuple):
    task: str
    measure: str
    ours: float
    against: str
    theirs: float
    low: float  # the range that ours should lie in
    high: float = np.inf


def chinook(folder: Path, seed: int) -> Iterator[Comparison]:
    """A track's genre, with half the labels hidden."""
    names = "Track", "Album", "Artist", "PlaylistTrack"
    track, album, artist, listed = (pd.read_csv(folder / "raw/chinook" / f"{name}.csv") for name in names)
    truth = track.pop("GenreId").astype(str).set_axis(track["TrackId"].astype(str))
    hidden = _hidden(len(track), 0.5, seed)
    known, own = truth[~hidden].to_dict(), {"text": ["Name", "Composer"]}
    alone = _accuracy(ge.Curriculum(seed=seed).fit(ge.read_star(track, id="TrackId", **own), known), truth[hidden])
    graph = ge.read_graph(
        {"track": (track, "TrackId"), "album": (album, "AlbumId"), "artist": (artist, "ArtistId"), "listed": listed},
        join=["track.AlbumId=album", "album.ArtistId=artist", "listed.TrackId=track"],
        target="track",
        category=["MediaTypeId", "listed.PlaylistId"],
        **own,
    )
    joined = _accuracy(ge.MetaPaths(seed=seed).fit(graph, known), truth[hidden])

    words = [_words(track[column]) for column in own["text"]]
    wide = track.merge(album, on="AlbumId", how="left")
    playlists = listed.groupby("TrackId")["PlaylistId"].agg(lambda each: "|".join(map(str, each)))
    ones = [_items(wide[column]) for column in ("AlbumId", "ArtistId", "MediaTypeId")]
    one_hot = _logistic([*words, *ones, _items(track["TrackId"].map(playlists))], truth, hidden, seed)
    task = "Chinook's GenreId, joined tables"
    yield Comparison(task, "accuracy", joined, "our run on Track.csv alone, plus 5", alone, alone + 5)
    yield Comparison(task, "accuracy", joined, "logistic regression, joined by hand", one_hot, one_hot)
    yield _against_tfidf("Track.csv's GenreId", alone, words, truth, hidden, seed)


def imdb_score(folder: Path, seed: int, count: int | None = None) -> Iterator[Comparison]:
    """A film's rating, with a fifth of the films hidden."""
    films = read_films(folder)[:count]
    truth, hidden = films.pop("imdb_score"), _hidden(len(films), 0.2, seed)
    numbers = films.select_dtypes("number")
    network = ge.read_star(films, id="film", number=[*numbers], **FILM_ROLES)
    answers = ge.Curriculum(task="regression", seed=seed).fit(network, truth[~hidden].to_dict()).predict()
    answers, wanted = answers.set_index("id").loc[truth.index[hidden]], truth[hidden]
    columns = np.hstack([numbers, _items(films["genres"]).toarray()])
    trees = HistGradientBoostingRegressor(random_state=seed).fit(columns[~hidden], truth[~hidden])
    theirs = trees.score(columns[hidden], wanted)
    ours = r2_score(wanted, answers["value"])
    yield Comparison("imdb_score", "R²", ours, "histogram gradient boosting, less 0.02", theirs, theirs - 0.02)
    covered = 100 * wanted.between(answers["low"], answers["high"]).mean()
    yield Comparison("imdb_score", "% in the interval", covered, "the interval's promise, ± 5", 80, 75, 85)


def content_rating(folder: Path, seed: int) -> Iterator[Comparison]:
    """With half the labels hidden."""
    films = read_films(folder).dropna(subset="content_rating")
    truth, hidden = films["content_rating"], _hidden(len(films), 0.5, seed)
    network = ge.read_star(films, id="film", text="movie_title", **FILM_ROLES)
    ours = _accuracy(ge.Curriculum(seed=seed).fit(network, truth[~hidden].to_dict()), truth[hidden])
    actors = films[PEOPLE[1]].str.cat(films[PEOPLE[2:]], sep="|", na_rep="")
    lists = films["genres"], films["plot_keywords"], films["director_name"], actors
    blocks = [_words(films["movie_title"]), *map(_items, lists)]
    yield _against_tfidf("content_rating", ours, blocks, truth, hidden, seed)


def wiki_films(folder: Path, seed: int) -> Iterator[Comparison]:
    """With four fifths of the labels hidden."""
    network = ge.read_star(folder / "star/wiki_films/edges.tsv.gz", labels=folder / "star/wiki_films/labels.tsv.gz")
    ids, classes = network.labels.pairs()
    truth, hidden = pd.Series(classes.tolist(), ids.tolist()), _hidden(len(ids), 0.8, seed)
    ours = _accuracy(ge.Curriculum(seed=seed).fit(network, truth[~hidden].to_dict()), truth[hidden])
    blocks = [edges.matrix[network.ids.rows(ids)] for edges in network.types.values()]
    yield _against_tfidf("wiki_films' genre", ours, blocks, truth, hidden, seed)


PARTS: dict[str, Callable[[Path, int], Iterator[Comparison]]] = {
    each.__name__: each for each in (chinook, imdb_score, content_rating, wiki_films)
}


def read_films(folder: Path) -> pd.DataFrame:
    """One row a film, or a hidden film's twin would give its label away."""
    films = pd.read_csv(folder / "source/imdb/movie_metadata.csv")
    films["film"] = films["movie_imdb_link"].str.extract(r"(tt\d+)")[0]
    films = films.drop_duplicates("film")
    return films.set_axis(films["film"].tolist())


def _hidden(count: int, share: float, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(count) < share * count


def _accuracy(model: Any, truth: pd.Series) -> float:
    """A row that gets no answer counts as wrong."""
    return 100 * (model.predict().set_index("id")["label"].reindex(truth.index) == truth).sum() / len(truth)


def _words(column: pd.Series) -> sparse.csr_matrix:
    return CountVectorizer().fit_transform(column.fillna(""))


def _items(column: pd.Series) -> sparse.csr_matrix:
    return CountVectorizer(token_pattern=r"[^|]+", binary=True).fit_transform(column.fillna("").astype(str))


def _against_tfidf(task: str, ours: float, blocks: list, truth: pd.Series, hidden: np.ndarray, seed: int) -> Comparison:
    weighted = [TfidfTransformer(sublinear_tf=True).fit_transform(block) for block in blocks]
    theirs = _logistic(weighted, truth, hidden, seed)
    return Comparison(task, "accuracy", ours, "TF-IDF and logistic regression", theirs, theirs)


def _logistic(blocks: list, truth: pd.Series, hidden: np.ndarray, seed: int) -> float:
    """With the C that does best on a quarter of the known labels."""
    columns, classes = sparse.hstack(blocks, format="csr", dtype=float), truth.to_numpy(str)
    columns = columns[:, np.unique(columns[~hidden].indices)]  # the others would get no weight

    def score(strength: float, train: np.ndarray, test: np.ndarray) -> float:
        model = LogisticRegression(C=strength, max_iter=300).fit(columns[train], classes[train])
        return 100 * model.score(columns[test], classes[test])

    inner = train_test_split(np.flatnonzero(~hidden), random_state=seed)
    return score(max(STRENGTHS, key=lambda strength: score(strength, *inner)), ~hidden, hidden)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="a part to run; repeatable")
    parser.add_argument("--seeds", type=int, default=1, help="splits to average over")
    parser.add_argument("--size", choices=["tiny"], help="a few films alone, to show that it runs")
    given = parser.parse_args(arguments)
    if not (folder := os.environ.get("GPU_EMBED_DATA")):
        parser.error("Set GPU_EMBED_DATA to the folder of the data.")
    print("| task | measure | ours | against | theirs | met |\n|---|---|---|---|---|---|")
    parts = {"films": partial(imdb_score, count=_TINY)} if given.size else PARTS
    for name in given.only if given.only and not given.size else parts:
        with quietly():
            rows = pd.DataFrame(row for seed in range(given.seeds) for row in parts[name](Path(folder), seed))
        for row in rows.groupby(["task", "measure", "against"], sort=False, as_index=False).mean().itertuples():
            cells = row.task, row.measure, f"{row.ours:#.3g}", row.against, f"{row.theirs:#.3g}"
            print(f"| {' | '.join(cells)} | {'yes' if row.low <= row.ours <= row.high else 'NO'} |", flush=True)


if __name__ == "__main__":
    main()
