import pandas as pd

from gpu_embed.vectors.display import text_table


def test_a_table_aligns_numbers_right_leaves_gaps_blank_and_sends_a_terminal_no_commands():
    frame = pd.DataFrame({"id": ["a\x1b\n\u202e", None], "count": [1200, 3], "score": [0.5, float("nan")]})
    assert text_table(frame, ints=",").splitlines() == [
        "id             count  score",
        r"a\x1b\n\u202e  1,200  0.500",
        "                   3",
    ]
