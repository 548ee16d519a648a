"""Archives apart from the CI system that may be running these tests."""

import os
import shutil

import pytest
from archive_builders import CI_PREFIXES, add, commit


@pytest.fixture(autouse=True)
def _outside_ci(monkeypatch):
    for name in [name for name in os.environ if name.startswith(CI_PREFIXES)]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def _three(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three")
    for number, solve in enumerate((60, 61, 59)):
        add(folder, solve, {"branch": "main", "commit": commit(number)})
    return folder


@pytest.fixture
def three(_three, tmp_path):
    """An archive of three builds of main, which take 100, 101 and 99 ms."""
    return shutil.copytree(_three, tmp_path / "perf")
