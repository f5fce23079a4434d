import pandas as pd
import pytest

import gpu_embed as ge


@pytest.fixture(scope="session")
def network():
    return ge.generate_star(160, classes=3)


@pytest.fixture(scope="session")
def star(network):
    """Planned with half of the labels."""
    return ge.Curriculum(dim=12, steps=4, simulations=8).fit(network, network.labels.split(0.5)[0])


@pytest.fixture(scope="session")
def lqanr():
    return ge.LQANR(dim=16, iterations=3).fit(ge.generate_attributed(120, features=60))


@pytest.fixture(scope="session")
def marked_up():
    """A run in which every text that comes from the user holds markup, mathematics or a rare script."""
    column = "<b>$x^$ 電影"
    rows = [
        {
            "id": f"<script>document.title='run'</script>{n}",
            "class": ["$\\frac{$", "<img src=x> 喜劇", "_first\x01"][n % 3],
            column: f"<i>{n % 4}|&amp;{n % 6}",
            "other": f"</table>{n % 5}",
        }
        for n in range(60)
    ]
    table = ge.read_star(pd.DataFrame(rows), id="id", label="class", list=[column, "other"])
    return ge.Curriculum(dim=4, steps=3, simulations=8).fit(table)
