"""Context switches as stretches on and off a core."""

from builders import analysed, load_one, messages, perf_sample

from reportgen.analysis.core.scheduling import scheduling

MS = 10**6


def stretches(run):
    """Running and off-CPU stretches as (thread id, start, duration[, core]), in milliseconds."""
    found = scheduling(analysed(run).analysis)
    tids = run["tracks"]["ident"].to_pylist()
    return [
        [
            (int(tids[track]), start / MS, duration / MS, *core)
            for track, start, duration, *core in zip(*table.values(), strict=True)
        ]
        for table in (found.running, found.off_cpu)
    ], found.is_estimate


def record(ms, core, direction):
    return f"app   100/100   [{core:03}] {1 + ms / 1000:12.6f}: PERF_RECORD_SWITCH {direction}\n"


SWITCHED = "".join(
    [
        perf_sample("main", 1.0),
        record(1, 0, "IN"),
        record(4, 0, "OUT preempt"),
        record(6, 1, "IN"),
        record(9, 1, "OUT"),
        perf_sample("main", 1.01),
    ]
)


def test_switch_records(tmp_path):
    run = load_one(tmp_path, SWITCHED, strict=True)
    assert stretches(run) == ([[(100, 1, 3, 0), (100, 6, 3, 1)], [(100, 4, 2)]], False)
    assert len(run["samples"]) == 2
    assert "PERF_RECORD" not in messages(run)
    assert "lack their other end" not in messages(run)


def test_a_window_cuts_the_stretches_at_its_edges(tmp_path):
    run = load_one(tmp_path, SWITCHED, window="2ms:5ms")
    assert stretches(run) == ([[(100, 2, 2, 0)], [(100, 4, 1)]], False)


def test_the_tracepoint_gives_only_stretches_with_both_ends(tmp_path):
    payloads = [
        (
            0,
            100,
            "prev_comm=a b prev_pid=100 prev_prio=120 prev_state=R "
            "==> next_comm=c d next_pid=101 next_prio=120",
        ),
        (3, 101, "c d:101 [120] S ==> a b:100 [120]"),
        (5, 100, "a b:100 [120] S ==> other:7 [120]"),
        (9, 100, "a b:100 [120] S ==> swapper/2:0 [120]"),
    ]
    text = "".join(
        f"app {tid} [002] {1 + ms / 1000:.6f}: sched:sched_switch: {payload}\n"
        "\t1000 schedule (/vmlinux)\n\n"
        for ms, tid, payload in payloads
    )
    assert "unknown, not idle" in messages(load_one(tmp_path, text))
    assert stretches(load_one(tmp_path, text)) == (
        [[(100, 3, 2, 2), (101, 0, 3, 2)], [(100, 0, 3)]],
        False,
    )


def test_without_switches_long_pauses_between_samples_are_an_estimate(tmp_path):
    text = "".join(perf_sample("main", 1 + ms / 1000) for ms in (0, 1, 2.5, 10, 11))
    assert stretches(load_one(tmp_path, text)) == ([[], [(100, 2.5, 6.5)]], True)
