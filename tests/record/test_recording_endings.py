"""Times, endings and folders, mostly from recordings written by hand."""

import json
import os
import shutil
from email import message_from_bytes

import pytest
from builders import EXAMPLES, write_file

import reportgen
from reportgen.cli import messages
from reportgen.record.job import CommandContext, Job
from reportgen.record.launchers import LaunchCommand
from reportgen.record.logs import OutputEcho
from reportgen.record.machine import LocalMachine
from reportgen.record.settings import RecordSettings
from reportgen.record.tools.base import split_python_command
from reportgen.render.markdown import render_markdown
from reportgen.sections import build_pages
from reportgen.sections.blocks import Log

S = 10**9
START = 1700000000 * S


def recorded(folder, profile="main;solve 3\n", **more):
    write_file(folder / "data" / "stacks.txt", profile)
    manifest = {"format": "reportgen-recording", "command": ["app"], "tool": "perf"}
    manifest |= {"start_ns": START, "end_ns": START + 9 * S, "ended": "finished"}
    write_file(
        folder / "recording.json", json.dumps(manifest | {"profiles": ["stacks.txt"]} | more)
    )
    return folder


@pytest.mark.parametrize(("late", "elapsed"), [(None, 5), (START + 4 * S, 2)])
def test_elapsed_time_is_the_programs_from_the_start_of_collection(tmp_path, late, elapsed):
    life = {"program_start_ns": START + S, "program_end_ns": START + 6 * S}
    (run,) = reportgen.load(recorded(tmp_path, **life, collection_start_ns=late))
    assert run.elapsed_s == elapsed


def test_a_trace_is_shown_from_its_late_start(tmp_path):
    shutil.copytree(EXAMPLES / "mpi" / "balanced", tmp_path / "data")
    (whole,) = reportgen.load(recorded(tmp_path, profiles=["eztrace_log.otf2"]))
    late = whole.origin_ns + whole.extent[0] + 10**7
    (run,) = reportgen.load(
        recorded(tmp_path, profiles=["eztrace_log.otf2"], collection_start_ns=late)
    )
    assert run.elapsed_s == pytest.approx(whole.elapsed_s - 0.01)


def test_an_unreadable_profile_is_a_failure(tmp_path):
    report = reportgen.analyse(reportgen.load(recorded(tmp_path, "\0\1")))
    assert report.runs[0].summary["verdict"].startswith("The profile of perf could not be read.")


@pytest.mark.parametrize(("ended", "shown"), [("failure", [list("cdefg")]), ("finished", [])])
def test_the_first_screen_of_a_failure_has_the_end_of_stderr(tmp_path, ended, shown):
    write_file(tmp_path / "data" / "stderr.txt", "\n\n".join("abcdefg"))
    folder = recorded(tmp_path, ended=ended, exit_status=3 * len(shown))
    (page,) = build_pages(reportgen.analyse(reportgen.load(folder)))
    assert [one.lines for one in page.sections[0].blocks if isinstance(one, Log)] == shown


@pytest.mark.parametrize("ended", ["failure", "time up"])
def test_an_unfinished_run_is_no_part_of_a_scaling_study(tmp_path, ended):
    for size, end in ((1, "finished"), (2, "finished"), (4, ended)):
        recorded(tmp_path / f"n{size}", labels={"size": str(size)}, ended=end, exit_status=3)
    report = reportgen.analyse(reportgen.load(tmp_path))
    assert list(report.tables["scaling"]["size"]) == [1, 2]
    if ended == "failure":
        cause = "The program failed with exit status 3"
        said = [line for line in messages.warning_lines(report) if cause in line]
        assert [line.partition(cause)[0] for line in said] == ["reportgen: error: n4: "]
        assert cause in render_markdown(report).decode().split("\n\n")[1]


def test_a_comparison_says_that_a_run_did_not_finish(tmp_path):
    old = reportgen.load(recorded(tmp_path / "old"))
    new = reportgen.load(recorded(tmp_path / "new", ended="time up"))
    assert "was stopped in candidate" in "".join(
        messages.warning_lines(reportgen.compare(old, new))
    )


@pytest.mark.parametrize(
    ("ended", "code", "outcome"), [("finished", 0, "passed"), ("failure", 1, "invalid")]
)
def test_a_candidate_whose_program_failed_is_invalid(cli, tmp_path, ended, code, outcome):
    old = recorded(tmp_path / "old", "main;solve 900\n")
    new = recorded(
        tmp_path / "new", "main;solve 100\n", end_ns=START + S, ended=ended, exit_status=code
    )
    mail = ("--from", "a@example.com", "--to", "b@example.com", "--eml", "m.eml")
    assert cli("mail", new, "--baseline", old, "--json", "r.json", *mail).returncode == code
    assert json.loads((tmp_path / "r.json").read_text())["outcome"] == outcome
    subject = message_from_bytes((tmp_path / "m.eml").read_bytes())["Subject"]
    assert subject.startswith("Invalid" if code else "Improvement")


def test_a_stalled_or_closed_reader_holds_nothing_up(tmp_path):
    out, into = os.pipe()
    echo = OutputEcho(LocalMachine(), str(write_file(tmp_path / "log", "x" * 500_000)), into)
    assert echo.advance() and os.read(out, 3) == b"xxx"
    os.close(out)
    assert [echo.advance(), echo.advance()] == [True, False]
    os.close(into)


@pytest.mark.parametrize(
    ("line", "python", "own"),
    [("python -um app -c", "python -u", "-m app -c"), ("./a x", "/bin/python3 -O", "./a x")],
)
def test_pythons_switches_are_kept(tmp_path, line, python, own):
    write_file(tmp_path / "a", "#!/bin/python3 -O\n").chmod(0o755)
    job = Job(
        CommandContext(LocalMachine(), str(tmp_path), {}), RecordSettings(), LaunchCommand([]), ""
    )
    assert split_python_command(job, line.split(), "cprofile") == (python.split(), own.split())
