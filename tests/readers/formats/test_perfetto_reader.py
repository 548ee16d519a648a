"""Perfetto's protobuf traces."""

import gzip
import json
import random
import zlib

import pytest
import zstandard
from builders import analysed, load_one, messages, rows, values, write_file
from perfetto_writer import (
    BEGIN,
    COUNTER,
    END,
    INSTANT,
    MS,
    Fixed,
    android_frame,
    annotations,
    encode,
    event,
    printed,
    process,
    slice_of,
    thread,
    trace,
    track,
)

from reportgen.errors import InputError
from reportgen.readers.signatures.graphics import is_perfetto
from reportgen.readers.source import Source

MAIN = (process(1, 50, "app"), thread(2, 50, 51, "main"))
NESTED = (
    *MAIN,
    event(0, BEGIN, 2, "outer"),
    *slice_of(2000, 5000, 2, "inner"),
    event(10_000, END, 2),
)


def table(run, name, *columns):
    """Rows with a track's name, or else its id, in place of its number."""
    tracks = [row["name"] or row["ident"] for row in run["tracks"].to_pylist()] + [None]
    named = run[name].to_pylist()
    if name == "spans":
        names = run["functions"]["name"].to_pylist()
        named = [row | {"name": names[f]} for row, f in zip(named, run.span_functions, strict=True)]
    return [
        tuple(tracks[row[key]] if key in ("track", "waker") else row[key] for key in columns)
        for row in named
    ]


def flows(run):
    names = [name for (name,) in table(run, "spans", "name")]
    return sorted(
        (names[a], names[b], kind) for a, b, kind in table(run, "flows", "source", "target", "kind")
    )


def test_slices_nest_on_their_thread_even_if_it_is_described_last(tmp_path):
    run = load_one(tmp_path, trace(*NESTED[2:], *MAIN))
    assert run.format == "perfetto"
    assert values(analysed(run)) == {"outer": 7, "inner": 3}
    assert table(run, "tracks", "kind", "name") == [("process", "app"), ("thread", "main")]


@pytest.mark.slow
@pytest.mark.parametrize(("field", "pack"), [(50, zlib.compress), (133, zstandard.compress)])
def test_compressed_packets(tmp_path, field, pack):
    packed = encode({1: {field: pack(trace(*NESTED))}})
    assert values(analysed(load_one(tmp_path, gzip.compress(packed)))) == {"outer": 7, "inner": 3}


def test_names_and_defaults_belong_to_one_sequence_until_it_is_cleared(tmp_path):
    def call(sequence, start, name=None):
        setup = {13: 1, 12: {2: {1: 1, 2: name}}, 59: {11: {11: 2}}} if name else {}
        begin, end = slice_of(start, start + 1000, None, None, {10: 1})
        return begin | setup | {10: sequence}, end | {10: sequence}

    packets = (*call(1, 0, "a"), *call(2, 2000, "b"), *call(1, 4000), *call(1, 6000, "c"))
    assert values(analysed(load_one(tmp_path, trace(*MAIN, *packets)))) == {"a": 2, "b": 1, "c": 1}


def test_incremental_and_absolute_clocks_meet_on_the_traces_clock(tmp_path):
    shared = {6: {1: [{1: 6, 2: 9_000_000}, {1: 3, 2: 1_000_000}, {1: 1, 2: 10**18}]}}
    own = {6: {1: [{1: 3, 2: 2_000_000}, {1: 64, 2: 2000, 3: 1, 4: 1000}]}, 59: {58: 64}}
    run = load_one(
        tmp_path,
        trace(
            *(shared, own, *MAIN),
            event(10, BEGIN, 2, "a"),
            event(2_015_000, INSTANT, 2, "monotonic") | {58: 3},
            event(10_017_000, INSTANT, 2, "boot") | {58: 6},
            event(20, END, 2),
        ),
    )
    assert table(run, "spans", "start", "duration") == [(0, 20_000)]
    assert table(run, "marks", "name", "time") == [("monotonic", 5000), ("boot", 7000)]
    assert (run.wall_clock, run.origin_ns) == (True, 10**18 + 1_010_000)


