"""The reference lists what the source declares, and what the examples' reports hold."""

import json
import re
import runpy

import pytest
from builders import EXAMPLES, ROOT

import reportgen
from reportgen.readers.registry import BUNDLE, READERS, RECORDING

pytestmark = pytest.mark.slow

REFERENCE = ROOT / "docs" / "reference"
DATA = ROOT / "tests" / "data"
# Each has tables that the others lack.
BUILDS = {
    "cpu": [EXAMPLES / "hotline/perf.txt.gz", EXAMPLES / "hotline/heaptrack.gz", "--merge"],
    "gpu": [EXAMPLES / "pytorch/gpu", "--budget", "elapsed_s<1h", "--figure", "rows/s=1"],
    "ranks": [EXAMPLES / "pytorch/cpu"],
    "mpi": [EXAMPLES / "mpi/imbalanced", DATA / "otf2/scorep-halo-mpiio"],
    "openmp": [DATA / "otf2/scorep-omp"],
    "scaling": [EXAMPLES / "scaling/timings.csv", "--scaling", "strong"],
}


def page(name):
    return (REFERENCE / name).read_text("utf-8")


def names_in(text):
    return re.findall(r"`([\w-]+)`", text)


def first_cells(text):
    return {name for cell in re.findall(r"(?m)^\| ([^|]+)", text) for name in names_in(cell)}


@pytest.fixture(scope="module")
def generator():
    return runpy.run_path(str(ROOT / "scripts" / "generate_reference.py"))


@pytest.fixture(scope="module")
def documented_columns():
    """By table. An *italic* name stands for the columns in the row of that name."""
    text = page("tables.md").partition("## Tables of a run")[2]
    groups = dict(re.findall(r"(?m)^\| (\*[^*]+\*) \| (.+) \|$", text))
    columns = {}
    for tables, cell in re.findall(r"(?m)^\| (`[^|]+) \|[^|]+\| ([^|]+) \|$", text):
        expanded = re.sub(r"\*[^*]+\*", lambda match: groups[match[0]], cell)
        listed = frozenset(names_in(re.sub(r"\(.*?\)", "", expanded)))
        columns |= dict.fromkeys(names_in(tables), listed)
    return columns


def test_the_generated_lists_are_current(generator):
    pages = {path.name: page(path.name) for path in REFERENCE.glob("*.md")}
    stale = [name for name, text in pages.items() if generator["with_current_lists"](text) != text]
    assert stale == [], "run `make docs`"
    used = [name for text in pages.values() for name in generator["BLOCK"].findall(text)]
    assert sorted(used) == sorted(generator["LISTS"])


def test_every_format_is_listed():
    table = page("formats.md").partition("\n## ")[0]
    assert first_cells(table) == {reader.name for reader in (*READERS, BUNDLE, RECORDING)}


def test_every_public_name_is_documented():
    text = page("api.md")
    assert [name for name in reportgen.__all__ if not re.search(rf"[`.]{name}`", text)] == []


def assert_documented(path, documented_columns):
    document = json.loads(path.read_bytes())
    top, summary = page("tables.md").partition("## Tables of a run")[0].split("## Summary keys")
    assert document.keys() == first_cells(top)
    for run in document["runs"]:
        assert run["summary"].keys() == first_cells(summary)
    for owner in (document, *document["runs"]):
        found = {name: set(rows[0]) for name, rows in owner["tables"].items() if rows}
        assert found == {name: documented_columns.get(name) for name in found}


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILDS)
def test_every_key_table_and_column_is_documented(name, cli, tmp_path, documented_columns):
    done = cli("build", *BUILDS[name], "--json", "r.json", "--audience", "brief", "--jobs", "1")
    assert done.returncode == 0
    assert_documented(tmp_path / "r.json", documented_columns)


def test_the_comparison_is_documented(cli, tmp_path, documented_columns):
    sides = (EXAMPLES / "history" / name for name in ("build-01.prof", "build-08.prof"))
    cli("compare", *sides, "--json", "r.json", "--audience", "brief")
    assert_documented(tmp_path / "r.json", documented_columns)
