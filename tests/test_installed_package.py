"""Installed from a wheel or a git URL, and run far from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.util import find_spec

import pytest
from builders import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from reading import pdf_pages, strict_json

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


@pytest.mark.slow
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


@pytest.mark.slow
def test_an_install_without_pins_gives_the_right_numbers(source, small_trace, tmp_path):
    """As users install it. It looks only at our own numbers, which no other release may change."""
    env = {name: text for name, text in os.environ.items() if not name.endswith("_CONSTRAINT")}
    probe = [*PIP, "download", "--no-deps", "--retries=0", "--dest", tmp_path / "probe", "idna"]
    if not os.environ.get("CI") and subprocess.run(probe, env=env).returncode:
        pytest.skip("pip reaches no package index")
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    programs = tmp_path / "venv/bin"
    run(*PIP, "--python", programs / "python", "install", "--no-compile", source, env=env)
    run(programs / "reportgen", "build", small_trace, "--json", "r.json", cwd=tmp_path)
    hottest = strict_json(tmp_path / "r.json")["runs"][0]["tables"]["functions"][0]
    assert (hottest["name"], hottest["self"]) == ("solve", pytest.approx(0.09))
    assert "solve" in (tmp_path / "report.html").read_text()
    shutil.rmtree(tmp_path / "venv")


def test_every_requirement_is_pinned_to_a_version_that_it_allows():
    lines = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if line[0] != "#"]
    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==[\w.]+", line)] == []
    pins = {canonicalize_name(name): pin for name, pin in (line.split("==") for line in lines)}
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    groups = [settings["build-system"]["requires"], settings["project"]["dependencies"]]
    groups += settings["project"]["optional-dependencies"].values()
    for wanted in (Requirement(text) for group in groups for text in group):
        pin = pins.get(canonicalize_name(wanted.name))
        assert pin and pin in wanted.specifier, f"{wanted}: run `make pins`"
    node = json.loads((ROOT / "package.json").read_text())["devDependencies"]
    assert all(re.fullmatch(r"\d+\.\d+\.\d+", version) for version in node.values())


def test_nothing_advises_installing_this_name_from_an_index():
    """There it is a stranger's package."""
    advice = re.compile(r"(?:install|pipx run|uvx|uv add)(?:\s+-\S+)*[\s'\"]+reportgen\b(?![-,/])")
    extra = re.compile(r"\breportgen\[")
    files = [*ROOT.glob("*.md"), ROOT / "action.yml", ROOT / "Makefile"]
    for folder in ("reportgen", "docs", "examples", "templates", "scripts"):
        for ending in ("py", "md", "j2", "sh", "yml"):
            files += (ROOT / folder).rglob(f"*.{ending}")
    texts = {path: path.read_text() for path in [*files, ROOT / "examples/ci/Jenkinsfile"]}
    assert advice.search("pip install -U 'reportgen'") and not advice.search("pip install .")
    assert [path for path, text in texts.items() if advice.search(text) or extra.search(text)] == []
    plugin = tomllib.loads((ROOT / "examples/plugin/pyproject.toml").read_text())["project"]
    assert "reportgen" not in [Requirement(text).name for text in plugin.get("dependencies", ())]
