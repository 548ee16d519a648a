"""Opening exports: odd places, compression, journals, damage, and reports that need `nsys`."""

import gzip
import json
import random
import sqlite3
import sys
from contextlib import closing, suppress

import pytest
import zstandard
from builders import messages, write_file
from nsys_builders import MAIN, Export, picked, spans_of

import reportgen
from reportgen import InputError
from reportgen.readers.source import Source
from reportgen.readers.sqlite import open_database

REPORT = b"NVIDIA Tegra Profiler Report 1.\n"


@pytest.fixture
def export(tmp_path):
    return Export().kernel("axpy", 0, 10).write(tmp_path / "made" / "run.sqlite")


def names(path, **options):
    (run,) = reportgen.load(path, **options)
    return [span["name"] for span in spans_of(run)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstandard.compress])
def test_packed_and_oddly_named(tmp_path, export, pack):
    assert names(write_file(tmp_path / "a?mode=rwc#b %41 é", pack(export.read_bytes()))) == ["axpy"]


def test_a_write_ahead_log_is_read_and_nothing_is_touched(export):
    with closing(sqlite3.connect(export, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("UPDATE StringIds SET value = 'newer' WHERE value = 'axpy'")
        before = {path: path.read_bytes() for path in export.parent.iterdir()}
        assert names(export.parent) == ["newer"]
        assert {path: path.read_bytes() for path in export.parent.iterdir()} == before
    export.parent.chmod(0o555)
    assert names(export) == ["newer"]
    assert list(export.parent.iterdir()) == [export]
    export.parent.chmod(0o755)


@pytest.mark.parametrize(
    "body",
    [
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i AS start FROM n",
        "SELECT count(*) AS start FROM " + ", ".join(["StringIds"] * 40),
        "SELECT 1 AS start FROM " + ", ".join(["StringIds"] * 40),
        "SELECT zeroblob(1000000000) AS start",
    ],
    ids=["recursive", "slow", "long", "large"],
)
def test_a_view_cannot_run_away(export, body):
    with closing(sqlite3.connect(export)) as writer:
        writer.execute(f"CREATE VIEW OSRT_API AS {body}")
    assert names(export) == ["axpy"]
    with pytest.raises(InputError, match="x: OSRT_API"), open_database(Source(export, "x")) as db:
        db.integers("OSRT_API", ["start"])


def test_a_file_that_is_cut_off_gives_its_first_part(tmp_path):
    export = Export().kernel("axpy", 0, 10)
    for start in range(3000):
        export.work("MEMSET", start, start + 1)
    data = export.write(tmp_path / "whole").read_bytes()
    cut = write_file(tmp_path / "cut", data[: len(data) * 3 // 4])
    (run,) = reportgen.load(cut)
    assert 1000 < len(run["spans"]) < 3000
    assert "damaged" in messages(run, repairs=True)
    with pytest.raises(InputError, match="--strict"):
        reportgen.load(cut, strict=True)


def test_impossible_times_are_counted(tmp_path):
    export = Export().kernel("a", 0, 10).kernel("b", 5, 2).kernel("c", None, 2)
    run = export.kernel("d", 1, 2**62).load(tmp_path)
    assert (len(run["spans"]), picked(run["diagnostics"], "count", "repair")) == (1, [(3, True)])


def test_other_databases_and_empty_exports(tmp_path):
    with pytest.raises(InputError, match="holds no nsys-sqlite events"):
        Export().load(tmp_path)
    other = Export().write(tmp_path / "other", lambda _: "customers")
    with pytest.raises(InputError, match="not a recognised profile format"):
        reportgen.load(other)
    with pytest.raises(InputError, match="no table StringIds"):
        reportgen.load(other, format="nsys-sqlite")


def every_table():
    export = Export().nvtx("ncclSend", 0, 90, domainId=1, jsonText="{}").nvtx("m", 5, kind=34)
    export.call("cudaLaunchKernel", 5, 9, 1, callchainId=1).kernel("ncclKernel", 10, 20, 1, gridX=1)
    export.chain("CUDA_CALLCHAINS", 1, "f", "g").chain("SAMPLING_CALLCHAINS", 1, "f", "g")
    export.named("OSRT_API", "poll", 1, 2, MAIN + 1).work("MEMCPY", 20, 30, bytes=1, copyKind=1)
    export.add("COMPOSITE_EVENTS", id=1, start=3, cpu=1, globalTid=MAIN)
    export.add("SCHED_EVENTS", start=3, cpu=1, globalTid=MAIN, isSchedIn=1)
    export.add("MPI_RANKS", globalTid=MAIN, rank=0).add("ANALYSIS_DETAILS", duration=90)
    place = {"rank": 0, "timestamp": 0, "localRank": 0, "size": 2}
    export.add("MPI_COMMUNICATORS", commHandle=1, parentHandle=0, **place)
    export.add("MPI_COMMUNICATORS", commHandle=2, groupRoot=0, groupRootUid=0, **place)
    export.mpi("P2P", "MPI_Isend", 30, 40, commHandle=2, remoteRank=0, size=1, requestHandle=1)
    export.mpi("START_WAIT", "MPI_Wait", 40, 50, requestHandle=1)
    export.mpi("COLLECTIVES", "MPI_Bcast", 50, 60, commHandle=1, rootRank=0, size=1)
    for kind in ("PARALLEL", "TASK", "SYNC_REGION"):
        export.named(f"OPENMP_EVENT_KIND_{kind}", "", 60, 80, parallelId=1, taskId=1, kind=2)
    memory = {"start": 6, "globalPid": MAIN, "bytes": 8, "deviceId": 0, "address": 1, "name": "v"}
    export.add("CUDA_GPU_MEMORY_USAGE_EVENTS", correlationId=1, **memory)
    export.add("GPU_METRICS", timestamp=1, typeId=0, metricId=0, value=1)
    export.add("TARGET_INFO_GPU", id=0, cuDevice=0, name="G", totalMemory=8, smCount=1)
    export.add("DIAGNOSTIC_EVENT", timestamp=1, severity=1, text="t", globalPid=MAIN)
    return export.variables(A="b").stream("stdout.log", "x")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_odd_values_in_any_column_give_a_run_or_an_input_error(tmp_path, seed):
    chance, export = random.Random(seed), every_table()
    odd = [None, -1, 0, 2**31, 2**63 - 1, -(2**63), 1e300, "x", b"\xff\0"]
    cells = [(row, key) for rows in export.tables.values() for row in rows for key in row]
    for row, key in chance.sample(cells, 12):
        row[key] = chance.choice(odd)
    with suppress(InputError):
        run = export.load(tmp_path)
        assert all(
            run.extent[0] <= start <= run.extent[1] for (start,) in picked(run["spans"], "start")
        )


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts an `nsys` on PATH that records its arguments and then runs a line of Python."""

    def install(line):
        script = (
            f"#!{sys.executable} -S\nimport json, shutil, sys\nwords = sys.argv[1:]\n"
            f"json.dump(words, open({str(tmp_path / 'words')!r}, 'w'))\n{line}\n"
        )
        write_file(tmp_path / "bin" / "nsys", script).chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return install


def test_a_report_is_exported_elsewhere_even_by_an_old_nsys(tmp_path, export, stand_in):
    stand_in(f"assert '--include-json' not in words; shutil.copy({str(export)!r}, words[-2])")
    report = write_file(tmp_path / "in" / "--help $(x) %p.nsys-rep", REPORT)
    assert names(report) == ["axpy"]
    assert json.loads((tmp_path / "words").read_text())[:4] == [
        "export",
        "--type",
        "sqlite",
        "--output",
    ]
    assert list(report.parent.iterdir()) == [report]


def test_a_failed_export_says_why(tmp_path, stand_in):
    report = write_file(tmp_path / "run.nsys-rep", REPORT)
    with pytest.raises(InputError, match=r"Export with `nsys export --type sqlite run\.nsys-rep`"):
        reportgen.load(report)
    stand_in("sys.exit('made by a newer version')")
    with pytest.raises(InputError, match=r"run\.nsys-rep: .* exit code 1: made by a newer version"):
        reportgen.load(report)


def test_a_report_beside_its_export_is_not_read_again(tmp_path, export, stand_in):
    stand_in("")
    write_file(export.with_suffix(".nsys-rep"), REPORT)
    assert names(export.parent) == ["axpy"]
    assert not (tmp_path / "words").exists()