def test_other_tracks_are_shown_but_are_no_functions(tmp_path):
    loading = (track(3, "network", 1), track(4, "images", 3), *slice_of(0, 9000, 4, "fetch"))
    run = load_one(tmp_path, trace(*NESTED, *loading))
    assert ("network / images", "fetch") in table(run, "spans", "track", "name")
    assert set(values(analysed(run))) == {"outer", "inner"}


def test_counters_have_units_and_thread_time_goes_to_its_slice(tmp_path):
    memory = {60: {1: 5, 2: "heap", 5: 1, 8: {3: 3, 4: 1024, 5: 1}}}
    cpu = {60: {1: 6, 5: 2, 8: {1: 1, 4: 1000, 5: 1}}, 59: {11: {31: 6}}}
    run = load_one(
        tmp_path,
        trace(
            *(*MAIN, memory, cpu),
            event(0, BEGIN, 2, "a", {12: 500}),
            event(1, COUNTER, 5, more={30: 3}),
            event(2, COUNTER, 5, more={44: -0.5}),
            event(9000, END, 2, more={12: 4}),
        ),
    )
    assert table(run, "counters", "track", "name", "value", "unit") == [
        ("app", "heap", 3072, "bytes"),
        ("app", "heap", 2560, "bytes"),
    ]
    assert table(run, "spans", "cpu_time") == [(4000,)]


def test_annotations_of_both_ends_become_arguments(tmp_path):
    nested = {10: "size", 11: [{10: "xy", 12: [{4: -1}, {5: 0.5}]}, {10: "on", 2: 1}]}
    given = {4: [nested, {1: 1, 17: 1}, {10: "old", 9: '{"a":1}'}, {10: "cut", 6: b"\xc3"}]}
    interned = {12: {3: {1: 1, 2: "file"}, 29: {1: 1, 2: "a.png"}}}
    begin, end = event(0, BEGIN, 2, "a", given), event(5, END, 2, more=annotations(status=200))
    run = load_one(tmp_path, trace(*MAIN, begin | interned, end))
    assert json.loads(run["arguments"]["json"][0].as_py()) == {
        "size": {"xy": [-1, 0.5], "on": True},
        "file": "a.png",
        "old": {"a": 1},
        "cut": "\ufffd",
        "status": 200,
    }


def test_a_flow_runs_through_slices_until_it_is_ended(tmp_path):
    step, last = {47: Fixed(2**63 + 1)}, {48: Fixed(2**63 + 1)}
    packets = (
        *(event(0, BEGIN, 2, "post"), event(1, INSTANT, 2, "sent", step), event(2, END, 2)),
        *slice_of(3, 4, 3, "relay", step),
        *slice_of(5, 6, 2, "run", last),
        *slice_of(7, 8, 2, "unrelated", step),
    )
    run = load_one(tmp_path, trace(*MAIN, thread(3, 50, 52), *packets))
    assert flows(run) == [("post", "relay", "flow"), ("relay", "run", "flow")]


def test_legacy_events_with_times_in_microseconds(tmp_path):
    def legacy(delta, phase, name, more=None, args=None):
        return {
            11: {1: delta, 22: "cat", 23: name, 6: {2: ord(phase)} | (more or {})} | (args or {})
        }

    run = load_one(
        tmp_path,
        trace(
            {44: {1: 50, 2: 51, 5: "main", 6: 100}},
            *(legacy(0, "X", "a", {3: 4}), legacy(1, "s", "f", {6: 9})),
            *(legacy(0, "b", "load", {6: 1}), legacy(4, "f", "f", {6: 9})),
            *(legacy(1, "B", "b"), legacy(2, "E", None), legacy(0, "e", "load", {6: 1})),
            legacy(0, "C", "queue", args=annotations(length=3)),
        ),
    )
    assert sorted(table(run, "spans", "name", "track", "start", "duration")) == [
        ("a", "main", 0, 4000),
        ("b", "main", 6000, 2000),
        ("load", "cat", 1000, 7000),
    ]
    assert flows(run) == [("a", "b", "flow")]
    assert table(run, "counters", "name", "series", "value") == [("queue", "length", 3)]


