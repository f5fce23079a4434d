import pandas as pd

from benchmarks.accuracy import star_ablations, star_peers
from benchmarks.papers import star as star_paper
from benchmarks.speed import star_speed


def test_the_studies_share_their_runs_and_fill_every_cell(tmp_path):
    arguments, stored = ["--size", "tiny", "-o", str(tmp_path)], tmp_path / "star" / "generated" / "comparison.csv"
    star_paper.main(arguments)
    first = pd.read_csv(stored)
    star_peers.main(arguments)
    star_ablations.main(arguments)
    runs = pd.read_csv(stored)
    pd.testing.assert_frame_equal(runs[: len(first)], first)
    assert runs["method"].is_unique
    assert sorted(path.name for path in tmp_path.glob("*.png")) == [f"star_figure{n}.png" for n in "56789"]
    for name in ("paper", "peers", "ablations"):
        assert " |  |" not in (tmp_path / f"star_{name}.md").read_text(encoding="utf-8")
    scores = runs.set_index("method")["micro_f1"]
    assert scores[["cleora", "cleora-bipartite", "deepwalk", "metapath2vec"]].min() > scores["majority"] + 10


def test_tables_are_written_with_no_time_to_run(tmp_path):
    for study in (star_paper, star_peers, star_ablations):
        study.main(["--size", "tiny", "--minutes", "0", "-o", str(tmp_path)])
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".md"] * 3


def test_the_speed_section_races_the_peers():
    rows = list(star_speed.run("tiny"))
    assert [row.contender for row in rows[:5]] == ["tfidf-svd", "cleora", "cleora-bipartite", "deepwalk", "default"]
    assert [row.against for row in rows[4:6]] == ["cleora-bipartite", "deepwalk"]
    assert "best peer" in rows[-1].note
