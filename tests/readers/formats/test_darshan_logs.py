import random
import struct

import pytest
from builders import analysed, load_one, messages, report_of, rows
from darshan_writer import MIB, START_S, DarshanLog, every_module

from reportgen.errors import InputError
from reportgen.model.labels import is_unfinished

TOTALS = [
    ("MPI-IO", "read", 0, 0, 0),
    ("MPI-IO", "write", 4, 8 * MIB, 6),
    ("POSIX", "read", 10, 1000, 0.5),
    ("POSIX", "write", 8, 8 * MIB, 4),
    ("STDIO", "read", 0, 0, 0),
    ("STDIO", "write", 5, 100, 0.25),
]


def columns(run, table, *names):
    return [tuple(row.values()) for row in run[table].select(names).to_pylist()]


def test_totals_and_the_job(tmp_path):
    report = report_of(tmp_path, every_module().to_bytes())
    assert rows(report, "file_io_totals", "layer", "mode", "calls", "bytes", "time_s") == TOTALS
    assert (report.format, report.summary["ranks"], report.summary["elapsed_s"]) == (
        "darshan",
        2,
        10,
    )
    assert ("Command", "./app --fast") in rows(report, "facts", "key", "value")
    assert report.analysis.run.origin_ns == START_S * 10**9


@pytest.mark.parametrize(
    "options",
    [
        {"version": "3.00"},
        {"version": "3.10"},
        {"version": "3.10", "versions": {"POSIX": 2}, "order": ">"},
        {"version": "3.21", "compression": 1},
        {"order": ">", "compression": 2},
    ],
)
def test_every_layout_gives_the_same_run(tmp_path, options):
    newest, other = (load_one(tmp_path, every_module().to_bytes(**one)) for one in ({}, options))
    for table in ("file_records", "request_sizes", "file_operations", "file_traffic"):
        assert len(newest[table])
        assert other[table].equals(newest[table]), table
    assert other.elapsed_s == 10
    assert not messages(other, repairs=True)


def test_traced_operations_are_spans_beside_the_threads(tmp_path):
    log = DarshanLog(ranks=3, elapsed_s=10).access("a", "read", 1, 7, 1, rank=1)
    log.trace("a", 1, writes=[(5, 2, 2.5)], reads=[(7, 0.5, 1.5)])
    run = load_one(tmp_path, log.to_bytes())
    assert columns(run, "file_operations", "mode", "bytes", "time", "duration", "span") == [
        ("write", 5, 2 * 10**9, 5 * 10**8, 1),
        ("read", 7, 5 * 10**8, 10**9, 0),
    ]
    assert run["arguments"]["json"][run["spans"]["args"][0].as_py()].as_py() == (
        '{"file": "a", "bytes": 7}'
    )
    assert ("host", "node-a") in columns(run, "tracks", "kind", "name")
    assert run.ranks == [0, 1, 2]
    assert "functions" not in analysed(run).tables


def test_the_heatmap_has_a_row_for_each_interval_with_bytes(tmp_path):
    log = DarshanLog(ranks=1, elapsed_s=5).heatmap(0, 2, [0, 8, 0], [3, 0, 4], "MPI-IO")
    run = load_one(tmp_path, log.to_bytes())
    assert columns(run, "file_traffic", "layer", "mode", "start", "duration", "bytes") == [
        ("MPI-IO", "write", 2 * 10**9, 2 * 10**9, 8),
        ("MPI-IO", "read", 0, 2 * 10**9, 3),
        ("MPI-IO", "read", 4 * 10**9, 10**9, 4),
    ]


def test_counters_that_were_not_recorded_or_cannot_be_are_null(tmp_path):
    log = DarshanLog().access("a", "write", 2, 10, -3.0)
    log.counters("POSIX", "a", 0)[0][14] = -1
    run = load_one(tmp_path, log.to_bytes())
    assert columns(run, "file_records", "read_bytes", "write_bytes", "write_s") == [
        (None, 20, None)
    ]
    assert columns(run, "diagnostics", "count", "repair") == [(1, True)]


@pytest.mark.parametrize(
    ("options", "is_incomplete"),
    [
        ({"partial": ["POSIX"]}, True),
        ({"partial": ["DXT MPI-IO"]}, False),
        ({"versions": {"STDIO": 9}}, True),
        ({"versions": {"heatmap": 9}}, False),
    ],
)
def test_only_lost_counters_make_the_run_incomplete(tmp_path, options, is_incomplete):
    run = load_one(tmp_path, every_module().to_bytes(**options))
    assert is_unfinished(run) == is_incomplete
    assert "warning" in run["diagnostics"]["level"].to_pylist()


def test_a_cut_log_keeps_its_whole_streams(tmp_path):
    log = DarshanLog().access("a", "read", 1, 10, 1).access("b", "read", 1, 20, 1, rank=1)
    run = load_one(tmp_path, log.to_bytes()[:-3])
    assert columns(run, "file_records", "file", "read_bytes") == [("a", 10)]
    assert is_unfinished(run)
    with pytest.raises(InputError, match="--strict"):
        load_one(tmp_path, log.to_bytes()[:-3], strict=True)


@pytest.mark.slow
def test_damage_never_changes_the_sums_silently(tmp_path):
    sound, chance = every_module().to_bytes(version="3.21"), random.Random(5)
    expected = load_one(tmp_path, sound)["file_records"]
    for round_number in range(150):
        damaged = bytearray(sound)
        if round_number % 3:
            place = chance.randrange(360 if round_number % 3 == 1 else len(sound))
            damaged[place] ^= 1 << chance.randrange(8)
        else:
            del damaged[chance.randrange(1, len(sound)) :]
        try:
            run = load_one(tmp_path, bytes(damaged))
        except InputError:
            continue
        assert run["file_records"].equals(expected) or messages(run, repairs=True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"2.06\0\0\0\0" + struct.pack("<q", 6567223) + bytes(400), "version '2.06'"),
        (every_module().to_bytes()[:100], "header of the Darshan log is cut off"),
        (every_module().to_bytes()[:1340], "job record"),
        (DarshanLog(ranks=10**9).to_bytes(), "limit `count`"),
        (DarshanLog().to_bytes(), "holds no darshan events"),
    ],
    ids=["old", "cut header", "cut job", "ranks", "no records"],
)
def test_what_cannot_be_read_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        load_one(tmp_path, content)


def test_unpacking_is_limited(tmp_path):
    with pytest.raises(InputError, match="limit `unpacked`"):
        load_one(tmp_path, every_module().to_bytes(), limits={"unpacked": 1200})
