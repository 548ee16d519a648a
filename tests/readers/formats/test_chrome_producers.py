"""What each producer's rows mean. Real recordings are checked against plain loops."""

import gzip
import json
from collections import Counter

import pytest
from builders import (
    DATA,
    EXAMPLES,
    US,
    analysed,
    event,
    gpu_span,
    load_one,
    process_name,
    report_of,
    rows,
    span,
    thread_name,
    trace_text,
    values,
)

import reportgen


def complete_events(path):
    trace = json.loads(gzip.decompress(path.read_bytes()))
    return [item for item in trace["traceEvents"] if item.get("ph") == "X"]


def seconds_by_name(events):
    sums = Counter()
    for item in events:
        sums[item["name"]] += item["dur"] * US
    return sums


def busy_seconds(events):
    busy, reached = 0.0, 0.0
    for item in sorted(events, key=lambda item: item["ts"]):
        end = item["ts"] + item["dur"]
        busy += max(0, end - max(reached, item["ts"]))
        reached = max(reached, end)
    return busy * US


def producer(report):
    return dict(rows(report, "facts", "key", "value")).get("Producer")


def memory(ts, size, address, device_type=1, **fields):
    args = {"Bytes": size, "Addr": address, "Device Type": device_type, "Device Id": 0}
    return event("i", "[memory]", ts, s="t", args=args, **fields)


@pytest.mark.slow
def test_pytorch_recording_on_a_gpu():
    path = EXAMPLES / "pytorch/gpu/trace.json.gz"
    events = complete_events(path)
    kernels = [item for item in events if item["cat"] == "kernel"]
    copies = [item for item in events if item["cat"] in ("gpu_memcpy", "gpu_memset")]
    host = ("cpu_op", "user_annotation", "python_function", "cuda_runtime", "cuda_driver")
    (run,) = reportgen.load(path, strict=True)
    report = analysed(run)
    assert dict(rows(report, "kernels", "name", "time_s")) == pytest.approx(
        seconds_by_name(kernels)
    )
    assert report.tables["transfers"]["bytes"].sum() == sum(c["args"]["bytes"] for c in copies)
    assert rows(report, "devices", "busy_s") == [
        (pytest.approx(busy_seconds(kernels + copies), rel=1e-4),)
    ]
    assert values(report, "calls") == Counter(e["name"] for e in events if e["cat"] in host)
    assert run["flows"]["kind"].to_pylist().count("launch") >= len(kernels + copies)


def test_jax_recording_on_a_gpu():
    path = DATA / "jax-gpu.trace.json.gz"
    on_device = [item for item in complete_events(path) if item["pid"] == 1]
    kernels = [item for item in on_device if not item["name"].startswith("Memcpy")]
    report = analysed(*reportgen.load(path, strict=True))
    assert dict(rows(report, "kernels", "name", "time_s")) == pytest.approx(
        seconds_by_name(kernels), rel=1e-3
    )
    assert sorted(rows(report, "transfers", "kind", "calls", "bytes")) == [
        ("DtoH", 3, 3 * 512 * 4),
        ("HtoD", 3, 3 * 512 * 512 * 4),
    ]
    assert rows(report, "devices", "busy_s") == [
        (pytest.approx(busy_seconds(on_device), rel=1e-3),)
    ]
    assert values(report, "calls")["step"] == 3


@pytest.mark.slow
def test_kineto_tells_work_from_labels(tmp_path):
    events = [
        span("PyTorch Profiler (0)", 0, 200, cat="Trace", pid="Spans", tid="PyTorch Profiler"),
        process_name(3, "idle GPU"),
        span("aten::mm", 0, 30, cat="cpu_op"),
        span("cudaGraphLaunch", 5, 10, cat="cuda_runtime", args={"correlation": 9}),
        gpu_span("gemm", 20, 40, correlation=9),
        gpu_span("ncclAllReduce", 40, 40, stream=8, correlation=9),
        gpu_span("gemm", 100, 10, correlation=77),
        gpu_span("step", 0, 150, "gpu_user_annotation"),
        gpu_span("Stream Sync", 110, 50, "cuda_sync"),
    ]
    devices = [{"id": 0, "name": "H100"}, {"id": 3, "name": "H100"}]
    run = load_one(tmp_path, trace_text(events, schemaVersion=1, deviceProperties=devices))
    report = analysed(run)
    assert values(report) == {"aten::mm": 20, "cudaGraphLaunch": 10}
    assert rows(report, "kernels", "name", "calls") == [("gemm", 2), ("ncclAllReduce", 1)]
    assert rows(report, "devices", "device", "model", "busy_s") == [
        (0, "H100", pytest.approx(70 * US))
    ]
    assert (report.summary["spans"], report.summary["processes"]) == (5, 1)
    assert run["flows"]["kind"].to_pylist() == ["launch", "launch"]


