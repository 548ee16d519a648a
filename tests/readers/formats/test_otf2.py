"""OTF2 archives written for one behaviour each."""

import random
import struct

import pytest
from otf2_writer import CUDA, OPENMP, Archive, rows, spans

import reportgen
from reportgen.model.messages import match_messages
from reportgen.readers.formats.otf2.metrics import base_unit


def read(archive):
    [run] = reportgen.load(archive.write(), strict=True)
    return run


@pytest.mark.slow
@pytest.mark.parametrize("order", ["little", "big"])
@pytest.mark.parametrize("chunk", [1024, 1 << 20])
def test_random_call_trees_come_back(tmp_path, order, chunk):
    generator, expected = random.Random(chunk), []
    archive = Archive(tmp_path, ranks=3, order=order, chunk=chunk)
    for rank in range(3):
        time, stack, calls = 0, [], []
        while stack or len(calls) < 300:
            if len(calls) < 300 and (not stack or generator.random() < 0.5):
                calls.append([f"f{generator.randrange(400)}", time])
                stack.append(calls[-1])
                archive.enter(rank, time, calls[-1][0])
            else:
                stack[-1].append(time)
                archive.leave(rank, time, stack.pop()[0])
            if generator.random() < 0.1:
                # A record of a later version, whose content looks like events.
                archive.event(rank, time, 120, b"\5\x0c\1" * generator.randrange(200))
            time += generator.choice([1, 5, 0x0505, 2**33])
        expected += map(tuple, calls)
    assert spans(read(archive)) == expected


def test_mappings_and_clock_offsets_are_per_location(tmp_path):
    origin = 2**62
    archive = Archive(tmp_path, ranks=3, clock=(2 * 10**9, origin, 0))
    a, b = archive.region("a"), archive.region("b")
    archive.local[1].append(archive.record(5, b"\3", 2, b"\0", b, a))
    archive.local[2].append(archive.record(5, b"\3", 1, b"\1", b, a))
    for time, offset in ((1000, 100), (2000, 200), (3000, -800)):
        archive.clock_offset(1, origin + time, offset)
    for rank in range(3):
        archive.call(rank, "a", origin, origin + 1500)
        archive.call(rank, "b", origin + 1600, origin + 1800 + 800 * (rank == 1))
    assert spans(read(archive)) == [
        *[("a", 0, 750), ("b", 800, 900)],
        # The offsets are 0 and 150, then 160 and -400.
        *[("b", 0, 825), ("a", 880, 1100)],
        *[("a", 0, 750), ("a", 800, 900)],
    ]


def test_requests_link_calls_and_are_reused(tmp_path):
    archive = Archive(tmp_path, ranks=2)
    archive.call(0, "MPI_Start", 0, 2, (15, 1, 0, 1, 10, 7))
    archive.call(0, "MPI_Wait", 2, 4, (16, 7))
    archive.call(0, "MPI_Isend", 4, 6, (15, 1, 0, 2, 20, 7))
    archive.call(0, "MPI_Test", 6, 8, (21, 7))
    archive.call(0, "MPI_Issend", 8, 10, (15, 1, 0, 3, 30, 7))
    archive.call(1, "MPI_Irecv", 0, 2, (17, 7))
    archive.call(1, "MPI_Irecv", 2, 4, (17, 8))
    archive.location(9, 1)
    archive.call(9, "MPI_Waitall", 4, 6, (19, 0, 0, 1, 10, 7))
    archive.call(1, "MPI_Mprobe", 10, 12, (89, 0, 0, 3, 55))
    archive.call(1, "MPI_Mrecv", 12, 14, (90, 55, 30))
    run = read(archive)
    assert rows(run, "messages", "kind", "rank", "peer", "bytes", "span", "done") == [
        ("receive", 1, 0, 10, "MPI_Irecv", "MPI_Waitall"),
        ("receive", 1, 0, 30, "MPI_Mrecv", "MPI_Mrecv"),
        ("send", 0, 1, 10, "MPI_Start", "MPI_Wait"),
        ("send", 0, 1, 30, "MPI_Issend", None),
    ]
    assert len(match_messages(run["messages"])[0]) == 2


def test_peers_and_roots_are_world_ranks(tmp_path):
    archive = Archive(tmp_path, ranks=4)
    archive.communicator(1, [3, 1], "odd")
    archive.communicator(2, [2, 0], "even")
    archive.communicator(3, [], "self", kind=6)
    archive.define(43, 4, archive.string("inter"), 101, 102, 0, 0)
    archive.call(3, "MPI_Send", 0, 2, (14, 1, 1, 0, 8), (14, 0, 3, 0, 8), (14, 1, 4, 0, 8))
    archive.call(0, "MPI_Recv", 0, 2, (18, 0, 4, 0, 8))
    archive.call(3, "MPI_Bcast", 2, 4, (22,), (23, b"\1", 4, 2**32 - 2, 8, 0))
    archive.call(2, "MPI_Ibcast", 2, 4, (85, 5))
    archive.call(2, "MPI_Wait", 4, 8, (86, b"\1", 4, 0, 0, 8, 5))
    run = read(archive)
    assert rows(run, "messages", "communicator", "rank", "peer") == [
        ("inter", 0, 3),
        ("inter", 3, 0),
        ("odd", 3, 1),
        ("self", 3, 3),
    ]
    assert rows(run, "collectives", "rank", "operation", "root", "time", "span", "done") == [
        (2, "broadcast", 3, 3, "MPI_Ibcast", "MPI_Wait"),
        (3, "broadcast", 3, 3, "MPI_Bcast", "MPI_Bcast"),
    ]


