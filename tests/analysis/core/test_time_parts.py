"""The parts of the elapsed time, against arithmetic."""

import random
from dataclasses import replace

import pytest
from builders import (
    analysed,
    event,
    gpu_span,
    load_one,
    perf_sample,
    report_of,
    rows,
    span,
    trace_text,
)
from hpc_builders import Trace

from reportgen.model.columns import table_of_rows

LIBC = "/usr/lib/libc.so.6"


def parts_of(report):
    return dict(rows(report, "time_parts", "part", "share"))


def samples(stack, start_ms, end_ms, tid=100, leaf=""):
    """One for each millisecond, below which a function of the C library may run."""
    texts = (perf_sample(stack, 1 + (ms + 1) / 1000, tid=tid) for ms in range(start_ms, end_ms))
    frame = f": \n\t{0x2000:16x} {leaf} ({LIBC})\n"
    return "".join(text.replace(": \n", frame) if leaf else text for text in texts)


def test_a_thread_has_own_code_libraries_io_and_time_off_the_cpu(tmp_path):
    text = samples("main;solve", 0, 400) + samples("main;solve", 400, 600, leaf="qsort")
    text += samples("main;save", 900, 1000, leaf="write")
    report = report_of(tmp_path, text)
    expected = {"own code": 0.4, "libraries": 0.2, "I/O": 0.1, "off the CPU": 0.3}
    assert parts_of(report) == pytest.approx(expected, abs=0.002)
    assert report.tables["time_parts"]["time_s"].sum() == pytest.approx(report.summary["elapsed_s"])


def test_a_peer_that_is_done_is_an_idle_thread_and_a_helper_is_not(tmp_path):
    solver = samples("run;solve", 0, 1000, tid=101)
    peer, helper = samples("run;solve", 0, 400, tid=102), samples("log;format", 0, 400, tid=102)
    expected = {"own code": 0.7, "idle threads": 0.3}
    assert parts_of(report_of(tmp_path, solver + peer)) == pytest.approx(expected, abs=0.005)
    assert parts_of(report_of(tmp_path, solver + helper))["own code"] > 0.99


def test_threads_that_take_turns_on_one_core_are_not_idle(tmp_path):
    text = "".join(samples("run;solve", ms, ms + 1, tid=101 + ms % 4) for ms in range(1200))
    assert parts_of(report_of(tmp_path, text))["own code"] > 0.99


def test_a_sleeping_helper_does_not_explain_untraced_time(tmp_path):
    events = [span("load", 0, 300), span("poll", 300, 100), span("save", 900, 100)]
    events.append(span("pthread_cond_wait", 0, 1000, tid=7))
    expected = {"code": 0.4, "waiting": 0.1, "not recorded": 0.5}
    assert parts_of(report_of(tmp_path, trace_text(events))) == pytest.approx(expected)


def test_ranks_have_work_mpi_and_start_up():
    trace = Trace(2)
    for rank, load in enumerate((60, 80)):
        trace.call(rank, "MPI_Init", 0, 100)
        trace.call(rank, "solve", 100, 100 + load)
    trace.collective("MPI_Barrier", "barrier", [(160, 200), (180, 200)])
    expected = {"code": 70 / 200, "MPI": 30 / 200, "start-up and shut-down": 0.5}
    assert parts_of(analysed(trace.run())) == pytest.approx(expected)


def test_a_gpu_counts_overlapping_work_once(tmp_path):
    events = [span("main", 0, 1000), gpu_span("a", 100, 200), gpu_span("b", 200, 200, stream=9)]
    report = report_of(tmp_path, trace_text(events))
    assert parts_of(report) == pytest.approx({"GPU compute": 0.3, "idle GPU": 0.7})


def test_a_profile_without_a_clock_has_shares_and_no_seconds(tmp_path):
    report = report_of(tmp_path, "main;price 75\nmain;nanosleep 25\n")
    assert parts_of(report) == pytest.approx({"own code": 0.75, "waiting": 0.25})
    assert report.tables["time_parts"]["time_s"].isna().all()


