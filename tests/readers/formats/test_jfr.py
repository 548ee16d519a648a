"""Flight recordings. Expected values follow from the events that each test writes."""

import gzip
import json
import random
import struct
import zipfile

import numpy as np
import pytest
from builders import analysed, load_one, messages, report_of, rows, values, write_file
from jfr_writer import LOCK, MAIN, PARK, START_NS, Chunk, everything, varint

import reportgen
from reportgen.errors import InputError
from reportgen.readers.formats.jfr.decoding import Cursor, read_varints
from reportgen.readers.formats.jfr.names import class_label

PACK = f"{MAIN};demo/Shop.pack:7"


def printed(*events):
    listed = [{"type": f"jdk.{type}", "values": own} for type, own in events]
    return json.dumps({"recording": {"events": listed}}, indent=2).replace("/", "\\/")


def printed_event(type, second, *methods, **more):
    frames = [
        {
            "method": {"type": {"name": "demo/Shop"}, "name": name},
            "lineNumber": 4,
            "type": "Inlined",
        }
        for name in reversed(methods)
    ]
    thread = {"javaName": "main", "osThreadId": 8, "javaThreadId": 1}
    return type, {
        "startTime": f"2024-05-01T12:00:{second}+02:00",
        "sampledThread" if type == "ExecutionSample" else "eventThread": thread,
        "stackTrace": {"truncated": False, "frames": frames},
        **more,
    }


PRINTED = printed(
    printed_event("ExecutionSample", "00.000000001", "main", "pack"),
    ("InitialEnvironmentVariable", {"key": "A", "value": '{"type": "x", "values": '}),
    printed_event("JavaMonitorEnter", "01.5", "main", duration="PT1M0.25S"),
    printed_event("ExecutionSample", "02", "main"),
)


def test_varints_of_any_length_read_alike_singly_and_together():
    rng = random.Random(1)
    numbers = [rng.getrandbits(rng.randint(1, 63)) * rng.choice((1, -1)) for _ in range(500)]
    packed = [varint(number) for number in numbers]
    data, ends = b"".join(packed), np.cumsum([len(one) for one in packed])
    cursor = Cursor(data, {})
    assert [cursor.number() for _ in numbers] == numbers
    found, after = read_varints(np.frombuffer(data, np.uint8), np.r_[0, ends[:-1]])
    assert (found.tolist(), after.tolist()) == (numbers, ends.tolist())


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"\0", None),
        (b"\1", ""),
        (b"\3\2\xc3\xb6", "ö"),
        (b"\5\1\xf6", "ö"),
        (b"\4\2" + varint(0xD83D) + varint(0xDE00), "😀"),
    ],
)
def test_strings_in_every_encoding(data, text):
    assert Cursor(data, {}).string() == text


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("[[I", "int[][]"),
        ("[Ljava/util/Map$Entry;", "java.util.Map$Entry[]"),
        ("I", "I"),
        ("a/B$$Lambda$8+0x00007f0c84001000/1234567", "a.B$$Lambda$8"),
        ("a/B$$Lambda.0x00007f0c84001000", "a.B$$Lambda"),
        ("a/B$1", "a.B$1"),
    ],
)
def test_classes_are_spelled_as_in_source(name, label):
    assert class_label(name) == label


