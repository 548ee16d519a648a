"""Ways to run the command, and inputs whose results can be worked out by hand."""

import json
import os
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from builders import perf_thread, process_name, span, thread_name, trace_text, write_file

from reportgen.cli import main


@pytest.fixture(scope="session", autouse=True)
def _undated():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SOURCE_DATE_EPOCH", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _interruptible():
    """A shell's background job ignores Ctrl-C, and the commands under test would inherit that."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _ms(name, module, start, length, pid=100, tid=1):
    return span(name, start * 1000, length * 1000, cat=module, pid=pid, tid=tid)


@pytest.fixture(scope="session")
def small_trace(tmp_path_factory):
    """200 ms on three threads, 100 ms from first to last.

    function  module    self                     total  calls
    solve     libmath   50 + 40 = 90             106    2
    alloc     libmem    10 + 5 + 5 + 6 = 26      26     4
    read      libio     24                       24     1
    parse     libparse  20                       30     1
    Parse     libparse  16                       40     1
    run       app       14                       60     1
    main      app       10                       100    1
    """
    events = [
        process_name(100, "server"),
        process_name(200, "helper"),
        thread_name(1, "front"),
        thread_name(2, "worker"),
        thread_name(3, "loader", pid=200),
        _ms("main", "app", 0, 100),
        _ms("parse", "libparse", 0, 30),
        _ms("alloc", "libmem", 1, 10),
        _ms("solve", "libmath", 30, 60),
        _ms("alloc", "libmem", 31, 5),
        _ms("alloc", "libmem", 40, 5),
        _ms("run", "app", 0, 60, tid=2),
        _ms("solve", "libmath", 0, 46, tid=2),
        _ms("alloc", "libmem", 1, 6, tid=2),
        _ms("Parse", "libparse", 0, 40, pid=200, tid=3),
        _ms("read", "libio", 1, 24, pid=200, tid=3),
    ]
    text = trace_text(events, host="node-a", argv=["./server", "--jobs", "2"])
    return write_file(tmp_path_factory.mktemp("small") / "small.json", text)


@pytest.fixture(scope="session")
def two_events(tmp_path_factory):
    """Cycles: hot 3,000 and cold 1,000. Cache misses: hot 10 and cold 40."""
    text = perf_thread({"main;hot": 3, "main;cold": 1}, event="cycles", period=1000)
    text += perf_thread({"main;hot": 1, "main;cold": 4}, 2.0, event="cache-misses", period=10)
    return write_file(tmp_path_factory.mktemp("events") / "events.txt", text)


@pytest.fixture(scope="session")
def hostile_names():
    return [
        "</script><img src=x onerror=alert(1)>",
        "=cmd()",
        "<a href='//x.invalid'>go</a>",
        '"><svg onload=alert(2)>',
        "<b>{{7*7}}</b>&amp;%{x}",
        "__proto__",
    ]


@pytest.fixture(scope="session")
def hostile_trace(tmp_path_factory, hostile_names):
    """Each name as function, module, thread, process, kernel and setting. The first costs most."""
    events = []
    for number, name in enumerate(hostile_names):
        pid, length = 10 + number, 100 if number == 0 else 10 - number
        events += [
            process_name(pid, name),
            thread_name(1, name, pid=pid),
            _ms(name, name, 0, length, pid=pid),
            span(name, number * 10, 5, cat="kernel", pid=0, tid=7, args={"device": 0, "stream": 7}),
        ]
    first = hostile_names[0]
    # The value of an unknown variable would be masked wherever it recurs.
    env = dict.fromkeys(hostile_names, "1") | {f"OMP_{n}": v for n, v in enumerate(hostile_names)}
    text = trace_text(events, host=first, command=first, env=env)
    return write_file(tmp_path_factory.mktemp("hostile") / "<img src=y>'.json", text)


def pytest_addoption(parser):
    parser.addoption("--update-golden", action="store_true", help="rewrite tests/golden/*.txt")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """These folders' tests start a browser, a profiler or worker processes."""
    slow = [Path(__file__).parent / name for name in ("browser", "record", "readers/pool")]
    for item in items:
        if any(map(item.path.is_relative_to, slow)):
            item.add_marker(pytest.mark.slow)


def pytest_make_parametrize_id(val, argname):
    # Packed bytes hold the time of packing, and parallel workers must agree on the tests' names.
    return argname if isinstance(val, bytes) else None


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """In this process, which saves importing pandas each time."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["reportgen", *map(str, arguments)])
        code = 0
        try:
            main()
        except SystemExit as stopped:
            code = stopped.code
        return subprocess.CompletedProcess(arguments, code, *capsys.readouterr())

    return run


@pytest.fixture
def three_rows_only(monkeypatch):
    """A page that trims profiles of a few rows as it would huge ones."""
    for limit in ("MAX_PATH_ROWS", "MAX_FUNCTION_ROWS"):
        monkeypatch.setattr(import_module("reportgen.sections.core.profile_data"), limit, 3)


@pytest.fixture
def command(tmp_path):
    """In a process of its own. `env` adds to the environment."""

    def run(*arguments, env=None, **options):
        return subprocess.run(
            [sys.executable, "-m", "reportgen", *map(str, arguments)],
            env=os.environ | (env or {}),
            **{"cwd": tmp_path, "capture_output": True, "encoding": "utf-8"} | options,
        )

    return run


@pytest.fixture(scope="session")
def _forking_process():
    script = [sys.executable, Path(__file__).parent / "support" / "mishaps.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    with subprocess.Popen(script, **pipes, text=True, env=environment) as process:
        yield process


@pytest.fixture
def suffering(_forking_process, tmp_path):
    """With a mishap of mishaps.py. The file `input` is also standard input."""
    (tmp_path / "tmp").mkdir()

    def run(mishap, *words):
        case = [str(tmp_path), mishap, [*map(str, words)]]
        print(json.dumps(case), file=_forking_process.stdin, flush=True)
        code, said = json.loads(_forking_process.stdout.readline())
        assert "Traceback" not in said, said
        assert not list((tmp_path / "tmp").iterdir())
        return code, said

    return run
