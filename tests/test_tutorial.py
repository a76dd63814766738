"""The tutorial's commands, run as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.skipif(not shutil.which("bash"), reason="needs a shell")
def test_the_tutorial_runs(tmp_path):
    shutil.copytree(DOCS, tmp_path / "docs")
    blocks = re.findall(r"```(\w+)\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.DOTALL)
    shell = ["bash", "-ec"]
    define = f'nearword() {{ "{sys.executable}" -m nearword "$@"; }}\n'
    environment = {name: value for name, value in os.environ.items() if name != "NEARWORD_INDEX"}
    printed = []
    for language, code in blocks:
        command = [*shell, define + code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert (done.returncode, "No hits" in done.stderr) == (0, False), done.stderr
        printed.append(done.stdout)
    assert "docs/apps.md" in printed[0]
    assert '"g2"' in printed[-2] and '"g1"' not in printed[-2]
    assert "m1 Mug 9" in printed[-1] and printed[-1].endswith("['k1']\n")