def test_a_recording_fills_the_model(tmp_path):
    run = load_one(tmp_path, gzip.compress(bytes(everything())))
    report = analysed(run)
    assert (run.format, run.origin_ns, run.elapsed_s) == ("jfr", START_NS, 1)
    assert values(report, "self", "samples") == {"demo.Shop.pack": 30, "demo.Shop.main": 0}
    # Samples times their period are not CPU time, and waits are no traced calls.
    assert (report.summary["cpu_time_s"], report.summary["traced_time_s"]) == (None, None)
    assert rows(report, "threads", "name", "tid", "process", "pid") == [
        ("worker-1", "101", "demo.Shop", "7")
    ]
    spans = zip(
        run.span_functions,
        *run["spans"].select(["start", "duration"]).to_pydict().values(),
        strict=True,
    )
    assert {run["functions"]["name"][f].as_py(): (a / 1e6, b / 1e6) for f, a, b in spans} == {
        "GC pause: G1New": (300, 200),
        "Blocked on a monitor: Till": (500, 250),
        "Blocked on a lock: ReentrantLock$NonfairSync": (500, 100),
    }
    assert '{"held by": "worker-1"}' in run["arguments"]["json"].to_pylist()
    readings = run["counters"].select(["series", "value"]).to_pydict().values()
    assert {("After collection", 1000), ("JVM, system", 0.125)} <= {*zip(*readings, strict=True)}
    assert dict(rows(report, "facts", "key", "value"))["Java version"] == "17.0.1+6"
    assert not messages(run, repairs=True)


def test_each_chunk_has_its_own_ids_and_constants(tmp_path):
    first = Chunk().samples(PACK, 0, 50).add("JVMInformation", pid=7)
    second = Chunk(start_ms=1000, first_id=300).samples(f"{MAIN};demo/Shop.ship:9", 1000, 1030)
    other = Chunk(start_ms=500).samples(PACK, 500, 520).add("JVMInformation", 500, pid=8)
    run = load_one(tmp_path, b"".join(map(bytes, (first, second, other, first))))
    report = analysed(run)
    assert values(report, "total", "samples") == {
        "demo.Shop.main": 10,
        "demo.Shop.pack": 7,
        "demo.Shop.ship": 3,
    }
    assert (run.elapsed_s, dict(rows(report, "threads", "pid", "self"))) == (2, {"7": 8, "8": 2})
    assert "twice" in messages(run, repairs=True)


def test_a_file_that_is_cut_anywhere_keeps_its_whole_chunks_and_says_so(tmp_path):
    first = bytes(Chunk().samples(PACK, 0, 50))
    second = bytes(Chunk(start_ms=1000).samples(MAIN, 1000, 1030))
    for cut in (3, 67, 68, 500, len(second) - 200, len(second) - 1):
        run = load_one(tmp_path, first + second[:cut])
        assert (len(run["samples"]), run.elapsed_s) == (5, 1)
        assert "incomplete" in run["diagnostics"]["state"].to_pylist()
    for between in (second[:500], b"stray bytes"):
        third = bytes(Chunk(start_ms=2000).samples(PACK, 2000, 2020))
        assert len(load_one(tmp_path, first + between + third)["samples"]) == 7


def test_the_chunk_of_a_killed_jvm_is_read_and_incomplete(tmp_path):
    data = bytearray(bytes(Chunk().samples(PACK, 0, 50)))
    data[64] = 3
    run = load_one(tmp_path, bytes(data))
    assert (len(run["samples"]), run.elapsed_s) == (5, 0.05)
    assert "never finished" in messages(run, repairs=True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bytes(everything())[:900], "holds no jfr events. A chunk is cut off"),
        (b"FLR\0" + struct.pack(">HH", 0, 9) + bytes(100), "version 0.9"),
        (b"FLR\0\0\2", "holds no jfr events"),
        (printed(), "holds no jfr events"),
    ],
)
def test_what_cannot_be_used_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        load_one(tmp_path, content)


def test_lost_and_impossible_events_are_counted(tmp_path):
    chunk = Chunk().samples(PACK, 0, 50).add("ExecutionSample", 10**9, stack=PACK).add("DataLoss")
    run = load_one(tmp_path, bytes(chunk.add("ThreadSleep", 5, duration=-1)))
    assert (len(run["samples"]), len(run["spans"]), run.elapsed_s) == (5, 0, 1)
    assert sorted(run["diagnostics"]["count"].to_pylist()) == [1, 2]


