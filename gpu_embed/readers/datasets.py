"""From the publishers' files of each named dataset to its network."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import AttributedNetwork, EdgeType, StarNetwork
from gpu_embed.errors import InputError, notice
from gpu_embed.readers import catalogue
from gpu_embed.readers.edges.lists import read_parts
from gpu_embed.readers.edges.stars import as_star, read_star_parts
from gpu_embed.readers.formats.labels import labels_in
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.parts import as_attributed


def load_dataset(source: str | Path, options: ReadOptions | None = None) -> StarNetwork | AttributedNetwork:
    """A dataset as a labelled network of its kind."""
    name = str(source)
    if catalogue.DATASETS[name].kind == "interactions":
        raise InputError(f"{name} is a log of who had what. Use it with `gpu-embed interactions`.")
    if options and (options.has_roles or options.label or options.edges):
        raise InputError(
            f"{name} is a ready network and takes no roles. `gpu-embed info` with `save_to` gives its files."
        )
    stars = {"imdb": _imdb, "acm": _acm, "cora_authors": _cora_authors, "facebook_pages": _facebook_pages}
    folder = catalogue.fetch(name)
    network = (
        stars[name](folder) if name in stars else as_attributed(read_parts(folder / f"{name}.mat", ReadOptions()), name)
    )
    notice(f"{name}: {catalogue.DATASETS[name].credit}. Licence: {catalogue.DATASETS[name].licence}.")
    return replace(network, name=name)


def _star(types: dict[str, Any], labels: Any, titles: pd.Series | None = None) -> StarNetwork:
    """Each type is a file, or a Series from centres to an attribute or a list of them. Every weight becomes 1."""

    def edges(series: pd.Series) -> pd.DataFrame:
        return series.explode().dropna().rename_axis("center").reset_index(name="attribute")

    sources = {name: edges(each) if isinstance(each, pd.Series) else each for name, each in types.items()}
    network = as_star([read_star_parts(each, ReadOptions(), name) for name, each in sources.items()], "dataset")
    known = replace(labels_in(labels, ReadOptions()), numbered_by="")
    return replace(
        network,
        types={name: EdgeType(each.ids, each.matrix.sign()) for name, each in network.types.items()},
        labels=known.take(network.ids.rows(known.ids) >= 0),
        titles=None if titles is None else Ids(titles.str.strip()[network.ids.tolist()]),
    )


def _words(texts: pd.Series) -> pd.Series:
    return texts.map(lambda text: re.findall(r"[^\W_]+", text.lower()))


def _both_ways(pairs: pd.DataFrame) -> pd.Series:
    first, second = pairs[pairs.iloc[:, 0] != pairs.iloc[:, 1]].to_numpy().T
    return pd.Series(np.concatenate([second, first]), np.concatenate([first, second]))


def _csv(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes(), parse_constant=str.lower)  # the word "nan" is stored as NaN


def _imdb(folder: Path) -> StarNetwork:
    films = _csv(folder / "movie_metadata.csv")
    films.index = pd.Index(films.movie_imdb_link.str.extract(r"(tt\d+)")[0])
    films = films[~films.index.duplicated()]
    types = {
        "actor": pd.concat([films.actor_1_name, films.actor_2_name, films.actor_3_name]),
        "director": films.director_name,
        "keyword": films.plot_keywords.str.split("|"),
        "title_word": _words(films.movie_title),
    }
    return _star(types, films.genres.str.extract(r"(Action|Comedy|Drama)")[0], films.movie_title)


def _acm(folder: Path) -> StarNetwork:
    author, subject = (pd.read_csv(folder / name, sep=r"\s+", header=None) for name in ("pa.txt", "ps.txt"))
    types = {"author": author, "subject": subject, "word": folder / "p_feat.npz"}
    return _star(types, folder / "labels.npy")


def _cora_authors(folder: Path) -> StarNetwork:
    def named(items: str, names: str) -> pd.Series:
        return pd.Series(_json(folder / items)).map(list).explode().map(_json(folder / names))

    types = {
        "author": named("paper_authors.json", "author_names.json"),
        "citation": _both_ways(pd.DataFrame(_json(folder / "paper_references.json"))),
        "word": named("paper_terms.json", "term_dictionary.json"),
    }
    papers = pd.Series(_json(folder / "classification_papers.json")).explode()
    fields = papers.index.str.split("/").str[0].str.replace("__", "_")
    return _star(types, pd.Series(fields, papers.to_numpy()))


def _facebook_pages(folder: Path) -> StarNetwork:
    pages = _csv(folder / "facebook_target.csv").set_index("id")
    types = {
        "description_word": pd.Series(_json(folder / "facebook.json")),
        "liked_page": _both_ways(_csv(folder / "facebook_edges.csv")),
        "name_word": _words(pages.page_name),
    }
    return _star(types, pages.page_type, pages.page_name)
