import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from gpu_embed.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("GPU_EMBED_DATA")
    if not folder:
        pytest.skip("set GPU_EMBED_DATA to run the tests on real data")
    return Path(folder)


@pytest.fixture
def cli(capsys, caplog):
    """Runs the command line in this process. Notices count as standard error."""

    def run(*arguments):
        caplog.clear()
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err + caplog.text)

    return run