def test_puts_and_gets(tmp_path):
    archive = Archive(tmp_path, ranks=3)
    archive.communicator(1, [2, 0])
    archive.define(24, 0, None, 1)
    archive.call(0, "MPI_Put", 0, 2, (46, 0, 0, 64, 1))
    archive.call(0, "MPI_Get", 2, 4, (47, 0, 0, 16, 2))
    archive.call(0, "MPI_Win_fence", 4, 6, (49, 0, 1), (50, 0, 2))
    run = read(archive)
    assert rows(run, "messages", "kind", "peer", "bytes", "done") == [
        ("get", 2, 16, "MPI_Win_fence"),
        ("put", 2, 64, "MPI_Win_fence"),
    ]
    assert run["spans"]["bytes"].to_pylist() == [64, 16, None]


def test_a_suspended_task_counts_once_wherever_it_goes_on(tmp_path):
    archive = Archive(tmp_path)
    archive.location(1, 0)
    steps = {
        0: [(0, "+wait"), (1, 1), (1, "+A"), (2, 2), (2, "+B"), (4, 1), (6, "-A"), (6, 2)],
        1: [(0, "+wait"), (8, 2), (9, "-B"), (9, 0), (10, "-wait")],
    }
    steps[0] += [(7, 0), (10, "-wait")]
    for location, own in steps.items():
        for time, step in own:
            if isinstance(step, int):
                archive.event(location, time, 60, 0, 0, step)
            else:
                (archive.enter if step[0] == "+" else archive.leave)(location, time, step[1:])
    assert spans(read(archive)) == [
        *[("wait", 0, 10), ("A", 1, 6), ("B", 2, 4), ("B (resumed)", 6, 7)],
        *[("wait", 0, 10), ("B (resumed)", 8, 9)],
    ]


def test_nested_parallel_regions(tmp_path):
    archive = Archive(tmp_path)

    def team(location, ident, name, start, end, inner=lambda: None):
        archive.event(location, start, 55, ident)
        archive.enter(location, start, name)
        inner()
        archive.leave(location, end, name)
        archive.event(location, end, 56, ident)

    def fork(location, ident, name, start, end, inner=lambda: None):
        archive.event(location, start, 53, bytes([OPENMP]), 2)
        team(location, ident, name, start + 1, end - 1, inner)
        archive.event(location, end, 54, bytes([OPENMP]))

    archive.location(1, 0)
    archive.location(2, 0)
    fork(0, 0, "outer", 0, 100)
    team(1, 0, "outer", 5, 95, lambda: [fork(1, 1, "inner", t, t + 20) for t in (10, 40)])
    team(2, 1, "inner", 15, 25)
    team(2, 1, "inner", 45, 55)
    run = read(archive)
    assert rows(run, "regions", "start", "duration", "name", "level") == [
        (0, 100, "outer", 0),
        (10, 20, "inner", 1),
        (40, 20, "inner", 1),
    ]
    starts = [(0, 1), (0, 5), (1, 11), (1, 15), (2, 41), (2, 45)]
    assert rows(run, "teams", "region", "start") == starts


def test_hardware_counters_become_self_values(tmp_path):
    archive = Archive(tmp_path)
    archive.metric(0, "PAPI_TOT_CYC", occurrence=0)
    for time, (cycles, kind, name) in enumerate(
        [(100, 12, "main"), (130, 12, "f"), (200, 13, "f"), (205, 13, "main")]
    ):
        archive.event(0, time, 31, 0, b"\1\4", 2**60 + cycles)
        archive.event(0, time, kind, archive.region(name))
    assert rows(read(archive), "span_values", "span", "self") == [("f", 70), ("main", 35)]


def test_other_metrics_belong_to_their_scope_in_base_units(tmp_path):
    archive = Archive(tmp_path)
    archive.call(0, "main", 0, 9)
    archive.location(1, 0, kind=3)
    archive.metric(0, "received", "KiB")
    archive.metric(1, "power", "W", mode=17, exponent=-3)
    archive.define(21, 2, 0, 1, b"\2", 0)
    archive.define(21, 3, 1, 1, b"\1", 0)
    for time in (1, 2):
        archive.event(1, time, 31, 2, b"\1\4", time)
    archive.event(1, 3, 31, 3, b"\1\x0a", int.from_bytes(struct.pack("<d", 1500), "little"))
    run = read(archive)
    assert run["tracks"]["kind"].to_pylist() == ["host", "process", "thread"]
    assert rows(run, "counters", "track", "name", "value", "unit", "cumulative") == [
        (0, "received", 1024, "bytes", True),
        (0, "received", 2048, "bytes", True),
        (1, "power", 1.5, "W", False),
    ]