@pytest.mark.parametrize("seed", range(6))
def test_the_work_of_random_threads_is_at_most_the_time_in_which_any_works(tmp_path, seed):
    rng, events, covered = (
        random.Random(seed),
        [span("start", 0, 10), span("end", 990, 10)],
        {0, 99},
    )
    for tid in range(2, rng.randint(3, 6)):
        for tick in rng.sample(range(100), rng.randint(5, 80)):
            name = rng.choice(("solve", "solve", "poll"))
            events.append(span(name, 10 * tick, 10, tid=tid))
            covered |= {tick} if name == "solve" else set()
    parts = parts_of(report_of(tmp_path, trace_text(events)))
    assert sum(parts.values()) == pytest.approx(1)
    assert parts["code"] + parts.get("idle threads", 0) == pytest.approx(len(covered) / 100)


def test_where_the_kernel_is_not_sampled_its_work_is_not_called_sleep(tmp_path):
    text = samples("main;solve", 0, 100) + samples("main;solve", 900, 1000)
    report = report_of(tmp_path, text.replace("cpu-clock", "cpu-clock:u"))
    expected = {"own code": 0.2, "in the kernel or off the CPU": 0.8}
    assert parts_of(report) == pytest.approx(expected, abs=0.002)
    assert "0.200 cores busy in user space" in report.summary["verdict"]
    assert "100 % of the user CPU time" in report.summary["verdict"]


def test_the_clocks_of_kernel_and_user_space_add_up(tmp_path):
    kernel = samples("main;save", 0, 300).replace("cpu-clock", "cpu-clock:k")
    user = samples("main;solve", 300, 1000).replace("cpu-clock", "cpu-clock:u")
    report = report_of(tmp_path, kernel + user)
    assert report.summary["cpu_time_s"] == pytest.approx(1)
    assert parts_of(report)["own code"] == pytest.approx(0.7, abs=0.002)


@pytest.mark.parametrize(("apart_s", "busy"), [(0.001, 1), (0.02, 0.05)])
def test_cycles_that_come_too_slowly_for_any_processor_have_sleep_between(tmp_path, apart_s, busy):
    header = "app 11 {:.6f}: 3000000 cycles: \n\t4010 solve (/app)\n\t4020 main (/app)\n\n"
    text = "".join(header.format(1 + n * apart_s) for n in range(300))
    assert parts_of(report_of(tmp_path, text))["own code"] == pytest.approx(busy, abs=0.002)


def test_a_span_that_never_ended_is_not_taken_for_work(tmp_path):
    events = [event("B", "loop", 0), span("task", 100, 200), span("task", 900, 100)]
    expected = {"code": 0.3, "not recorded": 0.7}
    assert parts_of(report_of(tmp_path, trace_text(events))) == pytest.approx(expected)


@pytest.mark.parametrize(("work_s", "waiting"), [(1, 0), (0.25, 0.75)])
def test_parked_threads_on_one_track_wait_only_while_nothing_works(tmp_path, work_s, waiting):
    run = load_one(tmp_path, f"main;solve {work_s * 1e9:.0f}\npool;pthread_cond_wait 8000000000\n")
    timed = run.with_tables(metrics=table_of_rows("metrics", [("wall", "ns", True)]))
    report = analysed(replace(timed, stated_elapsed_ns=10**9))
    assert parts_of(report).get("waiting", 0) == pytest.approx(waiting)


def test_waits_of_unknown_threads_are_not_said_to_bound_the_run(tmp_path):
    report = report_of(
        tmp_path, "main;a 700\nmain;b 700\nmain;c 600\npool;pthread_cond_wait 8000\n"
    )
    assert report.summary["headline"].startswith(
        "Waiting takes 80 % of the profile, which does not"
    )
