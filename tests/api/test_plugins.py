"""Plug-ins, found through the metadata that an installer would write."""

import sys
import tomllib
from textwrap import dedent

import pytest
from builders import ROOT, rows, write_file

import reportgen
import reportgen.plugin
from reportgen.render.pdf import print_html
from reportgen.sections import build_pages

EXAMPLE = ROOT / "examples" / "plugin"
LOG = EXAMPLE / "synthetic.ninja_log"


@pytest.fixture
def install(tmp_path, monkeypatch):
    modules = []

    def install_(package, module, source, groups):
        site = tmp_path / f"site-{package}"
        (about := site / f"{package.replace('-', '_')}-1.0.dist-info").mkdir(parents=True)
        (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (about / "entry_points.txt").write_text(
            "".join(
                f"[{group}]\n" + "".join(f"{name} = {to}\n" for name, to in points.items())
                for group, points in groups.items()
            )
        )
        (site / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(site)
        modules.append(module)

    yield install_
    for module in modules:
        sys.modules.pop(module, None)


@pytest.fixture
def ninja(install):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    source = (EXAMPLE / "reportgen_ninja.py").read_text()
    install(project["name"], "reportgen_ninja", source, project["entry-points"])


@pytest.fixture
def own(install):
    def own_(kind, source, name="mine"):
        source = "from reportgen.plugin import *\n" + dedent(source)
        install("acme", "acme", source, {f"reportgen.{kind}.v1": {name: "acme:it"}})

    return own_


@pytest.mark.slow
def test_the_example_reads_shows_and_finds(ninja):
    """Steps of 2, 3, 2, 8 and 2 s in a build of 10 s."""
    report = reportgen.analyse(reportgen.load(LOG, strict=True), strict=True)
    (run,) = report.runs
    assert (run.format, run.summary["elapsed_s"], run.summary["threads"]) == ("ninja", 10, 3)
    assert ("slow_build_step", 0.8, 0.5) in rows(run, "findings", "id", "value", "threshold")
    (page,) = build_pages(report)
    assert [one.id for one in page.sections[-3:]] == ["build_steps", "information", "diagnostics"]
    figures, bars, table = page.sections[-3].blocks
    assert [figure.value for figure in figures.items] == ["5", "1.70"]
    assert list(bars.panels[0].default.values) == [15, 2]
    assert table.rows["Output"].iloc[0] == "solver.o"
    assert 'href="#run1-build_steps"' in print_html("t", [page]).partition('finding-text">')[2]


@pytest.mark.slow
def test_options_know_the_names_of_plugins(ninja, cli, tmp_path):
    flags = ["--format", "ninja", "--sections", "build_steps,findings"]
    assert cli("build", LOG, *flags, "--finding", "slow_build_step=90%").returncode == 0
    html = (tmp_path / "report.html").read_text()
    assert html.index('<section id="run1-build_steps"') < html.index('<section id="run1-findings"')
    assert "of the build" not in html
    assert "Build steps, Run information" in cli("inspect", LOG).stdout


def test_a_repair_by_a_plugin_is_refused_by_strict(ninja, tmp_path):
    cut = write_file(tmp_path / "log", LOG.read_text() + "10000\t11")
    assert reportgen.load(cut)[0].elapsed_s == 10
    with pytest.raises(reportgen.InputError, match="no build step"):
        reportgen.load(cut, strict=True)


def test_a_reader_can_give_call_paths(own, tmp_path):
    own(
        "readers",
        """
        def read(source, recording):
            recording.stack(["main", "solve"], 1.5, rank=0)
            recording.stack(["main", "solve"], 0.5, rank=1)
            recording.stack(["main"], 1, rank=1)
            recording.fact("Solver", "cg")
        it = Reader(lambda source: source.head.startswith(b"ACME"), read)
        """,
    )
    (run,) = reportgen.analyse(reportgen.load(write_file(tmp_path / "a", "ACME 1\n"))).runs
    assert dict(rows(run, "functions", "name", "total")) == {"main": 3, "solve": 2}
    assert run.summary["ranks"] == 2
    assert ("Solver", "cg") in rows(run, "facts", "key", "value")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "source", "cause"),
    [
        ("readers", "import absent_module", "No module named 'absent_module'"),
        ("readers", "it = 3", "must name a reportgen.plugin.Reader"),
        ("readers", "it = Reader(lambda source: 1 / 0, print)", "ZeroDivisionError"),
        ("sections", "raise SystemExit(5)", "SystemExit: 5"),
        ("sections", "it = lambda run: run.tables['none']", "KeyError"),
        ("sections", "it = lambda run: 'text'", "must return a reportgen.plugin.Section"),
        ("sections", "it = lambda run: Section('a', [Bars('b', {'c': 1}, 'ms')])", "is no unit"),
        (
            "sections",
            "it = lambda run: Section('a', [Table('b', run.tables['files'], {'path': 's'})])",
            "ValueError",
        ),
        ("rules", "def it(:", "SyntaxError"),
        ("rules", "it = Rule(lambda run, limit: [3], threshold=0.1)", "must yield"),
    ],
)
def test_a_failure_is_named_and_the_report_is_still_built(own, small_trace, kind, source, cause):
    own(kind, source)
    # A format without a signature, for which readers of plug-ins are asked.
    stacks = write_file(small_trace.with_name("stacks.folded"), "main;solve 3\n")
    report = reportgen.analyse(reportgen.load(stacks))
    (message,) = report.runs[0].tables["diagnostics"].query("source == 'plug-ins'")["message"]
    assert "plug-in mine of acme failed" in message
    assert cause in message
    assert build_pages(report)[0].has_warnings
    with pytest.raises(reportgen.InputError, match="--strict refuses a plug-in"):
        reportgen.analyse(reportgen.load(stacks, strict=True), strict=True)


def test_a_reader_that_raises_makes_only_its_file_unusable(own, small_trace, tmp_path):
    own("readers", "it = Reader(lambda s: s.head == b'ACME', lambda s, r: r.span('a', 0, -1))")
    path = write_file(tmp_path / "a.acme", "ACME")
    with pytest.raises(reportgen.InputError, match=r"a\.acme: The reader plug-in mine of acme"):
        reportgen.load(path)
    (run,) = reportgen.load(path, small_trace, keep_going=True)
    assert "plug-in mine" in run["diagnostics"]["message"][0].as_py()


def test_a_plugin_can_change_neither_tables_nor_built_in_sections(install, small_trace):
    source = "def it(run):\n    run.tables['functions']['self'] = 0\n    run.summary.clear()\n"
    points = {"mine": "acme:it", "summary": "acme:it"}
    install("acme", "acme", source, {"reportgen.sections.v1": points, "reportgen.rules.v2": points})
    (run,) = reportgen.analyse(reportgen.load(small_trace)).runs
    assert run.tables["functions"]["self"].sum() == pytest.approx(0.2)
    assert run.summary["threads"] == 3
    (message,) = run.tables["diagnostics"]["message"]
    assert "summary of acme failed: ValueError: its name is already in use" in message


def test_every_public_name_is_documented():
    manual = (ROOT / "docs/reference/plugins.md").read_text()
    assert [name for name in reportgen.plugin.__all__ if f"`{name}" not in manual] == []
