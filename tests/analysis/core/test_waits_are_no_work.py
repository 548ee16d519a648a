"""Waits and idle workers are neither hotspots nor load, and promise no saving."""

from dataclasses import replace

import pytest
from builders import (
    analysed,
    load_one,
    perf_thread,
    report_of,
    rows,
    span,
    thread_name,
    trace_text,
)

import reportgen
from reportgen.model.columns import with_columns

WORK = "main;price 70\nmain;save 70\nmain;mail 60\n"
KERNEL = "[kernel.kallsyms]"


def operations(report, metric="samples"):
    found = rows(report, "operations", "metric", "operation", "self")
    return {operation: own for name, operation, own in found if name == metric}


def in_milliseconds(tmp_path, text, name, *, sampled=False, elapsed_ms=None):
    """The report of folded stacks whose weights are taken as a metric in milliseconds."""
    run = load_one(tmp_path, text)
    run = run.with_tables(
        metrics=with_columns(run["metrics"], name=[name], unit=["ns"], sampled=[sampled]),
        profile=with_columns(run["profile"], self=run["profile"]["self"].to_numpy() * 1e6),
    )
    return analysed(replace(run, stated_elapsed_ns=elapsed_ms and elapsed_ms * 10**6))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stack", "operation"),
    [
        ("java/util/concurrent/ThreadPoolExecutor.getTask;Unsafe_Park;syscall", "idle"),
        ("_worker (concurrent/futures/thread.py:81)", "idle"),
        ("ntdll.dll!TppWorkerThread;ntdll.dll!NtWaitForWorkViaWorkerFactory", "idle"),
        ("main.run;os.(*Process).wait;internal/syscall/unix.Waitid;syscall.Syscall6", "waiting"),
        ("main;pthread_cond_wait (libc.so.6);0x7f6e1aaa3f16 (libc.so.6)", "waiting"),
        ("main;_recv (multiprocessing/connection.py:395);os_read;read (libc.so.6)", "waiting"),
        ("Db.query;sun/nio/ch/SocketDispatcher.read0;read;__syscall_cancel_arch", "waiting"),
        ("System.Net.Sockets!System.Net.Sockets.SocketAsyncEngine.EventLoop();?!?", "waiting"),
        ("Db.save;java/util/concurrent/locks/ReentrantLock.lock;acquire;Unsafe_Park", "lock"),
    ],
)
def test_a_wait_with_all_below_it_is_no_finding(tmp_path, stack, operation):
    report = report_of(tmp_path, f"{stack} 800\n{WORK}")
    assert operations(report) == {operation: 800, "computation": 200}
    assert {one.id for one in report.findings} - {"costly_branch"} <= (
        {"lock_contention"} if operation == "lock" else set()
    )
    assert rows(report, "functions", "operation")[0] != ("computation",)
    assert "Waiting takes 80 %" in report.summary["verdict"]


def test_the_first_chart_sets_waits_apart(tmp_path):
    run = load_one(tmp_path, f"main.worker;runtime.gopark 800\n{WORK}")
    reportgen.write(reportgen.analyse([run]), html=tmp_path / "report.html")
    assert "Waits are grey." in (tmp_path / "report.html").read_text()


def test_the_tasks_of_a_worker_are_work(tmp_path):
    worker = "_worker (concurrent/futures/thread.py:81)"
    text = (
        f"{worker} 50\n{worker};job (a.py:1) 40\n{worker};job (a.py:2);wait (threading.py:9) 10\n"
    )
    assert operations(report_of(tmp_path, text)) == {"idle": 50, "computation": 40, "waiting": 10}


def test_on_the_cpu_a_receive_is_work_and_a_spinning_worker_uses_time(tmp_path):
    stacks = {"main;__libc_recv": 30, "run;java/util/concurrent/ForkJoinPool.awaitWork": 20}
    report = report_of(tmp_path, perf_thread(stacks))
    assert operations(report) == {"I/O": 30, "waiting": 20}
    assert report.summary["cpu_time_s"] == pytest.approx(0.05)


def test_kernel_frames_show_that_a_receive_was_running(tmp_path):
    text = "iperf;__libc_recv;tcp_recvmsg_[k] 90\niperf;main 10\n"
    assert operations(report_of(tmp_path, text)) == {"I/O": 90, "computation": 10}


def test_goroutines_that_work_at_once_save_their_share_of_the_run(tmp_path):
    text = "run;main.hash;runtime.growslice 6000\nrun;main.load 2000\n"
    report = in_milliseconds(tmp_path, text, "cpu", sampled=True, elapsed_ms=1000)
    assert rows(report, "findings", "gain_s") == [(pytest.approx(1 * 0.75 * 0.9),)]


def test_the_little_work_of_a_program_that_waits_is_no_place_to_start(tmp_path):
    text = "main;time.sleep 9900\nmain;parse 90\nmain;log 10\n"
    assert rows(in_milliseconds(tmp_path, text, "time"), "findings", "id") == []


def test_a_block_profile_is_all_waiting(tmp_path):
    report = in_milliseconds(tmp_path, "f;runtime.chanrecv1 600\ng;runtime.selectgo 400\n", "delay")
    assert operations(report, "delay") == {"waiting": 1}
    assert rows(report, "findings", "title") == [("f does 60 % of the waiting",)]


