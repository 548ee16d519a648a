"""Ways to run the command, each in an empty folder."""

import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from reportgen.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """In this process, which saves importing pandas each time."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["reportgen", *map(str, arguments)])
        code = 0
        try:
            main()
        except SystemExit as stopped:
            code = stopped.code
        return subprocess.CompletedProcess(arguments, code, *capsys.readouterr())

    return run


@pytest.fixture
def three_rows_only(monkeypatch):
    """A page that trims profiles of a few rows as it would huge ones."""
    for limit in ("MOST_PATH_ROWS", "MOST_FUNCTION_ROWS"):
        monkeypatch.setattr(import_module("reportgen.sections.profile_data"), limit, 3)


@pytest.fixture
def command(tmp_path):
    """In a process of its own. `env` adds to the environment."""

    def run(*arguments, env=None, **options):
        return subprocess.run(
            [sys.executable, "-m", "reportgen", *map(str, arguments)],
            env=os.environ | (env or {}),
            **{"cwd": tmp_path, "capture_output": True, "encoding": "utf-8"} | options,
        )

    return run


@pytest.fixture(scope="session")
def _forking_process():
    script = [sys.executable, Path(__file__).with_name("mishaps.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    with subprocess.Popen(script, **pipes, text=True, env=environment) as process:
        yield process


@pytest.fixture
def suffering(_forking_process, tmp_path):
    """With a mishap of mishaps.py. The file `input` is also standard input."""
    (tmp_path / "tmp").mkdir()

    def run(mishap, *words):
        case = [str(tmp_path), mishap, [*map(str, words)]]
        print(json.dumps(case), file=_forking_process.stdin, flush=True)
        code, said = json.loads(_forking_process.stdout.readline())
        assert "Traceback" not in said, said
        assert not list((tmp_path / "tmp").iterdir())
        return code, said

    return run