def test_kineto_of_2021(tmp_path):
    where = {"pid": 0, "tid": "stream 7"}
    events = [
        span("aten::add", 0, 10, cat="Operator", tid="100"),
        span("cudaLaunchKernel", 2, 3, cat="Runtime", tid=100, args={"correlation": 4}),
        span("add", 10, 5, cat="Kernel", args={"correlation": 4}, **where),
        span("Memcpy DtoH (Device -> Pageable)", 20, 2, cat="Memcpy", args={"bytes": 8}, **where),
        event("i", "[memory]", 3, tid=100, args={"Bytes": 64, "Device Type": 1, "Device Id": 0}),
    ]
    run = load_one(tmp_path, trace_text(events))
    report = analysed(run)
    assert values(report) == {"aten::add": 7, "cudaLaunchKernel": 3}
    assert rows(report, "transfers", "kind", "bytes") == [("DtoH", 8)]
    assert rows(report, "devices", "busy_s") == [(pytest.approx(7 * US),)]
    assert rows(report, "memory", "total_bytes", "unreleased_bytes") == [(64, None)]
    assert len(run["flows"]) == 1


def test_bytes_are_unknown_unless_every_transfer_states_them(tmp_path):
    events = [
        gpu_span("Memcpy HtoD", 0, 1, "gpu_memcpy", bytes=8),
        gpu_span("CopyHostToDevice", 1, 2, "gpu_memcpy"),
        gpu_span("Memset (Device)", 3, 1, "gpu_memset", bytes=4),
    ]
    report = report_of(tmp_path, trace_text(events))
    assert rows(report, "transfers", "kind", "calls", "bytes") == [
        ("HtoD", 2, None),
        ("memset", 1, 4),
    ]


def test_memory_is_matched_by_address(tmp_path):
    events = [
        span("step", 0, 100, cat="cpu_op"),
        span("aten::empty", 10, 20, cat="cpu_op"),
        memory(1, -999, 0x90),
        memory(12, 100, 0x10),
        memory(14, 200, 0x20),
        memory(40, -100, 0x10),
        memory(50, 30, 0x10),
        memory(60, 7, 0x20, device_type=0),
    ]
    table = ("memory", "kind", "name", "total_bytes", "total_count", "unreleased_bytes")
    assert rows(report_of(tmp_path, trace_text(events)), *table) == [
        ("device", "aten::empty", 300, 2, 200),
        ("device", "step", 30, 1, 30),
        ("heap", "step", 7, 1, 7),
    ]


def test_a_thread_without_spans_can_free_memory(tmp_path):
    events = [span("step", 0, 10, cat="cpu_op"), memory(1, 100, 0x10), memory(5, -100, 0x10, tid=2)]
    assert rows(report_of(tmp_path, trace_text(events)), "memory", "unreleased_bytes") == [(0,)]


@pytest.mark.slow
@pytest.mark.parametrize("spelling", [float, str])
def test_whole_numbers_may_be_spelled_otherwise(tmp_path, spelling):
    events = [
        span("cudaMemcpy", 0, 10, cat="cuda_runtime", args={"correlation": 3}),
        gpu_span("Memcpy HtoD", 2, 5, "gpu_memcpy", device=1, bytes=8, correlation=3),
        memory(1, 64, 0x10, device_type=0),
    ]
    text = trace_text(events, distributedInfo={"rank": 2})
    run = load_one(tmp_path, json.dumps(json.loads(text, parse_int=spelling)), strict=True)
    report = analysed(run)
    assert rows(report, "threads", "pid", "tid") == [("100", "1")]
    assert rows(report, "devices", "rank", "device") == [(2, 1)]
    assert rows(report, "transfers", "bytes") == [(8,)]
    assert rows(report, "memory", "kind", "unreleased_bytes") == [("heap", 64)]
    assert len(run["flows"]) == 1


def test_a_kernel_category_elsewhere_is_host_code(tmp_path):
    report = report_of(tmp_path, trace_text([span("do_fork", 0, 5, cat="kernel")]))
    assert values(report) == {"do_fork": 5}
    assert "kernels" not in report.tables


def test_clang_totals_are_left_out_and_children_come_first(tmp_path):
    events = [
        span("Source", 0, 40, args={"detail": "a.h"}),
        span("Frontend", 0, 40),
        span("ExecuteCompiler", 0, 100),
        span("Total Frontend", 0, 40, tid=2),
        process_name(100, "clang-17"),
    ]
    report = report_of(tmp_path, trace_text(events))
    assert values(report) == {"ExecuteCompiler": 60, "Source": 40, "Frontend": 0}
    assert (producer(report), report.summary["threads"]) == ("clang", 1)


