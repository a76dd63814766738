import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from nearword import Index

TOPICS = {
    "garden": "rose tulip compost seedling prune orchard blossom trowel mulch greenhouse",
    "sailing": "harbour anchor rudder mast keel starboard regatta lighthouse tide compass",
    "baking": "flour yeast oven dough crust butter pastry sourdough knead loaf",
}
MARKUP = '<script>window.ran = 1</script><img src="x" onerror="window.ran = 1">'


def _records():
    chance = random.Random(0)
    for number in range(120):
        topic = list(TOPICS)[number % 3]
        text = " ".join(chance.choices(chance.sample(TOPICS[topic].split(), 5), k=20))
        yield {"id": f"{topic}/{number}", "text": text, "topic": topic, "year": 2020 + number % 5}
    yield {"id": MARKUP, "title": MARKUP, "text": f"{MARKUP} hostile", "<b>": 1, "by": '<i>"a,b'}
    yield {"id": "emoji", "title": "Party", "text": "🎉🎉🎉 𝒳 confetti and streamers"}


@pytest.fixture(scope="session")
def markup():
    """The id and the title of a document that is full of HTML."""
    return MARKUP


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """An index, of records on three topics and of one long file, that no test changes."""
    sources = tmp_path_factory.mktemp("sources")
    (sources / "records.jsonl").write_text("\n".join(map(json.dumps, _records())))
    (sources / "log.txt").write_text("Calm all day.\n\n" * 2000 + "Saw an albatross.\n")
    path = tmp_path_factory.mktemp("apps") / "index"
    Index.build(sorted(sources.iterdir()), path).close()
    return path


@pytest.fixture(scope="session")
def index(folder):
    with Index.open(folder) as index:
        yield index


@pytest.fixture
def copy(folder, tmp_path):
    """The same index, to change."""
    return shutil.copytree(folder, tmp_path / "index")


@dataclass
class Running:
    url: str
    pid: int
    log: str  # complete once it has stopped
    status: int | None = None


@pytest.fixture(scope="session")
def serving():
    """Run `nearword serve` on a free port of loopback, perhaps inside a `wrapper` command."""

    @contextmanager
    def run(*arguments, wrapper=(), **environment):
        command = [*wrapper, sys.executable, "-m", "nearword", "serve", "--port", 0, *arguments]
        with subprocess.Popen(
            list(map(str, command)), stderr=subprocess.PIPE, text=True, env=os.environ | environment
        ) as process:
            server = Running("", process.pid, "")
            try:
                for line in process.stderr:
                    server.log += line
                    if found := re.match(r"Serving at (\S+)", line):
                        server.url = found[1]
                        break
                assert server.url, server.log
                yield server
            finally:
                process.send_signal(signal.SIGINT)
                server.log += process.stderr.read()
                server.status = process.wait()

    return run
