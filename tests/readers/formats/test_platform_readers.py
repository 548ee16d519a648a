"""Queue packets, OpenCL traces and wake-ups, as the readers give them to the model."""

import json
import random
from itertools import pairwise

import pytest
from builders import (
    EXAMPLES,
    US,
    analysed,
    event,
    gpu_span,
    load_one,
    messages,
    process_name,
    rows,
    span,
    trace_text,
)
from platform_builders import HARDWARE, graphics_trace, packet

import reportgen
from reportgen.model.operations import Op, classify

OPENCL = EXAMPLES / "opencl" / "trace.json"


def described(run):
    """Each span as its track's kind and name, and its own name."""
    tracks, names = run["tracks"].to_pylist(), run["functions"]["name"].to_pylist()
    return [
        (tracks[track]["kind"], tracks[track]["name"], names[function])
        for track, function in zip(
            run["spans"]["track"].to_pylist(), run.span_functions, strict=True
        )
    ]


def links(run, kind):
    spans = [f"{name} on {row}" for _, row, name in described(run)]
    flows = run["flows"].to_pylist()
    return sorted((spans[f["source"]], spans[f["target"]]) for f in flows if f["kind"] == kind)


def test_a_correlation_id_leads_from_a_call_through_its_packets_to_its_work(tmp_path):
    run = load_one(tmp_path, graphics_trace())
    assert run.synthetic
    assert links(run, "queue") == [
        ("fence on loader", "Signal 7 on submission"),
        ("scene on hardware", "cull on stream 8"),
        ("scene on hardware", "shade on stream 7"),
        ("scene on submission", "scene on hardware"),
        ("upload on loader", "textures on submission"),
        ("vkQueuePresentKHR on render", "flip on submission"),
        ("vkQueueSubmit on render", "scene on submission"),
    ]
    assert links(run, "launch") == [
        ("vkQueueSubmit on render", "cull on stream 8"),
        ("vkQueueSubmit on render", "shade on stream 7"),
    ]
    assert {row for kind, row, _ in described(run) if kind == "queue"} == {"submission", "hardware"}
    assert set(run["counters"]["unit"].to_pylist()) == {"%"}
    assert set(run["counters"]["series"].to_pylist()) == {"vertex", "pixel"}


def test_flow_events_link_packets_too_and_a_second_one_is_a_wait(tmp_path):
    on_queue = {"pid": 0, "tid": HARDWARE, "bp": "e"}
    events = [
        span("submit", 0, 10),
        packet("signal", 5, 20, HARDWARE),
        span("block", 20, 10, args={"correlation": 1}),
        packet("wait", 30, 20, HARDWARE, correlation=1),
        event("s", "way", 1, id=7),
        event("f", "way", 6, id=7, **on_queue),
        event("s", "fence", 24, id=8, **on_queue),
        event("f", "fence", 31, id=8, **on_queue),
    ]
    run = load_one(tmp_path, trace_text(events))
    assert links(run, "queue") == [
        ("block on ", "wait on queue 51"),
        ("submit on ", "signal on queue 51"),
    ]
    assert links(run, "sync") == [("signal on queue 51", "wait on queue 51")]


@pytest.mark.parametrize("seed", range(10))
def test_ways_with_missing_steps_join_what_is_there(tmp_path, seed):
    chance, events, expected = random.Random(seed), [span("main", 0, 1)], []
    for n in range(1, 20):
        steps = {
            f"call{n}": span(f"call{n}", 100 * n, 5, args={"correlation": n}),
            f"soft{n}": packet(f"soft{n}", 100 * n + 2, 20, correlation=n),
            f"hard{n}": packet(f"hard{n}", 100 * n + 22, 20, HARDWARE, correlation=n),
            f"work{n}": gpu_span(f"work{n}", 100 * n + 42, 20, correlation=n),
        }
        kept = [name for name in steps if chance.random() < 0.7]
        events += [steps[name] for name in kept]
        if {f"soft{n}", f"hard{n}"} & set(kept):
            expected += pairwise(kept)
    chance.shuffle(events)
    found = links(load_one(tmp_path, trace_text(events)), "queue")
    assert sorted((a.split()[0], b.split()[0]) for a, b in found) == sorted(expected)


def test_every_command_of_the_opencl_recording_is_linked_and_packets_are_no_work():
    (run,) = reportgen.load(OPENCL)
    # Two queues, four images, and for each a write, three blurs, a sum and a read.
    launches = links(run, "launch")
    assert (len(launches), len(links(run, "queue"))) == (2 * 4 * 6, 2 * 4 * 6 * 3)
    assert (
        launches.count(("clEnqueueNDRangeKernel on worker 1", "blur on queue 1: execution")) == 12
    )
    events = json.loads(OPENCL.read_text())["traceEvents"]
    blur_us = sum(e["dur"] for e in events if (e.get("cat"), e["name"]) == ("kernel", "blur"))
    assert dict(rows(analysed(run), "kernels", "name", "time_s"))["blur"] == pytest.approx(
        blur_us * US
    )


