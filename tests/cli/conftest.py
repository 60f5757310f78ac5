import json
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from oddleaf.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a scratch folder that holds the examples."""
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    def run_line(line):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line))
        return Outcome(ended.value.code or 0, *capsys.readouterr())

    return run_line
