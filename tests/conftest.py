import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public test data."""
    folder = os.environ.get("NEARWORD_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public data in $NEARWORD_DATA")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def gensim():
    """gensim's models, as an oracle."""
    return pytest.importorskip("gensim.models", reason="gensim has no wheel for this Python")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the real command line, in this process and in an empty folder."""
    from nearword.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NEARWORD_INDEX", raising=False)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def topical_index():
    """An index in memory that tests must not change."""
    from nearword import Index
    from tests.samples import topical

    return Index.build(topical(), dim=24)