@pytest.mark.parametrize(
    ("name", "op"),
    [
        ("clEnqueueNDRangeKernel", Op.DEVICE_API),
        ("clBuildProgram", Op.DEVICE_API),
        ("clFinish", Op.DEVICE_WAIT),
        ("zeEventHostSynchronize", Op.DEVICE_WAIT),
        ("vkQueueSubmit", Op.DEVICE_API),
        ("vkWaitForFences", Op.DEVICE_WAIT),
        ("clampColour", Op.COMPUTE),
        ("zeroSynchronizer", Op.COMPUTE),
    ],
)
def test_device_calls_are_classified(name, op):
    assert classify(name) == op


def intercepted(*commands):
    return trace_text(
        [
            event("M", "clintercept_start_time", 0, args={"start_time": 5}),
            span("clEnqueueWriteBuffer", 0, 5, args={"id": 0}),
            span("clEnqueueNDRangeKernel( scale )", 10, 5, args={"id": 1}),
            span("clFinish", 20, 60),
            *commands,
        ]
    )


@pytest.mark.parametrize(
    ("tids", "queue"),
    [((-2, -2), "2"), ((2.1, 2.1), "2"), (("clEnqueueWriteBuffer", "scale"), "?")],
)
def test_the_intercept_layers_three_spellings_of_a_queue(tmp_path, tids, queue):
    text = intercepted(
        span("clEnqueueWriteBuffer", 20, 10, tid=tids[0], args={"id": 0}),
        span("scale", 30, 40, tid=tids[1], args={"id": 1}),
    )
    assert links(load_one(tmp_path, text), "launch") == [
        ("clEnqueueNDRangeKernel on ", f"scale on queue {queue}"),
        ("clEnqueueWriteBuffer on ", f"Memcpy HtoD on queue {queue}"),
    ]


def test_the_intercept_layers_stages_are_packets(tmp_path):
    stages = {"Queued": 12, "Submitted": 20, "Execution": 28}
    text = intercepted(
        *(span(f"scale ({s})", t, 8, tid=7.2, args={"id": 1}) for s, t in stages.items())
    )
    assert links(load_one(tmp_path, text), "queue") == [
        ("clEnqueueNDRangeKernel on ", "scale on queue 2: queued"),
        ("scale on queue 2: queued", "scale on queue 2: submitted"),
        ("scale on queue 2: submitted", "scale on queue 2"),
    ]


def test_unitrace_links_calls_by_its_flow_events(tmp_path):
    device = {"pid": 4294967295, "tid": 9}
    events = [
        process_name(device["pid"], "DEVICE<node>[Some GPU] 0:3:0:0 #1"),
        span("zeCommandListAppendLaunchKernel", 0, 10, cat="cpu_op", id=0),
        event("s", "dep", 5, cat="Flow_H2D_1", id=1),
        span("scale", 20, 30, cat="gpu_op", args={"id": "1"}, **device),
        event("t", "dep", 20, cat="Flow_H2D_1", id=1, **device),
        span("zeCommandListAppendMemoryCopy(D2M)[4096]", 50, 5, cat="gpu_op", **device),
        span("zeCommandListAppendBarrier", 55, 1, cat="gpu_op", **device),
    ]
    run = load_one(tmp_path, trace_text(events))
    assert links(run, "launch") == [("zeCommandListAppendLaunchKernel on ", "scale on stream 9")]
    assert [name for kind, _, name in described(run) if kind == "stream"] == [
        "scale",
        "Memcpy DtoH",
    ]
    assert run["spans"]["bytes"].drop_null().to_pylist() == [4096]
    assert "GPU 1" in run["tracks"]["name"].to_pylist()


def sched(who, time, what, payload):
    return f"{who:>20} [001] {time:.6f}: sched:{what}: {payload}\n"


def woken(run):
    ident = [*run["tracks"]["ident"].to_pylist(), None]
    return [(ident[w["waker"]], ident[w["track"]], w["time"]) for w in run["wakeups"].to_pylist()]


@pytest.mark.parametrize(
    "payload", ["comm=a b:7 pid={} prio=120 target_cpu=001", "a b:7:{} [120] CPU:001"]
)
def test_wakeups_come_from_either_payload(tmp_path, payload):
    text = (
        sched("main 10", 1.0, "sched_wakeup_new", payload.format(11))
        + sched("a b:7 11", 1.001, "sched_wakeup", payload.format(10))
        + sched("swapper 0", 1.002, "sched_wakeup", payload.format(11))
        + sched("main 10", 1.003, "sched_wakeup", payload.format(99))
    )
    assert woken(load_one(tmp_path, text)) == [
        ("10", "11", 0),
        ("11", "10", 10**6),
        (None, "11", 2 * 10**6),
    ]


def test_what_two_events_tell_of_is_counted_once(tmp_path):
    payload = "comm=b pid=11 prio=120 target_cpu=001"
    switch = "b:11 [120] S ==> x:5 [120]"
    text = (
        sched("a 10", 1.0, "sched_waking", payload)
        + sched("c 12", 1.001, "sched_wakeup", payload)
        + "b 11 [001] 1.002000: PERF_RECORD_SWITCH IN\n"
        + sched("b 11", 1.003, "sched_switch", switch)
        + "b 11 [001] 1.003001: PERF_RECORD_SWITCH OUT\n"
    )
    run = load_one(tmp_path, text)
    assert woken(run) == [("10", "11", 0)]
    assert run["switches"]["running"].to_pylist() == [True, False]
    assert "lack their other end" not in messages(run)