def test_stacks_that_are_cut_missing_or_pass_through_a_lambda(tmp_path):
    chunk = Chunk().samples("...;demo/Shop.deep:5", 0, 20).samples(None, 20, 30)
    run = load_one(
        tmp_path, bytes(chunk.samples(f"{MAIN};a/B$$Lambda$1+0x0a/7.run;a/B.f:2", 30, 40))
    )
    assert values(analysed(run), "total", "samples") == {
        "demo.Shop.deep": 2,
        "[no stack]": 1,
        "demo.Shop.main": 1,
        "a.B.f": 1,
    }
    assert "stackdepth" in messages(run)


@pytest.mark.parametrize(("other", "file"), [("a/B.f", "a/Till.java"), ("kotlin/X.f", "a/Till")])
def test_a_source_file_is_taken_for_java_only_without_other_languages(tmp_path, other, file):
    run = load_one(tmp_path, bytes(Chunk().samples(f"{other};a/Till$Row.pay:9", 0, 10)))
    assert run["frames"].select(["file", "line"]).drop_null().to_pylist() == [
        {"file": file, "line": 9}
    ]


def test_virtual_threads_share_a_track(tmp_path):
    chunk = Chunk().samples(PACK, 0, 20, by=("", 30)).samples(PACK, 0, 30, by=("", 31))
    assert rows(report_of(tmp_path, bytes(chunk)), "threads", "tid", "self") == [
        ("virtual threads", 5)
    ]


def test_allocations_from_before_the_recording_are_left_out(tmp_path):
    chunk = Chunk().add("ThreadStart", thread=1).add("ThreadStart", thread=2, parentThread=1)
    for at, by, weight in ((9, 1, 1), (5, 1, 10**9), (5, 2, 20), (6, ("JFR Periodic Tasks", 3), 7)):
        chunk.add("ObjectAllocationSample", at, by=by, stack=PACK, weight=weight)
    later = Chunk(start_ms=1000).add("ObjectAllocationSample", 1000, stack=PACK, weight=300)
    assert report_of(tmp_path, bytes(chunk) + bytes(later)).summary["allocated_bytes"] == 321


def test_the_recorders_own_start_is_no_part_of_the_program(tmp_path):
    chunk = Chunk().samples(PACK, 0, 10)
    for at in (1, 2):
        chunk.add("ObjectAllocationSample", at, stack="jdk/jfr/internal/Start.run", weight=9)
    assert report_of(tmp_path, bytes(chunk)).summary["allocated_bytes"] is None
    chunk.add("ObjectAllocationSample", 3, stack=PACK, weight=40)
    assert report_of(tmp_path, bytes(chunk)).summary["allocated_bytes"] == 40


def test_buffers_count_whole_and_replace_the_samples(tmp_path):
    chunk = Chunk().add("ObjectAllocationInNewTLAB", stack=PACK, allocationSize=16, tlabSize=4000)
    chunk.add("ObjectAllocationOutsideTLAB", stack=PACK, allocationSize=500)
    for at in (1, 2):
        chunk.add("ObjectAllocationSample", at, stack=PACK, weight=4400)
    assert report_of(tmp_path, bytes(chunk)).summary["allocated_bytes"] == 4500


def test_a_concurrent_collection_counts_only_with_its_pauses(tmp_path):
    first = Chunk().add("GCPhasePause", 900, duration=10, gcId=1)
    second = Chunk(start_ms=1000).add("GCPhasePause", 1400, duration=20, gcId=1)
    second.add("GarbageCollection", 900, duration=600, gcId=1, name="G1Old", sumOfPauses=30)
    second.add("GarbageCollection", 1700, duration=9, gcId=2, name="G1New", sumOfPauses=5)
    report = report_of(tmp_path, bytes(first) + bytes(second))
    assert rows(report, "gc_pauses", "collector", "pauses", "pause_s") == [
        ("G1Old", 2, pytest.approx(0.03)),
        ("G1New", 1, pytest.approx(0.005)),
    ]


def test_a_wait_counts_from_the_start_of_the_recording(tmp_path):
    chunk = Chunk().add("ThreadPark", -(10**6), duration=10**6 + 40, stack=PARK, parkedClass=LOCK)
    report = report_of(tmp_path, bytes(chunk))
    assert (report.summary["elapsed_s"], rows(report, "lock_waits", "wait_s")) == (1, [(0.04,)])


