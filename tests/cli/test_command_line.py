"""Exit codes, messages, and what happens to files."""

import gzip
import os
import pty
import re
import subprocess
import sys
from importlib.metadata import version

import pytest
from builders import span, trace_text, write_file
from reading import strict_json


def imported(done):
    return set(re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.MULTILINE))


@pytest.mark.slow
def test_build_writes_the_default_report_and_sums_up(cli, small_trace, tmp_path):
    done = cli("build", small_trace)
    assert (done.returncode, done.stdout) == (0, "")
    verdict, wrote = done.stderr.splitlines()
    assert re.match(r"small: .*100 ms.*solve, with 45 %", verdict)
    assert wrote.startswith("Wrote report.html (")
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
    assert cli("build", small_trace, "--quiet").stderr == ""


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.json", None, "no such file"),
        ("void.json", b"", "empty"),
        ("letter.txt", b"Dear reader,\nthis is no profile.\n", "not a recognised"),
        ("a.nsys-rep", b"\x00\x01", "nsys export --type sqlite a.nsys-rep"),
        ("a.asysrep", b"\x00\x01", "asys export"),
        ("a.etl", b"\x00\x01", "closed format"),
        ("perf.data", b"PERFILE2\x68\x00", "perf script"),
    ],
)
def test_unusable_input_leaves_the_old_report(cli, small_trace, tmp_path, name, content, cause):
    old = write_file(tmp_path / "report.html", "old")
    if content is not None:
        write_file(tmp_path / name, content)
    done = cli("build", small_trace, name, "--json", "new.json")
    (message,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert message.startswith(f"reportgen: error: {name}")
    assert cause in message.lower()
    assert old.read_text() == "old"
    assert not (tmp_path / "new.json").exists()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--window", "soon"], "--window"),
        (["--include", "ghosts"], "ghosts"),
        (["--format", "xml"], "chrome-trace"),
        (["--aggregate", "median"], "median"),
        (["--notes", "gone.md"], "gone.md"),
        (["--nonsense"], "--nonsense"),
        (["-o", "."], "is a folder"),
        (["--json", "./report.html"], "another output"),
    ],
)
def test_wrong_usage_writes_nothing(cli, small_trace, tmp_path, options, named):
    done = cli("build", small_trace, *options)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert named in done.stderr


def test_damage_is_a_warning_unless_strict(cli, tmp_path):
    write_file(tmp_path / "cut.json", trace_text([span("a", 0, 5), span("b", 6, 1)])[:-20])
    refused = cli("build", "cut.json", "--strict")
    assert (refused.returncode, (tmp_path / "report.html").exists()) == (2, False)
    salvaged = cli("build", "cut.json", "--quiet")
    assert salvaged.returncode == 0
    assert salvaged.stderr.startswith("reportgen: warning: cut.json: ")


def test_keep_going_skips_an_input_with_a_diagnostic(cli, small_trace, tmp_path):
    done = cli("build", "gone.json", small_trace, "--keep-going", "--json", "r.json")
    (run,) = strict_json(tmp_path / "r.json")["runs"]
    assert done.returncode == 0
    assert "gone.json" in done.stderr
    assert "gone.json" in str(run["tables"]["diagnostics"])


@pytest.mark.parametrize("option", ["-o", "--json", "--pdf"])
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_an_output_that_is_an_input_is_refused(cli, tmp_path, option, link):
    stacks = write_file(tmp_path / "in" / "stacks", "main 1\n")
    if link:
        link(stacks, tmp_path / "alias")
    done = cli("build", "in", option, "alias" if link else "in/../in/stacks")
    assert (done.returncode, stacks.read_text()) == (2, "main 1\n")
    assert "is also an input" in done.stderr
    assert not (tmp_path / "report.html").exists()


def test_an_unwritable_output_keeps_the_others(cli, small_trace, tmp_path):
    write_file(tmp_path / "plain", "no folder")
    done = cli("build", small_trace, "-o", "plain/r.html", "--json", "new/deep/r.json")
    assert done.returncode == 3
    assert "error: plain/r.html: cannot be written" in done.stderr
    assert strict_json(tmp_path / "new/deep/r.json")["schema"] == 1


@pytest.mark.slow
def test_a_write_that_fails_half_way_leaves_the_old_report(cli, small_trace, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    old = write_file(tmp_path / "report.html", "old")
    monkeypatch.setattr(os, "fsync", full_disk)
    done = cli("build", small_trace)
    assert (done.returncode, old.read_text(), list(tmp_path.iterdir())) == (3, "old", [old])
    assert "No space left" in done.stderr


def test_names_cannot_steer_the_terminal(cli, tmp_path):
    write_file(tmp_path / "t.json", trace_text([span("a\x1b[2Jb\nc", 0, 5)]))
    done = cli("build", "t.json")
    assert "\x1b" not in done.stderr
    assert len(done.stderr.splitlines()) == 2


@pytest.mark.slow
def test_a_pipeline_gets_no_progress_bar_and_loads_no_pdf_engine(command):
    done = command(
        *("build", "-", "--json", "/dev/stdout"),
        input=gzip.compress(b"main;work 3\nmain 1\n"),
        encoding=None,
        env={"PYTHONPROFILEIMPORTTIME": "1", "FORCE_COLOR": "1"},
    )
    done.stderr = done.stderr.decode()
    assert done.returncode == 0
    assert done.stdout.startswith(b'{"schema":1') and b'"samples":4' in done.stdout
    assert not re.search("[\x1b\r]", done.stderr)
    assert imported(done) & {"pandas", "weasyprint"} == {"pandas"}


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar(small_trace, tmp_path):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(
        [sys.executable, "-m", "reportgen", "build", small_trace],
        cwd=tmp_path,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"},
    ) as process:
        os.close(theirs)
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:
            pass  # Linux reports the closed terminal as an error.
        os.close(ours)
    text = shown.decode()
    assert process.returncode == 0
    assert "Writing report.html" in text and "━" in text
    assert text.splitlines()[-1].startswith("Wrote report.html")


def test_help_has_examples_and_loads_nothing_heavy(command):
    done = command("build", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0
    assert "reportgen build trace.json perf.txt -o report.html" in done.stdout
    heavy = {"pandas", "numpy", "pyarrow", "plotly", "jinja2", "weasyprint", "markdown"}
    assert imported(done) & (heavy | {"reportgen"}) == {"reportgen"}


def test_version(cli):
    done = cli("--version")
    assert (done.returncode, done.stdout) == (0, f"reportgen {version('reportgen')}\n")


@pytest.mark.slow
def test_inspect_shows_runs_and_their_sections(cli, small_trace, two_events, tmp_path):
    done = cli("inspect", small_trace, two_events)
    first, second = done.stdout.split("Run 2: events\n")
    assert (done.returncode, list(tmp_path.iterdir())) == (0, [])
    assert "small.json (chrome-trace" in first
    assert "2 processes, 3 threads, 11 spans, 100 ms" in first
    assert "Hotspots" in first and "GPU" not in first
    assert "9 samples" in second and "cache-misses" in second


@pytest.mark.slow
def test_letters_that_the_terminal_lacks_are_replaced(command, tmp_path):
    (tmp_path / "größe.folded").write_text("main;f 3\n")
    done = command("inspect", "größe.folded", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "Run 1: gr??e")
