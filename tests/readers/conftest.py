import pytest


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes under a name, and returns the path."""

    def save(content, name="data.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def edges_of():
    """A star network as {(centre, attribute, type): weight}."""

    def listed(network):
        found = {}
        for name, edges in network.types.items():
            entries = edges.matrix.tocoo()
            for center, attribute, weight in zip(
                network.ids[entries.row], edges.ids[entries.col], entries.data, strict=True
            ):
                found[center, attribute, name] = weight
        return found

    return listed


@pytest.fixture
def pairs_of():
    return lambda labels: sorted(zip(*labels.pairs(), strict=True))


@pytest.fixture
def listed():
    """A graph's edges as sorted tuples."""
    return lambda graph: sorted(graph.edges().itertuples(index=False, name=None))
