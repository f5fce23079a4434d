"""Every argument of the public API that takes a file of data takes the same data as a DataFrame."""

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from tests.toy import Toy, film_table

pytestmark = pytest.mark.filterwarnings("ignore::gpu_embed.QualityWarning")
FILMS = film_table(0, 60)
STAR = FILMS.assign(attribute=FILMS["tags"].str.split("|"), type="tag").explode("attribute")
FRAMES = {
    "table": FILMS,
    "star": STAR.rename(columns={"film": "center"})[["center", "attribute", "type"]].reset_index(drop=True),
    "links": pd.DataFrame({"source": FILMS["film"], "target": np.roll(FILMS["film"], 2)}),
    "labels": pd.DataFrame({"node": FILMS["film"], "label": FILMS["genre"]})[:40],
    "held": pd.DataFrame({"node": FILMS["film"], "label": FILMS["genre"]})[40:],
    "columns": pd.DataFrame({"id": FILMS["film"], "v0": np.arange(60) % 2 + 0.5, "v1": np.arange(60) / 4}),
}


def data(network):
    return network.digest(), network.labels and network.labels.digest()


def toy(given):
    return Toy(dim=4).fit(ge.read_star(given["star"]), given["labels"])


def compared(given):
    mine = {"mine": given["columns"]}
    result = ge.compare(given["star"], given["labels"], methods="majority", vectors=mine, seeds=1, train_share=0.5)
    return result.runs["micro_f1"]


CALLS = {
    "read_star": lambda given: data(
        ge.read_star(
            given["table"], id="film", edges={"tag": given["star"]}, labels=given["labels"], features=given["columns"]
        )
    ),
    "read_attributed": lambda given: data(ge.read_attributed(given["links"], given["columns"], labels=given["labels"])),
    "read_graph": lambda given: data(
        ge.read_graph(given["links"], given["columns"], labels=given["labels"], validation=given["held"])
    ),
    "Curriculum": lambda given: ge.Curriculum(dim=4, steps=1).fit(given["star"], given["labels"]).embedding.vectors,
    "MetaPaths": lambda given: (
        ge.MetaPaths(dim=4, policy="start").fit(given["links"], given["labels"], validation=given["held"]).embedding
    ),
    "codes": lambda given: ge.SpectralCodes(dim=4).fit(given["links"]).transform(given["links"], given["columns"]),
    "predict": lambda given: toy(given).predict(given["held"], nodes=given["star"]),
    "evaluate": lambda given: ge.evaluate(given["columns"], given["labels"], ratios=[0.5], repeats=1),
    "compare": compared,
}


@pytest.mark.parametrize("name", CALLS)
def test_a_frame_gives_what_its_file_gives(name, tmp_path):
    files = {key: tmp_path / f"{key}.csv" for key in FRAMES}
    for key, frame in FRAMES.items():
        frame.to_csv(files[key], index=False)
    assert np.array_equal(CALLS[name](FRAMES), CALLS[name](files))


def test_frames_of_a_result_are_scored_as_the_result_is(tmp_path):
    vectors = toy(FRAMES).embedding
    vectors.export(tmp_path / "vectors.parquet")
    sources = vectors, vectors.to_frame(), pd.read_parquet(tmp_path / "vectors.parquet")
    first, *others = (ge.evaluate(each, FRAMES["labels"], ratios=[0.5], repeats=1) for each in sources)
    assert all(first.equals(each) for each in others)
