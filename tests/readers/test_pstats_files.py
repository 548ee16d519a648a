"""Python's profiles, checked against the standard library's reader."""

import cProfile
import marshal
import pstats
import re
import subprocess
import sys

import pytest
from builders import EXAMPLES, analysed, load_one, messages, report_of, rows, values, write_file

import reportgen
from reportgen.model.profile import TIME

PROGRAM = "def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\nfib(10)\n"


def key(name):
    return ("app.py", 1, name)


def entry(own, total, calls=1, **callers):
    edges = {key(name): (1, 1, 0.0, time) for name, time in callers.items()}
    return (calls, calls, own, total, edges)


def estimated_paths(report):
    details = report._details.analysed
    tree, paths = details.tree, []
    for parent, function in zip(tree.parent, tree.function, strict=True):
        paths.append((paths[parent] + ";" if parent >= 0 else "") + details.name_of(function))
    return {path: own for path, own in zip(paths, tree.summed(TIME, "self"), strict=True) if own}


def assert_agrees_with_the_standard_library(path):
    expected = {
        (name, None if file == "~" else file, line or None): (calls, own, total)
        for (file, line, name), (_, calls, own, total, _) in pstats.Stats(str(path)).stats.items()
    }
    report = analysed(*reportgen.load(path, strict=True))
    table = rows(report, "functions", "name", "path", "line", "calls", "self", "total")
    assert {row[:3]: pytest.approx(row[3:]) for row in table} == expected
    assert report._details.analysed.tree.summed(TIME, "self").sum() == pytest.approx(
        sum(own for _, own, _ in expected.values())
    )


def test_the_example_recording():
    assert_agrees_with_the_standard_library(EXAMPLES / "python/profile.prof")


def test_a_recording_of_this_interpreter(tmp_path):
    cProfile.Profile().runctx(PROGRAM, scope := {}, scope).dump_stats(tmp_path / "out.prof")
    assert_agrees_with_the_standard_library(tmp_path / "out.prof")


def test_the_pure_python_profiler(tmp_path):
    program = write_file(tmp_path / "app.py", PROGRAM)
    command = [sys.executable, "-m", "profile", "-o", tmp_path / "out.prof", program]
    subprocess.run(command, check=True, capture_output=True)
    report = analysed(*reportgen.load(tmp_path / "out.prof", strict=True))
    assert values(report, "calls")["fib"] == 177


@pytest.mark.parametrize("version", [2, 3, 4])
def test_self_time_is_split_among_callers_by_their_time(tmp_path, version):
    stats = {
        key("main"): entry(1.0, 9.0),
        key("a"): entry(0.0, 6.0, main=6.0),
        key("b"): entry(0.0, 2.0, main=2.0),
        key("leaf"): entry(8.0, 8.0, calls=2, a=6.0, b=2.0),
    }
    report = report_of(tmp_path, marshal.dumps(stats, version))
    assert estimated_paths(report) == pytest.approx({"main": 1, "main;a;leaf": 6, "main;b;leaf": 2})
    assert "estimates" in rows(report, "diagnostics", "message")[0][0]


def test_a_cycle_without_a_root_keeps_all_time(tmp_path):
    stats = {key("a"): entry(1.0, 3.0, b=2.0), key("b"): entry(2.0, 2.5, a=2.5)}
    report = report_of(tmp_path, marshal.dumps(stats))
    assert estimated_paths(report) == pytest.approx({"a": 1, "a;b": 2})


def test_python_2_refers_to_interned_strings(tmp_path):
    content = marshal.dumps({key("a"): entry(1.0, 1.0), key("b"): entry(2.0, 2.0)}, 2)
    before, between, after = re.split(rb"[tu]\x06\0\0\0app\.py", content)
    content = before + b"t\x06\0\0\0app.py" + between + b"R\0\0\0\0" + after
    report = report_of(tmp_path, content, strict=True)
    assert rows(report, "functions", "name", "path") == [("b", "app.py"), ("a", "app.py")]


def test_the_whole_key_is_the_identity(tmp_path):
    stats = {("a.py", 1, "run"): entry(1.0, 1.0), ("a.py", 9, "run"): entry(2.0, 2.0, 2**40)}
    report = report_of(tmp_path, marshal.dumps(stats))
    assert rows(report, "functions", "line", "self", "calls") == [(9, 2, 2**40), (1, 1, 1)]


@pytest.mark.parametrize("bad", ["text", entry(1e300, 1.0), entry(float("nan"), 1.0), (1, 2)])
def test_other_entries_are_skipped(tmp_path, bad):
    run = load_one(tmp_path, marshal.dumps({key("a"): entry(1.0, 1.0), key("b"): bad}))
    assert rows(analysed(run), "functions", "name") == [("a",)]
    assert "not function statistics" in messages(run, repairs=True)


def test_a_cut_file_gives_its_first_functions(tmp_path):
    content = marshal.dumps({key("a"): entry(1.0, 1.0), key("b"): entry(2.0, 2.0)})
    run = load_one(tmp_path, content[:-5])
    assert rows(analysed(run), "functions", "name") == [("a",)]
    assert "cut off" in messages(run, repairs=True)
    with pytest.raises(reportgen.InputError, match="not a usable pstats file"):
        load_one(tmp_path, content[:12])
