"""Synthetic logs of four ranks that run for 100 s."""

from dataclasses import replace

import pytest
from builders import report_of
from darshan_writer import KIB, MIB, DarshanLog

from reportgen.analysis.findings.deduplication import without_symptoms

pytestmark = pytest.mark.slow


def on_each_rank(log, *request, **kinds):
    for rank in range(log.ranks):
        log.access(f"part-{rank}", *request, rank=rank, **kinds)
    return log


def small(log):
    return on_each_rank(log, "write", 100_000, KIB, 50)


def random_reads(log):
    return on_each_rank(log, "read", 4000, 256 * KIB, 50, backward=2000)


def misaligned(log):
    return log.access("out", "write", 4000, MIB, 200, rank=-1, misaligned=4000)


def metadata(log):
    return log.metadata("config", 200, opens=40_000, rank=-1)


def one_rank(log):
    return log.access("out", "write", 100, 64 * MIB, 60, rank=2)


def one_rank_of_a_shared_file(log):
    log.access("out", "write", 100, 64 * MIB, 60, rank=-1)
    return log.slowest("out", 2, 6400 * MIB, 60)


def independent(log, collective=0):
    log.access("out", "write", 40_000, KIB, 200, rank=-1, layer="MPI-IO", collective=collective)
    return log.access("out", "write", *((40, MIB) if collective else (40_000, KIB)), 180, rank=-1)


def slow_rank(log):
    for rank, time_s in enumerate((5, 5, 5, 65)):
        log.access(f"part-{rank}", "write", 100, 8 * MIB, time_s, rank=rank)
    return log


def findings(folder, log, **options):
    return {found.id: found for found in report_of(folder, log.to_bytes(**options)).findings}


FLAWS = [
    (small, "small_io_requests", "part-0", None),
    (random_reads, "random_io", "part-0", None),
    (misaligned, "misaligned_io", "out", None),
    (metadata, "io_metadata_time", "config", None),
    (one_rank, "one_rank_io", "out", 45),
    (one_rank_of_a_shared_file, "one_rank_io", "out", 45),
    (independent, "independent_mpi_io", "out", None),
    (slow_rank, "slow_io_rank", "part-3", None),
]


@pytest.mark.parametrize(("plant", "rule", "place", "gain_s"), FLAWS)
def test_a_flaw_gets_its_own_finding_alone(tmp_path, plant, rule, place, gain_s):
    (found,) = findings(tmp_path, plant(DarshanLog())).values()
    assert (found.id, found.place, found.gain_s) == (rule, place, gain_s)
    assert found.severity != "low"


def test_flaws_that_take_little_of_the_run_get_no_advice(tmp_path):
    log = DarshanLog(elapsed_s=10_000)
    for plant, *_ in FLAWS:
        plant(log)
    report = report_of(tmp_path, log.to_bytes())
    assert report.findings == []
    assert "so faster I/O would gain little" in report.summary["verdict"].split(". ")[0]


@pytest.mark.parametrize(
    "log",
    [
        independent(DarshanLog(), collective=40_000),
        on_each_rank(on_each_rank(DarshanLog(), "write", 50, 512 * MIB, 50), "write", 5000, 8, 0.1),
        on_each_rank(DarshanLog(), "read", 800_000, 64 * KIB, 50),
        on_each_rank(DarshanLog(), "read", 2000, 16 * MIB, 50, backward=1000),
        DarshanLog().access("out", "write", 400, 512 * MIB, 200, rank=-1, misaligned=400),
        DarshanLog().metadata("out", 200, opens=400, rank=-1, layer="MPI-IO"),
    ],
    ids=["collective", "headers", "fast", "large random", "huge misaligned", "late for the open"],
)
def test_what_only_looks_like_a_flaw_gets_no_finding(tmp_path, log):
    assert findings(tmp_path, log) == {}


def test_the_first_request_after_an_open_is_no_jump(tmp_path):
    log = DarshanLog().access("a", "read", 4000, 256 * KIB, 200, rank=-1, backward=2000)
    assert findings(tmp_path, log.metadata("a", 0.1, opens=2000, rank=-1)) == {}


def test_the_gain_of_larger_requests_comes_from_the_jobs_own(tmp_path):
    # Small writes move 100 MiB in 50 s on each rank, and large ones ten times as fast.
    log = on_each_rank(DarshanLog(), "write", 102_400, KIB, 50)
    log.access("big", "write", 100, 4 * MIB, 20, rank=-1)
    assert findings(tmp_path, log)["small_io_requests"].gain_s == pytest.approx(45)


def test_large_requests_that_are_as_slow_clear_the_small_ones(tmp_path):
    log = on_each_rank(DarshanLog(), "write", 102_400, KIB, 50)
    assert findings(tmp_path, log.access("big", "write", 80, 4 * MIB, 160, rank=-1)) == {}


def test_independent_calls_with_large_requests_are_only_noted(tmp_path):
    log = DarshanLog().access("out", "write", 400, 64 * MIB, 200, rank=-1, layer="MPI-IO")
    assert findings(tmp_path, log)["independent_mpi_io"].severity == "low"


def test_dropped_records_could_be_those_of_the_other_ranks(tmp_path):
    assert findings(tmp_path, one_rank(DarshanLog()), partial=["POSIX"]) == {}


@pytest.mark.parametrize(
    ("calls", "advice"),
    [({"opens": 4000}, "Keep the files open"), ({"stats": 4000}, "status once"), ({}, "few and")],
)
def test_the_advice_on_metadata_follows_the_calls(tmp_path, calls, advice):
    found = findings(tmp_path, DarshanLog().metadata("a", 50, **calls))["io_metadata_time"]
    assert advice in "".join(found.next_step)


def test_small_requests_are_found_in_a_trace_unless_the_code_is_named(tmp_path):
    lines = [f"write,store,{n},{n + 0.5},log,10" for n in range(1000)]
    report = report_of(tmp_path, "\n".join(["kind,name,start,end,file,bytes", *lines]))
    (found,) = [one for one in report.findings if one.id == "small_io_requests"]
    assert found.place == "log"
    in_code = replace(found, id="small_io")
    assert without_symptoms([found, in_code]) == [in_code]
