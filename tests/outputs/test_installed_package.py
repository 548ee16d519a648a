"""Installed from a wheel or a git URL, and run far from the checkout."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest
from builders import ROOT
from reading import pdf_pages

# Where the build backend is at hand, the test needs no network.
ISOLATION = ["--no-build-isolation"] if find_spec("hatchling") else []
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def run(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


@pytest.fixture
def source(tmp_path):
    """The project's files as they are now, committed or not."""
    folder = tmp_path / "source"
    for name in ("reportgen", "templates", "static"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def wheel(source):
    run(*PIP, "wheel", "--no-deps", *ISOLATION, "--wheel-dir", source / "dist", source)
    return next((source / "dist").glob("*.whl"))


def git_url(source):
    env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    env["GIT_CONFIG_GLOBAL"] = os.devnull
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    for step in (("init", "--quiet"), ("add", "."), (*author, "commit", "--message", "All")):
        run("git", *step, cwd=source, env=env)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_installed_command_does_the_main_job(package, source, small_trace, cli, tmp_path):
    site = tmp_path / "site"
    run(*PIP, "install", "--no-deps", "--no-compile", *ISOLATION, "--target", site, package(source))
    shutil.rmtree(source)
    installed = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = "import reportgen.render.assets as a; print(a.__file__, a.TEMPLATES, a.STATIC, sep='|')"
    paths = run(sys.executable, "-c", where, **installed).split("|")
    assert [path.startswith(str(site.resolve())) for path in paths] == [True] * 3

    run(site / "bin/reportgen", "build", small_trace, "-o", "i.html", "--pdf", "i.pdf", **installed)
    cli("build", small_trace)
    assert (tmp_path / "i.html").read_bytes() == (tmp_path / "report.html").read_bytes()
    assert "solve" in pdf_pages(tmp_path / "i.pdf")[0]
