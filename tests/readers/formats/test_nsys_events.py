"""What each table of an Nsight Systems or Asight export becomes."""

import json
import struct

import pytest
from builders import analysed, messages, rows, values
from nsys_builders import MAIN, PID, Export, global_id, path_of, picked, spans_of

import reportgen

WORKER = global_id(PID, 101)


def arguments(run, name):
    texts = run["arguments"]["json"].to_pylist()
    return [json.loads(texts[s["args"]]) for s in spans_of(run) if name in s["name"]]


def test_a_kernel_belongs_to_the_call_of_its_own_process(tmp_path):
    export = Export()
    for pid, start in ((100, 10), (200, 20)):
        export.call("cudaLaunchKernel_v7000", start, start + 5, 9, global_id(pid, pid))
        export.kernel(f"k{pid}", 30, 40, 9, pid=pid)
    run = export.load(tmp_path)
    spans = spans_of(run)
    links = picked(run["flows"], "source", "target", "kind")
    assert [(spans[a]["name"], spans[a]["start"], spans[b]["name"], k) for a, b, k in links] == [
        ("cudaLaunchKernel", 0, "k100", "launch"),
        ("cudaLaunchKernel", 10, "k200", "launch"),
    ]


def test_launch_shape_and_a_name_from_another_column(tmp_path):
    shape = {"gridX": 4, "gridY": 2, "gridZ": 1, "blockX": 64, "blockY": 1, "blockZ": 1}
    shape |= {"registersPerThread": 30, "staticSharedMemory": 100, "dynamicSharedMemory": 28}
    export = Export()
    run = export.work("KERNEL", 0, 5, mangledName=export.text("_Z4axpyi"), **shape).load(tmp_path)
    assert arguments(run, "axpy(int)") == [
        {"grid": [4, 2, 1], "block": [64, 1, 1], "registers per thread": 30, "shared memory": 128}
    ]


def test_copies_graphs_and_waits(tmp_path):
    export = Export().work("MEMCPY", 0, 10, bytes=64, copyKind=1, srcKind=0, dstKind=2)
    export.work("MEMCPY", 10, 20, bytes=32, copyKind=12).work("MEMCPY", 20, 30, copyKind=10)
    export.work("MEMSET", 30, 40, bytes=8, memKind=2).work("GRAPH_TRACE", 40, 50, graphId=3)
    export.work("SYNCHRONIZATION", 0, 100, syncType=3)
    run = export.load(tmp_path)
    assert picked(spans_of(run), "name", "bytes", "kind") == [
        ("Memcpy HtoD (Pageable -> Device)", 64, "stream"),
        ("Memcpy DtoH (Managed -> Managed)", 32, "stream"),
        ("Memcpy PtoP", None, "stream"),
        ("Memset (Device)", 8, "stream"),
        ("Graph 3", None, "stream"),
        ("Stream Sync", None, "annotation"),
    ]
    assert rows(analysed(run), "devices", "busy_s") == [(pytest.approx(50e-9),)]


def test_a_call_stored_twice_counts_once_and_keeps_its_stack(tmp_path):
    export = Export().call("cudaMemcpy_v3020", 0, 10, 5, eventClass=0)
    export.call("cudaMemcpy", 1, 9, 5, eventClass=67, callchainId=0)
    frames = ("0x7f@libcupti.so.11", "cudaMemcpy@libcudart.so.11", "upload", "main")
    run = export.chain("CUDA_CALLCHAINS", 0, *frames).load(tmp_path)
    assert arguments(run, "cudaMemcpy") == [{"Called from": "upload ← main"}]


def test_ranges_marks_and_names(tmp_path):
    export = Export().nvtx("io", 0, kind=75, domainId=1).nvtx("boss", 0, kind=39)
    export.nvtx("outer", 0, 9000).nvtx(None, 1000, 3000, textId=export.text("save"), domainId=1)
    export.named("CUBLAS_EVENTS", "cublasSgemm", 4000, 5000).nvtx("ready", 500, kind=34)
    export.nvtx("request", 100, 9900, kind=60).nvtx("open", 9000)
    run = export.add("ANALYSIS_DETAILS", duration=10_000).load(tmp_path)
    assert values(analysed(run)) == {"outer": 6, "save": 2, "cublasSgemm": 1, "open": 1}
    assert {
        ("save", "io", "boss", False),
        ("open", "NVTX", "boss", True),
        ("request", "NVTX", "NVTX ranges", False),
    } < set(picked(spans_of(run), "name", "module", "row", "unfinished"))
    assert picked(run["marks"], "name", "time") == [("ready", 500)]