def test_printed_slices_pair_across_cores(tmp_path):
    tree = {2: {1: {1: 50, 3: ["org.demo", "--token=secret"]}, 2: {1: 51, 2: "Render", 3: 50}}}
    late = printed(1, (4000, 51, "E|50"), (6000, 52, "F|50|load|7"), (6000, 51, "C|50|depth|3"))
    early = printed(0, (0, 51, "B|50|DrawFrames 123"), (1000, 51, "S|50|load|7"))
    run = load_one(tmp_path, trace(late, early, tree))
    assert sorted(table(run, "spans", "name", "track", "duration")) == [
        ("DrawFrames", "Render", 4000),
        ("load", "load", 5000),
    ]
    assert table(run, "counters", "track", "name", "value") == [("org.demo", "depth", 3)]


SWITCHES = [
    {1: 0, 4: {1: "idle", 2: 0, 5: "a", 6: 11}},
    {1: 30, 2: 11, 20: {1: "b", 2: 12}},
    {1: 35, 2: 0, 17: {1: "b", 2: 12}},
    {1: 40, 4: {1: "a", 2: 11, 5: "b", 6: 12}},
    {1: 90, 4: {1: "b", 2: 12, 5: "idle", 6: 0}},
]
COMPACT = {
    5: ["a", "b", "idle"],
    1: (0, 40, 50),
    3: (11, 12, 0),
    6: (0, 1, 2),
    7: (30,),
    8: (12,),
    11: (1,),
}


@pytest.mark.parametrize("bundle", [{2: SWITCHES}, {4: COMPACT}], ids=["events", "compact"])
def test_scheduling(tmp_path, bundle):
    run = load_one(tmp_path, trace({1: {1: 3} | bundle}))
    assert table(run, "switches", "track", "time", "core", "running") == [
        ("a", 0, 3, True),
        ("a", 40, 3, False),
        ("b", 40, 3, True),
        ("b", 90, 3, False),
    ]
    assert table(run, "wakeups", "track", "time", "waker") == [("b", 30, "a")]


def test_rocprof_kernels_and_copies_are_device_work(tmp_path):
    def record(start, end, uuid, category, name, number, **args):
        more = {22: category, 47: Fixed(number)} | annotations(
            corr_id=number, begin_ns=start, **args
        )
        return slice_of(start, end, uuid, name, more)

    sizes = {"agent": 2, "workgroup_size": 64, "grid_size": 640}
    run = load_one(
        tmp_path,
        trace(
            *MAIN,
            track(3, "THREAD 1 (52)", 1),
            track(4, "COMPUTE AGENT [2] QUEUE [0] (GPU)", 1),
            track(5, "COPY to AGENT [0] THREAD [0] (CPU)", 1),
            *record(0, 1000, 3, "hip_api", "hipGraphLaunch", 1),
            *record(2000, 3000, 4, "kernel_dispatch", "add", 1, **sizes),
            *record(3000, 5000, 4, "kernel_dispatch", "add", 1, **sizes),
            *record(
                6000,
                7000,
                5,
                "memory_copy",
                "MEMORY_COPY_DEVICE_TO_HOST",
                2,
                src_agent=2,
                dst_agent=0,
                copy_bytes=256,
            ),
        ),
    )
    report = analysed(run)
    assert rows(report, "kernels", "name", "calls", "time_s") == [("add", 2, pytest.approx(3e-6))]
    assert rows(report, "transfers", "kind", "bytes") == [("DtoH", 256)]
    assert rows(report, "devices", "busy_s") == [(pytest.approx(4e-6),)]
    assert flows(run) == [("hipGraphLaunch", "add", "launch")] * 2
    assert '"grid":[10,1,1]' in "".join(run["arguments"]["json"].to_pylist())


def test_gpu_stages_and_counters(tmp_path):
    names = {12: {23: {1: 1, 2: 50}, 24: [{1: 1, 2: "Graphics"}, {1: 2, 2: "Binning"}]}}
    stage = {8: 100, 53: {2: 4000, 5: 1, 13: 1, 14: 2}}
    counter = {8: 200, 52: {1: {1: {1: 9, 2: "Reads", 7: 8, 8: 22}}, 2: {1: 9, 2: 2}}}
    run = load_one(tmp_path, trace(names | stage, counter))
    assert table(run, "spans", "track", "name", "duration") == [("Graphics", "Binning", 4000)]
    assert table(run, "counters", "track", "value", "unit") == [("GPU 0", 2048, "bytes/s")]
    assert table(run, "tracks", "kind") == [("process",), ("device",), ("stream",)]


