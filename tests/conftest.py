"""Inputs whose results can be worked out by hand, for the tests of every output."""

import signal

import pytest
from builders import perf_thread, process_name, span, thread_name, trace_text, write_file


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


def pytest_make_parametrize_id(val, argname):
    # Packed bytes hold the time of packing, and parallel workers must agree on the tests' names.
    return argname if isinstance(val, bytes) else None