def test_running_numbers_are_cut_from_operators(tmp_path):
    export = Export().nvtx(
        "aten::mm, op_id = 1, sizes = [[2, 3], []], input_op_ids = [(0,0)]", 0, 1
    )
    run = export.nvtx("aten::mm, seq = 7, op_id = 2, sizes = [[4]]", 1, 2).load(tmp_path)
    assert run["functions"]["name"].to_pylist() == ["aten::mm"]
    assert arguments(run, "aten") == [{"Input Dims": [[2, 3], []]}, {"Input Dims": [[4]]}]


def test_idle_threads_are_no_hotspots(tmp_path):
    export = Export().nvtx("solve", 0, 5000).named("OSRT_API", "sem_wait", 1000, 2000)
    export.named("OSRT_API", "poll", 0, 99_000, WORKER)
    export.named("OSRT_API", "write", 99_000, 100_000, WORKER)
    export.named("OSRT_API", "wait4", 0, 100_000, global_id(50, 50))
    export.named("OSRT_API", "usleep", 0, 3000, global_id(PID, 103))
    busy = global_id(PID, 102)
    export.named("OSRT_API", "futex", 0, 1000, busy).named("OSRT_API", "futex", 9000, 10_000, busy)
    run = export.load(tmp_path)
    assert values(analysed(run)) == {"solve": 4, "sem_wait": 1, "write": 1, "futex": 2, "usleep": 3}
    assert {s["name"] for s in spans_of(run) if s["kind"] == "annotation"} == {"poll", "wait4"}


def test_samples_and_switches(tmp_path):
    export = Export()
    for ident, cycles in enumerate((1, 1, 1, 0)):
        export.add("COMPOSITE_EVENTS", id=ident, start=ident, globalTid=MAIN, cpuCycles=cycles)
    frames = ("leaf", "0x1@libToolsInjection64.so", "main", "[Broken backtraces]")
    export.chain("SAMPLING_CALLCHAINS", 0, *frames).chain("SAMPLING_CALLCHAINS", 1, "0x2f@libm.so")
    for start, tid, running in ((5, MAIN, 0), (1, MAIN, 1), (9, global_id(1, 1), 1)):
        export.add("SCHED_EVENTS", start=start, cpu=3, isSchedIn=running, globalTid=tid)
    run = export.load(tmp_path)
    paths = [path_of(run, stack) for stack in run["samples"]["stack"].to_pylist()]
    assert paths == ["main;leaf", "[unknown] libm.so", "[no stack]"]
    assert picked(run["switches"], "time", "core", "running") == [(1, 3, True), (5, 3, False)]


def test_allocations_go_to_the_caller_else_the_range_else_the_call(tmp_path):
    export = Export().call("cudaMalloc_v3020", 10, 20, 1, callchainId=4).nvtx("setup", 25, 45)
    export.chain("CUDA_CALLCHAINS", 4, "cudaMalloc", "make_grid", "main")
    export.call("cudaHostAlloc_v3020", 30, 40, 2).call("cudaFree_v3020", 50, 60, 3)
    for start, call, size, kind, frees, name in (
        (0, 0, 4, 5, 0, "_ZN3app5tableE"),
        (15, 1, 1000, 2, 0, None),
        (35, 2, 500, 1, 0, None),
        (55, 3, 1000, 2, 1, None),
    ):
        event = {"start": start, "correlationId": call, "bytes": size, "address": size}
        event |= {"memKind": kind, "memoryOperationType": frees, "name": name, "deviceId": 0}
        export.add("CUDA_GPU_MEMORY_USAGE_EVENTS", globalPid=global_id(), **event)
    run = export.load(tmp_path)
    found = picked(run["allocations"], "stack", "kind", "device", "bytes")
    assert [(path_of(run, stack), *rest) for stack, *rest in found] == [
        ("app::table", "device", 0, 4),
        ("main;make_grid", "device", 0, 1000),
        ("setup", "pinned", None, 500),
        ("cudaFree", "device", 0, -1000),
    ]


def test_devices_are_found_by_their_cuda_number(tmp_path):
    export = Export().kernel("k", 0, 10)
    export.add("TARGET_INFO_GPU", id=0, cuDevice=1, name="Other")
    export.add("TARGET_INFO_GPU", id=1, cuDevice=0, name="Used", smCount=108)
    for gpu, metric, name, value in (
        (1, 0, "GPC Clock Frequency [MHz]", 2_500_000_000 - 2**32),
        (1, 1, "SMs Active [Throughput %]", 80),
        (0, 1, "SMs Active [Throughput %]", 5),
    ):
        key = {"typeId": 1 << 48 | gpu, "metricId": metric}
        export.add("TARGET_INFO_GPU_METRICS", metricName=name, **key)
        export.add("GPU_METRICS", timestamp=5, value=value, **key)
    run = export.load(tmp_path)
    device = run["tracks"]["kind"].to_pylist().index("device")
    assert (device, "Model", "Used") in picked(run["facts"], "track", "key", "value")
    assert picked(run["counters"], "track", "name", "value", "unit") == [
        (device, "GPC Clock Frequency [MHz]", 2500, "MHz"),
        (device, "SMs Active [Throughput %]", 80, "%"),
        (-1, "GPU 0: SMs Active [Throughput %]", 5, "%"),
    ]