@pytest.mark.parametrize(
    ("unit", "expected"),
    [("uJ", ("J", 1e-6)), ("MB/s", ("bytes/s", 1e6)), ("usec", ("s", 1e-6)), ("J", ("J", 1))],
)
def test_base_units(unit, expected):
    assert base_unit(unit) == expected


def test_calling_contexts_give_calls_and_samples(tmp_path):
    archive = Archive(tmp_path)
    archive.define(33, 0, archive.string("a.c"), 12)
    archive.define(34, 0, archive.region("main"), None, None)
    archive.define(34, 1, archive.region("solve"), 0, 0)
    archive.define(34, 2, archive.region("MPI_Wait"), None, 1)
    archive.define(36, 0, archive.string("timer"), b"\0\1", -6, 250)
    archive.event(0, 0, 68, 1, 2, 0)
    archive.event(0, 2, 66, 2, 2)
    archive.event(0, 5, 67, 2)
    run = read(archive)
    assert spans(run) == [("MPI_Wait", 2, 5)]
    [(stack, weight)] = rows(run, "samples", "stack", "weight")
    names, leaf = run["functions"]["name"].to_pylist(), run["stacks"].to_pylist()[stack]
    assert [names[run.stack_functions[s]] for s in (leaf["parent"], stack)] == ["main", "solve"]
    assert run["frames"]["line"][leaf["frame"]].as_py() == 12
    assert weight == pytest.approx(250_000)


def test_streams_hold_kernels_and_copies(tmp_path):
    archive = Archive(tmp_path)
    archive.define(13, 1, archive.string("context"), b"\2", 0, 0)
    archive.location(2**40, 1, "CUDA[3:7]", kind=2)
    archive.group(0, [0, 2**40], kind=4, paradigm=CUDA)
    archive.communicator(0, [0, 1], paradigm=CUDA)
    archive.define(24, 0, None, 0)
    archive.define(23, 0, archive.string("callsite id"), b"\1")
    archive.call(0, "cudaLaunchKernel", 0, 2, (34, 0, 99))
    archive.event(2**40, 2, 47, 0, 0, 4096, 1)
    archive.event(2**40, 4, 49, 0, 1)
    archive.call(2**40, "saxpy", 4, 8, (34, 0, 99))
    run = read(archive)
    assert spans(run) == [("cudaLaunchKernel", 0, 2), ("Memcpy HtoD", 2, 4), ("saxpy", 4, 8)]
    assert {("saxpy", "kernel"), ("Memcpy HtoD", "transfer")} < {
        *rows(run, "functions", "name", "op")
    }
    assert ("device", "GPU 3") in rows(run, "tracks", "kind", "name")
    assert rows(run, "flows", "source", "target") == [(0, 2)]
    assert (run["spans"]["bytes"][1].as_py(), run.ranks, len(run["messages"])) == (4096, [], 0)


def test_an_archive_from_the_otf2_library(tmp_path):
    otf2 = pytest.importorskip("otf2")
    with otf2.writer.open(str(tmp_path / "a"), timer_resolution=1000) as archive:
        define = archive.definitions
        node = define.system_tree_node("n7", "node")
        writer = archive.event_writer(
            "main", group=define.location_group("p", system_tree_parent=node)
        )
        main, malloc = define.region("main"), define.region("malloc")
        kinds = {
            "a": "UINT8",
            "b": "DOUBLE",
            "c": "INT16",
            "d": "FLOAT",
            "ALLOCATION_SIZE": "UINT64",
        }
        values = {define.attribute(n, type=getattr(otf2.Type, k)): 77 for n, k in kinds.items()}
        # So many members make a record that needs the long form of its length.
        members = [define.metric_member(f"m{n}", value_type=otf2.Type.DOUBLE) for n in range(40)]
        metric = define.metric_class(members, occurrence=otf2.MetricOccurrence.ASYNCHRONOUS)
        writer.program_begin(0, "./app", ["-n", "a b"])
        writer.enter(0, main)
        writer.enter(1, malloc, attributes=values)
        writer.leave(2, malloc)
        writer.metric(3, metric, [n + 0.5 for n in range(40)])
        writer.leave(4, main)
    [run] = reportgen.load(tmp_path / "a", strict=True)
    assert spans(run) == [("main", 0, 4_000_000), ("malloc", 1_000_000, 2_000_000)]
    assert rows(run, "allocations", "kind", "bytes") == [("heap", 77)]
    assert dict(rows(run, "counters", "name", "value")) == {f"m{n}": n + 0.5 for n in range(40)}
    assert {("Command", "./app -n 'a b'"), ("Host", "n7")} < {*rows(run, "facts", "key", "value")}
    assert run.wall_clock
