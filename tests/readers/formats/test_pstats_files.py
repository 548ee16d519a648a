"""Python's profiles, checked against the standard library's reader."""

import cProfile
import marshal
import pstats
import re
import subprocess
import sys
from itertools import pairwise

import pytest
from builders import (
    DATA,
    EXAMPLES,
    analysed,
    load_one,
    messages,
    report_of,
    rows,
    values,
    write_file,
)

import reportgen
from reportgen.model.profile import TIME
from reportgen.model.schema import RunState

PROGRAM = "def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\nfib(10)\n"


def key(name):
    return ("app.py", 1, name)


def entry(own, total, calls=1, **callers):
    edges = {key(name): (1, 1, 0.0, time) for name, time in callers.items()}
    return (calls, calls, own, total, edges)


def estimated_paths(report):
    details = report.analysis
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
    assert report.analysis.tree.summed(TIME, "self").sum() == pytest.approx(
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["sleeper-3.12", "sleeper-3.13", "earlier-thread-3.13", "joined-3.13"]
)
def test_mixed_threads_are_not_called_exact_and_blame_no_function(name):
    (run,) = reportgen.load(DATA / "pstats" / f"{name}.prof", strict=True)
    report = analysed(run)
    assert RunState.MIXED_THREADS in run["diagnostics"]["state"].to_pylist()
    assert "exact" not in " ".join(run["diagnostics"]["message"].to_pylist())
    verdict = report.summary["verdict"]
    assert "mixes the calls of several threads" in verdict
    assert "Waiting" not in verdict and "costliest" not in verdict
    assert rows(report, "findings", "id") == []


SLEEP, CLOCK = ("~", 0, "<built-in method time.sleep>"), ("~", 0, "<built-in method time.time>")


@pytest.mark.parametrize(
    ("callee", "edge", "more", "is_mixed"),
    [
        (CLOCK, (1, 1, 1.0, 1.0), {}, True),
        (key("step"), (0, 0, 0.0, 0.0), {}, True),
        (key("step"), (50, 50, 1.0, 1.0), {}, True),
        (key("handler"), (1, 1, 1.0, 1.0), {}, False),
        (
            key("handler"),
            (50, 50, 1.0, 1.0),
            {("~", 0, "<built-in method _signal.signal>"): entry(0.0, 0.0)},
            False,
        ),
    ],
)
def test_only_a_signal_handler_runs_inside_a_sleep(tmp_path, callee, edge, more, is_mixed):
    stats = {SLEEP: entry(1.0, 2.0), callee: (50, 50, 1.0, 1.0, {SLEEP: edge}), **more}
    states = load_one(tmp_path, marshal.dumps(stats))["diagnostics"]["state"].to_pylist()
    assert (RunState.MIXED_THREADS in states) == is_mixed


@pytest.mark.parametrize(("waiting", "level"), [(9.0, "warning"), (0.1, "info")])
def test_a_thread_that_leaves_the_work_to_others_says_so(tmp_path, waiting, level):
    stats = {
        key("main"): entry(1.0, 1.0 + waiting),
        ("~", 0, "<built-in method _thread.start_new_thread>"): entry(0.0, 0.0, main=0.0),
        ("~", 0, "<method 'acquire' of '_thread.lock' objects>"): entry(waiting, waiting, main=1),
    }
    notes = rows(report_of(tmp_path, marshal.dumps(stats)), "diagnostics", "level", "message")
    assert [one for one, message in notes if "further threads" in message] == [level]


def sampled(*stacks):
    """As Python's sampling profiler writes them: 10 ms a sample, and a key for each line."""
    stats = {}
    for count, *stack in stacks:
        keys = [("app.py", line, name) for name, line in stack]
        for one in dict.fromkeys(keys):
            stats.setdefault(one, [0, 0, {}])[1] += count
        stats[keys[-1]][0] += count
        for caller, callee in pairwise(keys):
            stats[callee][2][caller] = stats[callee][2].get(caller, 0) + count
    stats = {k: (own, all, own / 100, all / 100, by) for k, (own, all, by) in stats.items()}
    return marshal.dumps(stats | {("__sampled__",): True})


def test_sampled_lines_make_one_function_without_calls(tmp_path):
    content = sampled(
        (100, ("main", 20), ("fib", 3)),
        (200, ("main", 20), ("fib", 4), ("fib", 3)),
        (50, ("main", 21), ("load", 9)),
        (30, ("main", 21), ("load", 10)),
        (20, ("main", 22)),
    )
    report = report_of(tmp_path, content, strict=True)
    assert values(report, "self") == pytest.approx({"fib": 3e6, "load": 8e5, "main": 2e5})
    assert values(report, "total") == pytest.approx({"fib": 3e6, "load": 8e5, "main": 4e6})
    assert report.tables["functions"]["calls"].isna().all()
    assert "exact" not in rows(report, "diagnostics", "message")[0][0]
