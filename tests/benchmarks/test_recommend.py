import gpu_embed as ge
from benchmarks.accuracy import recommend


def test_both_sides_learn_the_planted_tastes(tmp_path, monkeypatch):
    monkeypatch.setattr(recommend, "peak_memory", lambda function, *arguments: (None, function(*arguments)))
    monkeypatch.setattr(recommend, "FACTORS", (8,))
    (tmp_path / "lastfm").mkdir()
    for name, part in zip(
        ("train", "test"), ge.generate_interactions(150, items=400).split(0, by_time=False), strict=True
    ):
        part.pairs().to_csv(tmp_path / "lastfm" / f"{name}.tsv.gz", sep="\t", index=False)
    table = recommend.main([str(tmp_path), "--cases", "lastfm"])
    assert table["method"].tolist() == ["ours", "als"]
    assert table["recall@20"].min() > 0.25  # chance gives 0.05