def test_bazels_critical_path_is_not_counted_twice(tmp_path):
    events = [thread_name(0, "Critical Path"), span("cc", 0, 10, tid=0), span("cc", 0, 10, tid=5)]
    report = report_of(tmp_path, trace_text(events, otherData={"output_base": "/out"}))
    assert (values(report), producer(report)) == ({"cc": 10}, "Bazel")


def test_node(tmp_path):
    category = "node,node.fs,node.fs.sync"
    events = [event(ph, "fs.sync.read", ts, cat=category) for ph, ts in [("B", 0), ("E", 4)]]
    events.append(event("b", "Timeout", 1, cat="node,node.async_hooks", id="0x2"))
    report = report_of(tmp_path, trace_text(events), strict=True)
    assert rows(report, "functions", "name", "operation") == [("fs.sync.read", "I/O")]
    assert producer(report) == "Node.js"


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["work (/src/app.py:12)", "/src/app.py(12): work", "$/src/app.py:12 work"]
)
def test_python_functions_carry_their_file(tmp_path, name):
    text = trace_text([span(name, 0, 1, cat="FEE")], viztracer_metadata={"overflow": True})
    report = report_of(tmp_path, text)
    assert rows(report, "functions", "module", "path", "line") == [("app.py", "/src/app.py", 12)]
    assert "overflowed" in rows(report, "diagnostics", "message")[0][0]


@pytest.mark.slow
@pytest.mark.parametrize("has_streams", [True, False])
def test_tensorflow_1_counts_a_kernel_once(tmp_path, has_streams):
    events = [
        process_name(1, "/job:localhost/replica:0/task:0/device:GPU:0 Compute"),
        process_name(2, "/device:GPU:0/stream:all Compute"),
        span("MatMul", 0, 3, pid=1),
        span("MatMul", 5, 20, pid=2),
    ]
    if has_streams:
        events += [process_name(3, "/device:GPU:0/stream:14 Compute"), span("MatMul", 5, 20, pid=3)]
    report = report_of(tmp_path, trace_text(events))
    assert rows(report, "kernels", "calls", "time_s") == [(1, pytest.approx(20 * US))]
    assert values(report) == {"MatMul": 3}


def test_old_rocprof_writes_strings(tmp_path):
    events = [
        {},
        process_name(2, "CPU HIP API"),
        process_name(1, "COPY"),
        process_name(6, "GPU0"),
        span("hipMemcpy", "100", "30", pid="2"),
        span("CopyHostToDevice", "105", "20", pid="1"),
        span("_Z4axpyPfi", "140", "10", pid="6"),
    ]
    report = report_of(tmp_path, trace_text(events), strict=True)
    assert values(report) == {"hipMemcpy": 30}
    assert rows(report, "kernels", "name") == [("axpy(float*, int)",)]
    assert rows(report, "transfers", "kind", "time_s") == [("HtoD", pytest.approx(20 * US))]


def test_ninjatracing_writes_a_bare_array(tmp_path):
    events = [
        span("a.o", "0", "3000", cat="targets", pid="0", tid="0", args={}),
        span("b.o", "0", "1000", cat="targets", pid="0", tid="1", args={}),
    ]
    report = report_of(tmp_path, json.dumps(events), strict=True)
    assert (values(report), report.summary["threads"]) == ({"a.o": 3000, "b.o": 1000}, 2)


def test_jax_work_is_linked_to_the_host_event_with_its_correlation_id():
    path = DATA / "jax-gpu.trace.json.gz"
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    ids = [e["args"]["correlation_id"] for e in events if "correlation_id" in e.get("args", {})]
    (run,) = reportgen.load(path)
    assert len(run["flows"]) == len(ids) - len(set(ids)) > 0


@pytest.mark.parametrize("in_time_order", [False, True])
def test_clang_19_includes_are_work_on_their_thread(tmp_path, in_time_order):
    events = []
    for header, start, end in (("inner.h", 10, 40), ("next.h", 40, 50), ("outer.h", 9, 80)):
        begin = event("b", "Source", start, cat="Source", id=0, args={"detail": header})
        events += [begin, event("e", "Source", end, cat="Source", id=0)]
    events += [span("ParseClass", 20, 5), span("Frontend", 0, 100)]
    if in_time_order:
        events.sort(key=lambda item: item["ts"])
    run = load_one(tmp_path, trace_text(events, beginningOfTime=1), strict=True)
    assert values(analysed(run)) == {"Frontend": 29, "Source": 66, "ParseClass": 5}
    texts = run["arguments"]["json"].to_pylist()
    details = {texts[s["args"]]: s["duration"] for s in run["spans"].to_pylist() if s["args"] >= 0}
    expected = {"inner.h": 30_000, "next.h": 10_000, "outer.h": 71_000}
    assert details == {f'{{"detail":"{name}"}}': time for name, time in expected.items()}