def test_a_mutex_profile_blames_the_holder(tmp_path):
    text = "main.save;sync.(*Mutex).Unlock 900\nmain.get;sync.(*RWMutex).RUnlock 100\n"
    verdict = in_milliseconds(tmp_path, text, "delay").summary["verdict"]
    assert verdict.startswith("Locks held by main.save cause 90 % of the waiting.")


def test_the_scheduler_waits_only_in_an_off_cpu_profile(tmp_path):
    sleep = "app;read;-;pipe_read;schedule;finish_task_switch.isra.0"
    off_cpu = report_of(tmp_path, f"{sleep} 900\n")
    assert operations(off_cpu) == {"waiting": 900}
    assert off_cpu.summary["headline"].endswith("the profile holds only waiting.")
    assert "waiting" not in operations(report_of(tmp_path, f"{sleep} 50\n{WORK}"))


def test_cpu_time_in_locks_is_called_that(tmp_path):
    stacks = {"main;pthread_mutex_lock;lll_mutex_lock_optimized": 75, "main;f": 13, "main;g": 12}
    verdict = report_of(tmp_path, perf_thread(stacks)).summary["verdict"]
    assert "Locks take 75 % of the CPU time." in verdict


def test_samples_without_a_stack_are_no_function_to_start_with(tmp_path):
    report = report_of(tmp_path, 'process 1:"python" 90\nprocess 1:"python";f (a.py:1) 10\n')
    assert "The costliest function is f (a.py:1), with 10 %" in report.summary["verdict"]
    assert rows(report, "findings", "id") == []


def test_interrupts_on_an_idle_core_are_work(tmp_path):
    idle = "do_idle;cpuidle_enter_state"
    stacks = {
        f"{idle};asm_common_interrupt;__do_softirq;nft_do_chain": 80,
        f"{idle};intel_idle": 15,
        "do_idle;schedule_idle;__schedule": 5,
    }
    report = report_of(tmp_path, perf_thread(stacks, comm="swapper", pid=0, tid=0, module=KERNEL))
    assert operations(report) == {"operating system": 80, "idle": 20}
    assert report.summary["cpu_time_s"] == pytest.approx(0.08)


@pytest.mark.slow
def test_the_idle_task_is_idle_without_symbols(tmp_path):
    unnamed = {"[unknown];[unknown]": 150}
    text = perf_thread(unnamed, comm="swapper", pid=0, tid=0, module=KERNEL)
    text += perf_thread({"main;crunch": 50}) + perf_thread({"[unknown]": 5}, tid=7, module=KERNEL)
    report = report_of(tmp_path, text)
    assert report.summary["cpu_time_s"] == pytest.approx(0.055)
    assert rows(report, "findings", "id") == [("dominant_hotspot",)]
    folded = report_of(tmp_path, "swapper;[unknown] 150\njob;swapper 50\n")
    assert operations(folded) == {"idle": 150, "computation": 50}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("names", "inner", "is_reported"),
    [
        (("CrRendererMain", "Compositor", "Chrome_ChildIOThread"), None, False),
        (("MainThread", "Worker-1", "Worker-2"), None, True),
        (("app", "solver 1", "solver 2"), "solve", True),
    ],
)
def test_threads_that_share_only_a_wrapper_are_no_peers(tmp_path, names, inner, is_reported):
    events = [thread_name(tid, name) for tid, name in enumerate(names, 1)]
    for start in range(0, 100_000, 10_000):
        for tid, length in enumerate((9000, 1000, 1000), 1):
            events.append(span("RunTask", start, length, tid=tid))
            if inner:
                events.append(span(inner, start + 1, length - 2, tid=tid))
    found = rows(report_of(tmp_path, trace_text(events)), "findings", "id")
    assert (("thread_imbalance",) in found) == is_reported


@pytest.mark.slow
def test_a_bundle_that_took_a_wait_for_work_is_put_right(tmp_path):
    run = load_one(tmp_path, f"main.worker;runtime.gopark 800\n{WORK}")
    as_work = ["computation"] * len(run["functions"])
    run = run.with_tables(functions=with_columns(run["functions"], op=as_work))
    reportgen.write(reportgen.analyse([run]), bundle=tmp_path / "old.zip")
    report = analysed(*reportgen.load(tmp_path / "old.zip"))
    assert operations(report) == {"waiting": 800, "computation": 200}


@pytest.mark.parametrize(("starts", "is_reported"), [((1, 1, 1), True), ((1, 1.6, 1.8), False)])
def test_python_threads_that_take_turns_gain_nothing_from_evenness(tmp_path, starts, is_reported):
    text = "".join(
        perf_thread({"run;work": count}, start, tid=101 + n, module="/app/main.py")
        for n, (start, count) in enumerate(zip(starts, (600, 200, 200), strict=True))
    )
    run = load_one(tmp_path, text)
    untimed = with_columns(run["samples"], time=[None] * 1000)
    found = rows(analysed(run.with_tables(samples=untimed)), "findings", "id")
    assert (("thread_imbalance",) in found) == is_reported
