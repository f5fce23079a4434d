import pytest

from benchmarks.papers import codes as codes_paper


@pytest.mark.filterwarnings("ignore::gpu_embed.errors.QualityWarning")
def test_every_table_and_figure_is_made(tmp_path, capsys):
    codes_paper.main(["--size", "tiny", "-o", str(tmp_path)])
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["figure_2", "figure_3", *(f"table_{n}" for n in "2345")]
    assert "| BANE (quoted) | 93.5 | 95.6 | 61.4 |" in capsys.readouterr().out
