"""Entries of a stack that name a process, a thread or a state are no functions."""

import json

import pytest
from builders import analysed, event, load_one, messages, report_of, rows, trace_text, values

import reportgen

COMMANDS = [
    "/venv/bin/python -u /srv/job.py --key hunter2",
    'python job.py a;b "hunter2";c',
    'python job.py "x"\nhunter2 = 1\n\n# note\nend',
]


def py_spy_stacks(command, pid=10):
    parent, child = f'process {pid}:"python -m launch hunter2"', f'process {pid + 1}:"{command}"'
    shell = f'process {pid - 1}:"sh wrapper.sh"'
    return [
        ([shell, parent, f"thread ({pid}): MainThread"], "main", 2),
        ([shell, parent, child, f"thread ({pid + 1}): MainThread"], "work", 5),
    ]


def as_folded(stacks):
    return "".join(f"{';'.join(heads)};{name} (job.py:3) {n}\n" for heads, name, n in stacks)


def as_speedscope(stacks):
    frames, profiles = [], []
    for heads, name, count in stacks:
        first = len(frames)
        frames += [{"name": head, "file": "", "line": 0} for head in heads]
        frames.append({"name": name, "file": "job.py", "line": 3})
        pid = heads[-1].partition("(")[2].partition(")")[0]
        profiles.append(
            {
                "type": "sampled",
                "name": f'Process {pid} Thread {pid} ""',
                "unit": "none",
                "samples": [list(range(first, len(frames)))] * count,
                "weights": [1] * count,
            }
        )
    return json.dumps({"shared": {"frames": frames}, "profiles": profiles})


@pytest.mark.slow
@pytest.mark.parametrize("write", [as_folded, as_speedscope])
@pytest.mark.parametrize("command", COMMANDS)
def test_py_spy_subprocesses_are_tracks_without_their_arguments(tmp_path, write, command):
    run = load_one(tmp_path, write(py_spy_stacks(command)), strict=True, show_secrets=True)
    report = analysed(run)
    assert values(report, "total", "samples") == {"main": 2, "work": 5}
    assert sorted(rows(report, "threads", "pid", "process", "name", "self")) == [
        ("10", "python -m launch", "MainThread", 2),
        ("11", "python job.py", "MainThread", 5),
    ]
    assert "hunter2" not in str([table.to_pylist() for table in run.tables.values()])


@pytest.mark.slow
@pytest.mark.parametrize("write", [as_folded, as_speedscope])
def test_other_pids_change_nothing_in_a_comparison(tmp_path, write):
    before, after = (load_one(tmp_path, write(py_spy_stacks("python", pid))) for pid in (10, 70))
    table = reportgen.compare([before], [after]).tables["comparison"]
    functions = table[table["scope"] == "function"]
    assert dict(zip(functions["name"], functions["verdict"], strict=True)) == {
        "main": "unchanged",
        "work": "unchanged",
    }


def test_a_command_line_that_never_ends_costs_only_its_own_stack(tmp_path):
    text = 'process 1:"python hunter2;f (a.py:1) 3\n' + 'process 2:"python";g;h 4\n' * 2
    run = load_one(tmp_path, text)
    assert values(analysed(run), "self", "samples") == {"g": 0, "h": 8}
    assert "the first is line 1" in messages(run, repairs=True)


def test_dotnet_markers_are_the_time_of_the_method_above(tmp_path):
    heads = ["Process64 Shop (41) Args: --key hunter2", "(Non-Activities)", "Threads", "Thread (7)"]
    names = [*heads, "Shop!Main()", "Shop!Quote()", "CPU_TIME", "UNMANAGED_CODE_TIME"]
    steps = [("O", n, 0) for n in range(7)] + [("C", 6, 700), ("C", 5, 700), ("O", 7, 700)]
    steps += [("C", n, 1000) for n in (7, 4, 3, 2, 1, 0)]
    events = [{"type": kind, "frame": frame, "at": at} for kind, frame, at in steps]
    profile = {"type": "evented", "name": "Thread (7)", "unit": "milliseconds", "events": events}
    document = {"shared": {"frames": [{"name": name} for name in names]}, "profiles": [profile]}
    report = report_of(tmp_path, json.dumps(document), strict=True)
    assert rows(report, "functions", "name", "self") == [
        ("Shop!Quote()", 0.7),
        ("Shop!Main()", 0.3),
    ]
    assert rows(report, "threads", "process", "pid", "tid") == [("Shop", "41", "7")]


def test_dotnet_markers_in_a_chrome_trace(tmp_path):
    names = [
        "Process64 Shop (41) Args: hunter2",
        "Threads",
        "Thread (7)",
        "Main",
        "Quote",
        "CPU_TIME",
    ]
    events = [event("B", name, 0, cat="sampleEvent") for name in names]
    ends = zip(reversed(names), (700, 700, 1000, 1000, 1000, 1000), strict=True)
    events += [event("E", name, time, cat="sampleEvent") for name, time in ends]
    report = report_of(tmp_path, trace_text(events), strict=True)
    assert values(report) == pytest.approx({"Quote": 700, "Main": 300})


def test_markers_in_folded_stacks(tmp_path):
    text = "Process64 App (4);Threads;Thread (5);f;CPU_TIME 3\nThreads;g;-;vfs_read 2\n"
    totals = values(report_of(tmp_path, text), "total", "samples")
    assert totals == {"f": 3, "Threads": 2, "g": 2, "vfs_read": 2}


def test_rbspy_frames_hold_their_place(tmp_path):
    main = "<main> - /srv/job.rb:4"
    text = f"{main};Object#price - /srv/job.rb:1 3\n{main};sleep [c function] - (unknown) 7\n"
    report = report_of(tmp_path, text)
    assert rows(report, "functions", "name", "operation")[:2] == [
        ("sleep [c function]", "waiting"),
        ("Object#price", "computation"),
    ]
    assert rows(report, "lines", "file", "line", "self") == [("/srv/job.rb", 1, 3)]


def test_a_folded_file_that_ends_inside_a_stack_is_incomplete(tmp_path):
    run = load_one(tmp_path, "main;f 3\nmain;g 4\nmain;h")
    assert "incomplete" in run["diagnostics"]["state"].to_pylist()
