"""Ways to run the command, each in an empty folder."""

import os
import subprocess
import sys
from importlib import import_module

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
