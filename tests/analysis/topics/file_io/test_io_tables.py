import pytest
from builders import analysed, load_one, messages, report_of, rows
from bundling import write_bundle
from comparing import changes, checks, compared
from darshan_writer import MIB, START_S, DarshanLog, every_module

import reportgen
from reportgen.analysis.topics.file_io import KEYS
from reportgen.analysis.topics.file_io.over_time import traffic_over_time

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return report_of(tmp_path_factory.mktemp("darshan"), every_module().to_bytes())


def test_the_summary_counts_no_layer_twice(report):
    # 6 s of MPI-IO, in which lie 4 s of POSIX, and rank 1's own second, for two ranks in 10 s.
    moved = 8 * MIB + 1100
    assert [report.summary[key] for key in KEYS] == [3.5, 4, 0.35, 1000, moved - 1000, moved / 4]
    assert rows(report, "time_parts", "part", "time_s") == [("I/O", 3.5), ("not recorded", 6.5)]


def test_layers_and_sizes(report):
    assert rows(
        report, "file_io_layers", "layer", "files", "mean_s", "max_s", "metadata_calls"
    ) == [
        ("MPI-IO", 1, 3, 3, None),
        ("POSIX", 2, 2.375, 2.75, 5),
        ("STDIO", 1, 0.125, 0.25, None),
    ]
    sizes = rows(report, "file_io_sizes", "layer", "mode", "max_bytes", "calls")
    assert [row for row in sizes if row[-1]] == [
        ("MPI-IO", "write", 4 * MIB, 4),
        ("POSIX", "read", 100, 10),
        ("POSIX", "write", MIB, 8),
    ]


def test_a_shared_file_is_split_among_the_ranks_only_by_a_whole_trace(report, tmp_path):
    columns = ("process", "written_bytes", "time_s")
    assert rows(report, "file_io_ranks", *columns) == [
        ("rank 1", 4 * MIB + 100, 4),
        ("rank 0", 4 * MIB, 3),
    ]
    log = every_module()
    del log.timed["DXT MPI-IO"][0]
    assert rows(report_of(tmp_path, log.to_bytes()), "file_io_ranks", *columns) == [
        ("all ranks", 8 * MIB, 6),
        ("rank 1", 100, 1),
    ]


def test_bytes_over_time(report):
    traffic = traffic_over_time(report.analysis)
    assert traffic.edges_s.tolist() == [0, 2.5, 5, 7.5, 10]
    assert traffic.amounts["POSIX"]["read"].round().tolist() == [[0, 0, 0, 0], [0, 1000, 0, 0]]
    assert (traffic.amounts["MPI-IO"]["write"] / MIB).round(6).tolist() == [[2, 0, 2, 0]] * 2


def test_threads_that_overlap_in_sums_give_no_share_of_the_run(tmp_path):
    log = DarshanLog(ranks=1, elapsed_s=10)
    for file in "ab":
        log.access(file, "read", 5000, 10, 8)
    report = report_of(tmp_path, log.to_bytes())
    assert (report.summary["file_io_share"], report.findings) == (None, [])
    assert "Threads overlap" in report.summary["verdict"]


def test_traced_threads_and_layers_overlap_once(tmp_path):
    text = """kind,name,thread,start,end,file,bytes
write,MPI_File_write,1,0,4,out,100
write,pwrite,1,1,3,out,100
read,fread,2,3,6,in,7
,main,3,0,10,,
"""
    report = report_of(tmp_path, text)
    assert rows(report, "file_io_totals", "layer", "mode", "bytes") == [
        ("MPI-IO", "write", 100),
        ("POSIX", "write", 100),
        ("STDIO", "read", 7),
    ]
    assert (report.summary["file_io_s"], report.summary["file_written_bytes"]) == (6, 100)


def test_a_window_has_the_traced_calls_and_a_part_of_the_intervals(tmp_path):
    report = report_of(tmp_path, every_module().to_bytes(), window="0s:3.75s")
    assert rows(report, "file_io_totals", "layer", "mode", "calls", "bytes") == [
        ("MPI-IO", "write", 2, 4 * MIB),
        ("POSIX", "read", None, 500),
        ("POSIX", "write", None, 4 * MIB),
    ]
    assert report.summary["file_io_s"] == 1.5


def test_sums_alone_cannot_be_cut_by_a_window(tmp_path):
    content = DarshanLog().access("a", "read", 1, 10, 1).to_bytes(version="3.21")
    run = load_one(tmp_path, content, window="0s:1s")
    assert (run.elapsed_s, len(run["file_records"])) == (100, 1)
    assert "--window could not be applied" in messages(run)


def test_merged_jobs_cover_the_time_of_both(tmp_path):
    paths = [
        DarshanLog(1, 10, START_S + delay).access("a", mode, 1, 10, 4).write(tmp_path, mode)
        for mode, delay in (("write", 0), ("read", 10))
    ]
    report = analysed(*reportgen.load(*paths, merge=True))
    assert [report.summary[key] for key in ("elapsed_s", *KEYS[:5])] == [20, 4, 4, 0.2, 10, 10]
    assert len(reportgen.load(*paths)) == 2


def test_a_redacted_bundle_keeps_the_numbers_and_no_path(report, tmp_path):
    run = load_one(tmp_path, every_module().to_bytes(), redact=True)
    (stored,) = reportgen.load(write_bundle(tmp_path / "job.zip", reportgen.analyse([run])))
    again = analysed(stored)
    assert [again.summary[key] for key in KEYS] == [report.summary[key] for key in KEYS]
    for table in ("file_io_totals", "file_io_ranks"):
        assert again.tables[table].equals(report.tables[table])
    texts = str([table.to_pydict() for table in stored.tables.values()])
    assert [
        word for word in ("/ada", "scratch", "out.h5", "node-a", "--fast") if word in texts
    ] == []


def test_budgets_do_not_add_layers(report):
    budgets = {
        "file_io_share<=30%": False,
        "file_io[*out.h5].bytes<=8MiB": True,
        "file_io[*out.h5].bytes<8MiB": False,
        "file_io_totals[write].bytes<9MiB": True,
        "file_io_totals[POSIX,write].calls<=8": True,
    }
    found = checks(reportgen.analyse([report.analysis.run], budgets=list(budgets)))
    assert [passed for passed, _ in found.values()] == list(budgets.values())


@pytest.mark.parametrize(
    ("version", "after_s", "outcome"),
    [("3.41", 3, "failed"), ("3.21", 3, "inconclusive"), ("3.21", 5, "failed")],
)
def test_whole_seconds_cannot_show_a_small_slowdown(tmp_path, version, after_s, outcome):
    logs = (DarshanLog(1, s).access("a", "write", 4, MIB, s - 1) for s in (2, after_s))
    report = compared(*(load_one(tmp_path, log.to_bytes(version=version)) for log in logs))
    assert report.outcome == outcome
    assert changes(report, "file_io_totals", "time_s")["POSIX write"]["difference"] == after_s - 2


@pytest.mark.parametrize(("length_s", "is_rough"), [(2, True), (200, False)])
def test_whole_seconds_give_a_short_run_only_a_least_share(tmp_path, length_s, is_rough):
    log = DarshanLog(1, length_s).access("a", "write", 4, MIB, 0.01)
    report = report_of(tmp_path, log.to_bytes(version="3.21"))
    verdict = report.summary["verdict"]
    assert ("takes at least" in verdict, "covers at most" in verdict) == (is_rough, is_rough)
    assert ("gain little" in verdict, "time_parts" in report.tables) == (not is_rough, not is_rough)