def android_trace():
    """At 100 Hz: five good frames, one of 28 ms, one dropped, a pause, and a last one."""
    timings = [*((n * 10, n * 10 + 4, n * 10 + 20) for n in range(5)), (50, 78, 90, 2, 64)]
    timings += [(80, 84, 100, 4, 1024), (500, 504, 520, 2, 128)]
    packets = [
        packet
        for token, timing in enumerate(timings, 1)
        for packet in android_frame(token, *(time * MS for time in timing[:3]), *timing[3:])
    ]
    lines = [(70, "B|50|DrawFrames 6"), (71, "B|50|dequeueBuffer"), (71, "B|50|dequeueBuffer")]
    lines += [(73, "E|50"), (73, "E|50"), (77, "E|50")]
    return trace(*packets, printed(0, *((time * MS, 51, text) for time, text in lines)))


@pytest.mark.slow
def test_androids_frames(tmp_path):
    run = load_one(tmp_path, android_trace())
    frames = run["presents"].to_pandas().query("not compositor")
    assert (frames["duration"] / MS).tolist() == [10, 10, 10, 10, 10, 30, 10, 10]
    assert set(frames["budget"]) == {10 * MS}
    assert frames["late"].tolist() == [False] * 5 + [True, False, False]
    assert frames["cause"].tolist()[5:] == [
        "App Deadline Missed",
        "Dropped Frame",
        "Buffer Stuffing",
    ]
    assert (
        frames["displayed"].isna().tolist()
        == frames["dropped"].tolist()
        == [False] * 6 + [True, False]
    )
    # From 50 to 77 ms without the wait of 2 ms, and then the GPU until 78 ms.
    assert (frames[["cpu_busy", "gpu_busy"]].iloc[5] / MS).tolist() == [25, 1]
    assert [time // MS for (time,) in table(run, "marks", "time")] == [
        20,
        30,
        40,
        50,
        60,
        90,
        100,
        520,
    ]
    assert rows(analysed(run), "frame_series", "series") == [
        ("Main (org.demo)",),
        ("SurfaceFlinger: display",),
    ]


def test_chromiums_frames(tmp_path):
    packets = [
        packet
        for n, state in enumerate((1, 3, 1, 0))
        for packet in slice_of(
            n * 10 * MS, (n * 10 + 8) * MS, 3, "PipelineReporter", {1075: {1: state, 2: 2, 11: 1}}
        )
    ]
    run = load_one(tmp_path, trace(*MAIN, track(3, "PipelineReporter", 1), *packets))
    assert table(run, "presents", "track", "time", "dropped", "cause") == [
        ("app", 0, False, None),
        ("app", 10 * MS, True, "main thread"),
        ("app", 20 * MS, False, None),
    ]


def test_a_cut_trace_gives_what_it_holds(tmp_path):
    cut = trace(*NESTED)[:-3]
    run = load_one(tmp_path, cut)
    assert "is cut off" in messages(run, repairs=True)
    assert table(run, "spans", "name", "unfinished") == [("outer", True), ("inner", False)]
    with pytest.raises(InputError, match="--strict"):
        load_one(tmp_path, cut, strict=True)


def test_packets_may_straddle_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.readers.source.CHUNK_BYTES", 3)
    assert values(analysed(load_one(tmp_path, trace(*NESTED)))) == {"outer": 7, "inner": 3}


@pytest.mark.parametrize(
    "content",
    [
        b'\n{"traceEvents": []}',
        b"\n\n\nmain;work 10\n",
        b"\nPerformance counter stats\n",
        encode({1: [{1: 1, 2: 2}] * 10, 6: [""]}),
    ],
    ids=["json", "folded", "text", "pprof"],
)
def test_other_files_that_start_with_the_same_byte_are_not_claimed(tmp_path, content):
    assert not is_perfetto(Source(write_file(tmp_path / "input", content), "input"))


@pytest.mark.slow
def test_damage_gives_a_run_or_an_input_error(tmp_path):
    whole, generator, read = (
        trace(*NESTED, {1: {4: COMPACT}}) + android_trace(),
        random.Random(5),
        0,
    )
    for _ in range(40):
        data = bytearray(whole)
        for _ in range(3):
            data[generator.randrange(len(data))] = generator.randrange(256)
        try:
            run = load_one(tmp_path, bytes(data), format="perfetto")
        except InputError:
            continue
        assert run.elapsed_s >= 0
        read += 1
    assert read > 20