def test_async_profilers_samples_are_cpu_time_with_native_frames(tmp_path):
    chunk = Chunk().setting("ExecutionSample", event="cpu", interval="2000000", wall="0")
    chunk.samples(f"{PACK};libc.so.6!_Z4fillPf", 0, 50, state="STATE_DEFAULT")
    chunk.samples(MAIN, 0, 90, state="STATE_SLEEPING").add("WallClockSample", stack=MAIN, samples=4)
    report = report_of(tmp_path, bytes(chunk))
    assert (report.summary["samples"], report.summary["cpu_time_s"]) == (5, pytest.approx(0.01))
    assert ("fill(float*)", "libc.so.6") in rows(report, "functions", "name", "module")


def test_async_profilers_wall_clock_batches_are_no_cpu_time(tmp_path):
    chunk = Chunk().setting("ExecutionSample", event="wall", interval="0")
    chunk.add("WallClockSample", 500, stack=PACK, samples=4)
    report = report_of(tmp_path, bytes(chunk))
    assert values(report, "self", "wall")["demo.Shop.pack"] == pytest.approx(4 * 0.05)
    assert report.summary["cpu_time_s"] is None


def test_samples_of_cpu_time_replace_the_others(tmp_path):
    chunk = Chunk().samples(PACK, 0, 50).add("CPUTimeSample", 9, stack=PACK, samplingPeriod=20)
    summary = report_of(tmp_path, bytes(chunk)).summary
    assert (summary["samples"], summary["cpu_time_s"]) == (1, pytest.approx(0.02))


def test_the_printed_json(tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.readers.source.CHUNK_BYTES", 7)
    run = load_one(tmp_path, PRINTED)
    report = analysed(run)
    assert run.origin_ns == 1714557600 * 10**9 + 1
    assert values(report, "total", "samples") == {"demo.Shop.main": 2, "demo.Shop.pack": 1}
    assert rows(report, "lock_waits", "name", "line", "wait_s") == [("demo.Shop.main", 4, 60.25)]
    assert not messages(run)


def test_printed_json_that_is_cut_off_or_has_only_five_frames(tmp_path):
    run = load_one(tmp_path, PRINTED[:-100])
    assert len(run["samples"]) == 1
    assert "cut off" in messages(run, repairs=True)
    shallow = printed(printed_event("ExecutionSample", "01", *"abcde"))
    assert "--stack-depth" in messages(load_one(tmp_path, shallow))


@pytest.mark.slow
@pytest.mark.parametrize("redact", [False, True])
def test_a_bundle_has_all_numbers_and_no_variables_or_arguments(tmp_path, redact):
    private = "plumcake"
    chunk = everything().add("InitialEnvironmentVariable", key="COLOUR", value=private)
    chunk.add(
        "JVMInformation",
        jvmArguments=f"-Da={private}",
        javaArguments=f"/{private}/a.jar {private}",
        pid=7,
    )
    chunk.add("SocketRead", 800, duration=20, stack=MAIN, host=private)
    chunk.add("ThreadSleep", 800, duration=20, by=("alice-thread", 5))
    chunk.add("JavaMonitorEnter", 800, previousOwner=("keeper", 6))
    path = write_file(tmp_path / "a.jfr", bytes(chunk))
    report = reportgen.analyse(reportgen.load(path, redact=redact))
    reportgen.write(report, bundle=tmp_path / "a.zip")
    (stored,) = reportgen.load(tmp_path / "a.zip")
    text = str([table.to_pylist() for table in stored.tables.values()])
    with zipfile.ZipFile(tmp_path / "a.zip") as bundle:
        assert not any(private.encode() in bundle.read(name) for name in bundle.namelist())
    assert private not in text
    assert ("alice" in text, "keeper" in text) == (not redact, not redact)
    summary = analysed(stored).summary
    assert [summary[key] for key in ("gc_pause_s", "lock_wait_s", "allocated_bytes")] == [
        0.2,
        0.35,
        4096,
    ]
