"""Public datasets by name: their credit, and their publishers' files, fetched once and checked."""

import csv
import filecmp
import hashlib
import os
import shutil
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from gpu_embed.errors import InputError


class Dataset(NamedTuple):
    kind: str  # star, attributed or interactions
    about: str
    credit: str
    licence: str = "none stated"
    nodes: str = "paper"  # the type of a star's centres in a graph
    folder: str = "source"  # the one that holds its own, in the cache or in GPU_EMBED_DATA


_SEN = "Sen et al., AI Magazine 2008"
DATASETS = {
    "imdb": Dataset(
        "star",
        "films with actors, directors, keywords and title words; 3 genres",
        "IMDB 5000 Movie Dataset by Chuan Sun, from IMDb; Fu et al. (MAGNN), WWW 2020",
        nodes="film",
    ),
    "acm": Dataset(
        "star",
        "papers with authors, subjects and words; 3 research areas",
        "Wang et al. (HeCo), KDD 2021; Zhao et al. (NSHE), IJCAI 2020; Wang et al. (HAN), WWW 2019",
    ),
    "cora_authors": Dataset(
        "star",
        "papers with authors, citations and words; 10 fields",
        "McCallum et al. 2000; subset by the Semantic Based Regularization project",
    ),
    "facebook_pages": Dataset(
        "star",
        "pages with mutual likes and the words of their names and descriptions; 4 kinds",
        "Rozemberczki, Allen and Sarkar, Multi-scale Attributed Node Embedding, 2021",
        "reported as CC BY 4.0 (UCI dataset 527); the repository that serves the files is GPL-3.0",
        nodes="page",
    ),
    "cora": Dataset("attributed", "papers, citations and words; 7 classes", f"McCallum et al. 2000; {_SEN}"),
    "citeseer": Dataset("attributed", "papers, citations and words; 6 classes", f"Giles et al. 1998; {_SEN}"),
    "blogcatalog": Dataset("attributed", "bloggers, links and keywords; 6 classes", "Huang, Li and Hu, WSDM 2017"),
    "wiki": Dataset("attributed", "pages, links and words; 17 classes", f"{_SEN}; Yang et al. (TADW), IJCAI 2015"),
    "ml-latest-small": Dataset(
        "interactions",
        "ratings of films by 610 users, with times, titles and genres",
        "Harper and Konstan, The MovieLens Datasets, 2015 (GroupLens)",
        "for research and non-commercial use; redistribution under the same terms",
        folder="raw",
    ),
}


def is_named(source: Any) -> bool:
    """Whether `source` is a dataset's name. A file of that name comes first."""
    return isinstance(source, str | Path) and str(source) in DATASETS and not Path(source).is_file()


def published_files(name: str) -> list[dict[str, str]]:
    """The `file`, `sha256` and `url` of each of a dataset's files."""
    lines = resources.files(__package__).joinpath("datasets.tsv").read_text().splitlines()
    return [row for row in csv.DictReader(lines, delimiter="\t") if row["dataset"] == name]


def fetch(name: str) -> Path:
    """The folder with a dataset's checked files. With GPU_EMBED_DATA set they must be there; nothing is downloaded."""
    import pooch

    root = os.environ.get("GPU_EMBED_DATA")
    folder = Path(root or pooch.os_cache("gpu_embed")) / DATASETS[name].folder / name
    for row in published_files(name):
        path = folder / row["file"]
        by_hand = f"Put {row['url']} in the folder {folder}."
        if path.exists():
            if hashlib.sha256(path.read_bytes()).hexdigest() != row["sha256"]:
                raise InputError(f"{path} does not have its published checksum. Remove it. {by_hand}")
        elif root:
            raise InputError(f"GPU_EMBED_DATA is set, and lacks {row['file']} of {name}. {by_hand}")
        else:
            try:
                pooch.retrieve(row["url"], row["sha256"], row["file"], folder, progressbar=True)
            except ValueError as error:
                raise InputError(f"The download of {row['file']} failed its checksum. {by_hand}") from error
            except OSError as error:
                raise InputError(f"Could not download {row['file']} ({type(error).__name__}). {by_hand}") from error
    return folder


def save_files(name: str, folder: Path) -> list[Path]:
    """Copy a dataset's published files into `folder`. No other file is replaced."""
    if name not in DATASETS:
        raise InputError(f"`save_to` needs the name of a dataset: {', '.join(DATASETS)}.")
    source = fetch(name)
    copies = [folder / row["file"] for row in published_files(name)]
    for copy in copies:
        if copy.exists() and not filecmp.cmp(source / copy.name, copy, shallow=False):
            raise InputError(f"{copy} exists, and differs from the published file. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    return [copy if copy.exists() else shutil.copyfile(source / copy.name, copy) for copy in copies]