HOUR, GLOBAL, LOCAL, MONOTONIC_RAW = 3600 * 10**9, 2, 3, 4


@pytest.mark.parametrize("clock", [GLOBAL, LOCAL, MONOTONIC_RAW])
def test_the_kernels_events_are_moved_from_their_own_clock(tmp_path, clock):
    # The bundle that relates the two clocks comes last.
    late = printed(1, (1000, 7, "B|7|kernel"), (3000, 7, "E|7"))
    late[1] |= {5: clock, 4: {5: ["app"], 1: [1500], 3: [7], 6: [0]}}
    related = {1: {1: 0, 5: clock, 6: 9000, 7: HOUR + 9000}}
    run = load_one(tmp_path, trace(*MAIN, *slice_of(HOUR, HOUR + 4000, 2, "sdk"), late, related))
    spans = sorted(table(run, "spans", "name", "start", "duration"))
    assert spans == [("kernel", 1000, 2000), ("sdk", 0, 4000)]
    assert run["switches"]["time"].to_pylist() == [1500]


def test_a_snapshot_relates_the_kernels_raw_clock(tmp_path):
    snapshot = {6: {1: [{1: 6, 2: HOUR + 500}, {1: 5, 2: 500}]}}
    kernel = printed(0, (1000, 7, "B|7|kernel"), (3000, 7, "E|7"))
    kernel[1][5] = MONOTONIC_RAW
    packets = (*MAIN, *slice_of(HOUR, HOUR + 4000, 2, "sdk"), kernel)
    assert load_one(tmp_path, trace(snapshot, *packets)).elapsed_s == 4e-6
    assert "No snapshot relates" in messages(load_one(tmp_path, trace(*packets)))


def test_equal_packets_follow_each_change_of_their_sequences_state(tmp_path):
    def call(start):
        return slice_of(start, start + 1, None, None, {10: 1, 4: {10: "file", 17: 1}})

    def intern(table, text):
        return {12: {table: {1: 1, 2: text}}}

    packets = (
        *(*MAIN, thread(3, 50, 52, "other"), {59: {11: {11: 2}}}, *call(0)),
        *(intern(2, "late"), intern(29, "a.png"), *call(2), intern(2, "renamed"), *call(4)),
        *(intern(29, "b.png"), *call(6), {59: {11: {11: 3}}}, *call(8)),
    )
    run = load_one(tmp_path, trace(*packets))
    files = [json.loads(text)["file"] for text in run["arguments"]["json"].to_pylist()]
    spans = sorted(table(run, "spans", "start", "track", "name", "args"))
    assert [(track, name, files[args]) for _, track, name, args in spans] == [
        ("main", "[unnamed]", None),
        ("main", "late", "a.png"),
        ("main", "renamed", "a.png"),
        ("main", "renamed", "b.png"),
        ("other", "renamed", "b.png"),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_packet_changes_nothing_in_the_packets_around_it(tmp_path, seed):
    generator = random.Random(seed)

    def packet():
        more = {
            12: generator.choice([None, 0, 3, (4, 5)]),
            47: generator.choice([None, None, Fixed(1), Fixed(2)]),
            **generator.choice([{}, annotations(size=generator.randrange(3))]),
        }
        kind, name = generator.choice([BEGIN, END, INSTANT, COUNTER]), generator.choice("ab")
        return event(generator.choice([None, 0, 1, 9]), kind, 2, name, more)

    clock = {6: {1: [{1: 6, 2: 1000}, {1: 64, 2: 1, 3: 1, 4: 1000}]}}
    cpu = {60: {1: 6, 5: 2, 8: {1: 1, 5: 1}}, 59: {58: 64, 11: {31: (6, 7)}}}
    packets = [*MAIN, clock, cpu, *(packet() for _ in range(200))]
    # Its batch is then read packet by packet, which is the plain way.
    damaged = [*packets[:100], {11: b"\x22\x7f"}, *packets[100:]]
    whole, repaired = (load_one(tmp_path, trace(*one)) for one in (packets, damaged))
    assert "Damaged packets were skipped" in messages(repaired, repairs=True)
    for name in ("spans", "marks", "flows", "counters", "arguments", "functions"):
        assert len(whole[name])
        assert whole[name] == repaired[name]
