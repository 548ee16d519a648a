"""What an input could not have recorded is null, and what it recorded as none is 0."""

import pandas as pd
import pyarrow as pa
import pytest
from builders import EXAMPLES, ROOT, US, analysed, gpu_span, load_one, span, trace_text
from comparing import changes, checks, compared
from frame_builders import capture
from gpu_builders import launched
from hpc_builders import Trace
from openmp_builders import Teams

import reportgen
from reportgen.model.columns import with_columns
from reportgen.model.schema import FactGroup

pytestmark = pytest.mark.slow

OTF2 = ROOT / "tests" / "data" / "otf2"
KERNELS = [gpu_span("gemm", start, 100) for start in (100, 300, 500)]
COPY = gpu_span("Memcpy HtoD (Pinned -> Device)", 600, 50, cat="gpu_memcpy")


def device(folder, events, **options):
    return analysed(load_one(folder, trace_text(events), **options)).tables["devices"].iloc[0]


def budget(run, text):
    return checks(reportgen.analyse([run], budgets=[text]))[text]


def queued_kernels():
    return [one for start in (100, 300, 500) for one in launched("gemm", start / 100, start, 100)]


def test_kernels_alone_tell_nothing_of_copies_or_of_the_host(tmp_path):
    run = load_one(tmp_path, trace_text(KERNELS))
    report = analysed(run)
    row = report.tables["devices"].iloc[0]
    assert row[["memory_s", "exposed_memory_s", "host_wait_s", "sync_wait_s"]].isna().all()
    assert report.tables["stream_idle"][["host_wait_s", "sync_wait_s"]].isna().all(axis=None)
    assert (row["communication_s"], row["unknown_wait_s"]) == pytest.approx((0, 200 * US))
    assert "records no copies" in report.summary["verdict"]
    for text in ("devices.memory_s<1ms", "devices[*].host_wait_s<1ms", "devices[0].sync_wait_s<1"):
        passed, message = budget(run, text)
        assert not passed
        assert message.startswith("not recorded")


def test_traced_calls_without_a_copy_or_a_late_launch_are_a_true_zero(tmp_path):
    row = device(tmp_path, queued_kernels())
    assert (row["memory_s"], row["host_wait_s"]) == (0, 0)
    assert budget(load_one(tmp_path, trace_text(queued_kernels())), "devices.memory_s<1ms")[0]


def test_a_call_to_copy_without_its_transfer_is_no_zero(tmp_path):
    events = [*queued_kernels(), span("cudaMemcpyAsync", 20, 5, cat="cuda_runtime")]
    assert pd.isna(device(tmp_path, events)["memory_s"])


def test_copies_alone_tell_nothing_of_kernels(tmp_path):
    report = analysed(load_one(tmp_path, trace_text([COPY | {"ts": n * 600} for n in range(30)])))
    assert report.summary["gpu_compute_s"] is None
    assert report.tables["devices"]["memory_s"].tolist() == pytest.approx([30 * 50 * US])
    assert "idle_device" not in report.tables["findings"]["id"].tolist()


def test_a_window_without_copies_has_none_and_a_choice_without_the_host_hides_it(tmp_path):
    assert device(tmp_path, [*KERNELS, COPY], window="0%:50%")["memory_s"] == 0
    assert pd.isna(device(tmp_path, queued_kernels(), include="device")["host_wait_s"])


def test_an_unrecorded_value_is_not_compared(tmp_path):
    before = load_one(tmp_path / "a", trace_text([COPY]))
    after = load_one(tmp_path / "b", trace_text([*KERNELS, COPY]))
    report = compared([before], [after])
    assert changes(report, "device", "busy_s")
    assert not changes(report, "device", "compute_s")


def test_eztrace_records_no_mpi_io():
    (run,) = reportgen.load(EXAMPLES / "mpi" / "imbalanced")
    report = analysed(run)
    assert report.summary["io_share"] is None
    assert report.summary["one_sided_share"] == 0
    for name in ("mpi_functions", "mpi_ranks", "mpi_callers", "mpi_communicators"):
        assert report.tables[name][["single_io_share", "collective_io_share"]].isna().all(axis=None)
    assert not budget(run, "io_share<5%")[0]
    assert not budget(run, "mpi_functions[*].single_io_share<5%")[0]


def exchange(groups=None, *, completes=True):
    trace = Trace(2)
    for rank in range(2):
        trace.call(rank, "main", 0, 10)
        trace.send(rank, 1 - rank, 1, 2, bytes=100)
        if completes:
            trace.receive(rank, 1 - rank, 2, 3, "MPI_Irecv", bytes=100)
        else:
            trace.call(rank, "MPI_Irecv", 2, 3)
    trace.collective("MPI_Allreduce", "allreduce", [(5, 6)] * 2, sent=8, received=8)
    if groups:
        trace.builder.fact(FactGroup.ENVIRONMENT, "SCOREP_MPI_ENABLE_GROUPS", groups)
    return analysed(trace.run())


@pytest.mark.parametrize(
    ("groups", "io", "one_sided"),
    [
        ("cg,coll,env,io,p2p,rma", 0, 0),
        ("coll','env','p2p','rma", None, 0),
        ("COLL,P2P", None, None),
        ("default,~rma", 0, None),
    ],
)
def test_score_p_records_only_the_groups_that_are_switched_on(groups, io, one_sided):
    summary = exchange(groups).summary
    assert (summary["io_share"], summary["put_share"]) == (io, one_sided)
    assert summary["parallel_efficiency"] == pytest.approx(0.7)


def test_without_a_main_class_of_calls_there_is_no_efficiency():
    assert exchange("env,p2p").summary["parallel_efficiency"] is None


def test_bytes_of_which_a_function_s_are_missing_are_no_total():
    assert exchange().tables["mpi_ranks"]["bytes_received"].tolist() == [108, 108]
    tables = exchange(completes=False).tables
    assert tables["mpi_ranks"]["bytes_sent"].tolist() == [108, 108]
    for name in ("mpi_ranks", "mpi_callers"):
        assert tables[name]["bytes_received"].isna().all()


def test_work_that_was_left_out_is_not_zero():
    (run,) = reportgen.load(OTF2 / "scorep-halo-mpiio", include=["mpi"])
    assert analysed(run).tables["threads"]["working"].isna().all()


def test_without_mpi_calls_time_outside_regions_is_not_called_serial_code():
    teams = Teams(2)
    for rank in range(2):
        teams.call(rank, "main", 0, 200)
        teams.loop(100, [100, 100], rank)
    assert "serial_fraction" not in analysed(teams.run()).tables["findings"]["id"].tolist()


def test_a_processor_without_times_limits_an_unknown_share_of_frames(tmp_path):
    run = load_one(tmp_path, capture([16] * 30, cpu=15))
    table = run["presents"]
    nulls = pa.nulls(len(table), table["gpu_busy"].type)
    run = run.with_tables(presents=with_columns(table, gpu_busy=nulls))
    series = analysed(run).tables["frame_series"].iloc[0]
    assert series["cpu_bound_share"] == 1
    assert pd.isna(series["gpu_bound_share"])