@pytest.mark.parametrize("zero", [0, 1_700_000_000 * 10**9])
def test_settings_logs_and_messages(tmp_path, zero):
    export = Export().nvtx("f", zero + 100, zero + 200).stream("stdout.log", "done\n")
    export.stream("config.ini", "x").add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=17 * 10**17)
    export.setting("PROCESS_0:COMMAND", "./app").setting("PROCESS_0:ARGUMENT_0", "a b")
    export.add("DIAGNOSTIC_EVENT", timestamp=10**12, timestampType=2, severity=3, text="Lost")
    export.named("PROFILER_OVERHEAD", "flush", zero + 150, zero + 900)
    run = export.load(tmp_path)
    assert (run.origin_ns, run.extent) == (17 * 10**17 + 100, (0, 100))
    assert ("Command", "./app 'a b'") in picked(run["facts"], "key", "value")
    assert picked(run["logs"], "name", "text") == [("stdout", "done\n")]
    assert picked(run["diagnostics"], "level", "message") == [("error", "Nsight Systems: Lost")]


def nccl_export():
    export = Export().nvtx("NCCL", 0, kind=75, domainId=1)
    made = {"NCCL communicator ID": 0xAB, "No. of ranks": 4, "Rank": 2}
    return export.nvtx("ncclCommInitRank", 0, 5, domainId=1, jsonText=json.dumps(made))


def test_a_collective_gets_its_size_from_a_binary_payload(tmp_path):
    export = nccl_export()
    for kind, name, offset in ((18, "NCCL communicator ID", None), (22, "Message size [bytes]", 8)):
        entry = {"type": kind, "name": name, "offset": offset}
        export.add("NVTX_PAYLOAD_SCHEMA_ENTRIES", domainId=1, schemaId=77, **entry)
    blob = struct.pack("<6Q", 1, 77, 16, 32, 0xAB, 1024)
    export.nvtx("ncclAllGather", 10, 20, domainId=1, binaryData=blob)
    run = export.call("cuLaunchKernel", 12, 14, 1).kernel("ncclDevKernel", 15, 30, 1).load(tmp_path)
    assert arguments(run, "ncclDevKernel") == [
        {"Collective name": "allgather", "Group size": 4, "Process Group Name": "0xab"}
        | {"dtype": "bytes", "In msg nelems": 1024, "Out msg nelems": 4096}
    ]
    assert (run.ranks, run.world_size) == ([2], 4)


def test_a_group_of_calls_becomes_one_kernel(tmp_path):
    export = nccl_export()
    for number, start in enumerate((100, 200), 1):
        for offset, size in ((0, 10 * number), (10, 5)):
            payload = json.dumps({"NCCL communicator ID": 0xAB, "Message size [bytes]": size})
            export.nvtx("ncclAllReduce", start + offset, start + offset + 5, jsonText=payload)
        export.nvtx("ncclGroupEnd", start + 20, start + 30)
        export.call("cuLaunchKernel", start + 22, start + 24, number)
        export.kernel("ncclDevKernel", start + 25, start + 50, number)
    assert [a["In msg nelems"] for a in arguments(export.load(tmp_path), "DevKernel")] == [15, 25]


def as_asight(table):
    return table.replace("CUPTI_", "HGPTI_").replace("NVTX_", "HGTX_")


def test_asight_with_only_the_columns_that_are_known(tmp_path):
    export = Export().nvtx("step", 0, 50).call("hggcLaunchKernel", 5, 10, 1).add("HEAP", x=1)
    name = export.text("void pcclKernel_AllReduce")
    export.add("CUPTI_ACTIVITY_KIND_KERNEL", start=20, end=30, correlationId=1, shortName=name)
    (run,) = reportgen.load(export.write(tmp_path / "a.sqlite", as_asight))
    assert (run.format, len(run["flows"])) == ("asight", 1)
    assert [s["op"] for s in spans_of(run)][1:] == ["device API", "communication kernel"]
    assert messages(run) == "These tables were not understood: HEAP."


def test_missing_kernels_are_explained(tmp_path):
    export = Export().call("cudaLaunchKernel", 5, 10, 1)
    assert "the export holds none" in messages(export.load(tmp_path))
    (run,) = reportgen.load(export.write(tmp_path / "a.sqlite", as_asight))
    assert "cannot calibrate" in messages(run)
