"""A small, sound input of every format. A name starts with the format's, and gives a folder."""

import gzip
import json
import marshal
import pickle
import shutil
import subprocess
import sys
import zlib
from functools import partial

import firefox_writer as firefox
import pandas as pd
import roofline_builders as roofline
import test_caliper_profiles as caliper
import test_cubex_reports as cubex
import test_heaptrack_and_massif as heaps
import test_hpctoolkit_databases as hpctoolkit
import test_jfr as jfr
import test_memray_and_torch_snapshots as snapshots
import test_mpip_reports as mpip
import test_nsys_events as nsys
import test_nsys_parallel as nsys_parallel
import test_other_profilers as other
import test_perf_switches as switches
import test_perfetto_reader as perfetto
import test_presentmon_reader as presentmon
import test_rocprof as rocprof
import test_span_table as span_table
import test_talp_summaries as talp
import test_tau_profiles as tau
from builders import DATA, event, gpu_span, perf_thread, process_name, span, trace_text, write_file
from bundling import write_bundle
from counter_builders import KUNPENG, stat_intervals, stat_text
from darshan_writer import every_module
from harness_outputs import OUTPUTS
from jfr_writer import everything
from memory_builders import massif, three_phases
from nsys_builders import MAIN, Export
from perfetto_writer import trace
from platform_builders import graphics_trace
from profile_writers import cali, cube_members, spot, tar, tau_profile

import reportgen

TRACE = trace_text(
    [
        process_name(100, "app"),
        span("op", 10, 50.5, cat="cpu_op", tdur=3),
        span("cudaLaunchKernel", 12, 5, cat="cuda_runtime", args={"correlation": 1}),
        gpu_span("gemm", 20, 9, correlation=1, grid=[4, 1, 1], block=[64, 1, 1]),
        gpu_span("Memcpy HtoD", 30, 2, "gpu_memcpy", bytes=8),
        *(event(phase, "pair", ts, id=2) for ts, phase in enumerate("BbsfeE", 30)),
        event("C", "load", 5, args={"n": 1}),
        event("i", "[memory]", 15, args={"Bytes": 8, "Addr": 1, "Total Allocated": 8}),
    ],
    distributedInfo={"rank": 0, "world_size": 2},
    deviceProperties=[{"id": 0, "name": "GPU", "totalGlobalMem": 1024}],
)
PERF = (
    "# nrcpus online : 2\n"
    + perf_thread({"main;f": 3, "main;[unknown]": 2})
    + "app 7 [001] 1.500000: 3 cycles: 401000 f+0x1 (/app)\n  a.c:3\n"
)
FOLDED = "thread (1): Main;main (a.py:1);größe (a.py:2) 30\nmain;g_[k] 2.5\nmain 1\n"
_MAIN, _WORK = ("app.py", 1, "main"), ("~", 0, "<built-in method len>")
PSTATS = marshal.dumps(
    {_MAIN: (1, 1, 0.5, 1.5, {}), _WORK: (2, 2, 1.0, 1.0, {_MAIN: (2, 2, 1.0, 1.0)})}
)
_CUBE = (
    ["main", "main;MPI_Send", "main;TASKS||artificial", "main;TASKS||artificial;t", "main;t"],
    [cubex.time([[9, 8], [1, 2], [3, 3], [3, 3], [3, 3]]), cubex.counted("visits", [[1, 1]] * 5)],
    (1, 1),
)
_SPOT = [("main", spot(1, 3, 8, 4)), ("main;loop:f;mpi.function:MPI_Wait", spot(1, 2, 3, 2))]
_PROCESSES = {"Global": [talp.WHOLE | {"rank": rank, "hostname": "a"} for rank in (0, 1)]}
_STACKS = [["main", "größe"], ["main", "b", "c"], ["main"]]
_EVENTS = [{"type": kind, "at": at, "frame": frame} for kind, at, frame in other.EVENTS]
_PACKETS = trace(*perfetto.NESTED, {1: {4: perfetto.COMPACT}})
_TIMINGS = "revision;size;rank;region;time\n" + "".join(
    f"a;{size};{rank};{region};{time / size + rank}\n"
    for size in (1, 2, 4)
    for rank in range(min(size, 2))
    for region, time in (("solve", 8), ("total", 12))
)

# The formats that are one file of text.
TEXTS = {
    **OUTPUTS,
    "chrome-trace": TRACE,
    "perf-script": PERF,
    "folded": FOLDED,
    "caliper": cali(_SPOT, jobsize=4, launchdate=10**9),
    "caliper json": caliper.json_split([[10, 0, 0], [4, 0, 1], [12, 1, 0]]),
    "mpip": mpip.mpip(mpip.RANKS, mpip.SITES, mpip.TIMES, mpip.SENT),
    "mpip concise": mpip.concise(10, 40),
    "talp": talp.talp(Application={"Global": talp.WHOLE}, Process=_PROCESSES),
    "likwid": roofline.likwid(2, a=(1, 9, 90), b=(2, 400, 10)),
    "likwid csv": roofline.likwid_region("", 1, {roofline.MFLOPS: [5, 6]}, csv=True),
    "ncu-csv": roofline.ncu(("k", roofline.counts()), ("gemm", roofline.ROOFLINE_SET)),
    "ncu-csv raw": roofline.ncu_raw(("k", roofline.ROOFLINE_SET)),
    "rocprof json": rocprof.document(indent=1),
    "presentmon": presentmon.CURRENT.lstrip("\ufeff"),
    "presentmon v1": presentmon.V1,
    "heaptrack": three_phases() + "\n# strings: 6\n# ips: 4\n",
    "massif": massif([(0, 9, ""), (5, 1000, heaps.TREE), (9, 2, "")]),
    "torch-memory json": json.dumps(snapshots.snapshot(), indent=1),
    "callgrind": other.CALLGRIND,
    "firefox": json.dumps(firefox.processed(firefox.PROGRAM, 66)),
    "firefox gecko": json.dumps(firefox.browser()),
    "jfr json": jfr.PRINTED,
    "speedscope": other.as_speedscope(_STACKS),
    "speedscope events": other.speedscope(
        ["main", "f"], type="evented", unit="microseconds", endValue=100, events=_EVENTS
    ),
    "cpuprofile": other.as_cpuprofile(_STACKS, ticks=[(4, 6)]),
    "perf-stat": stat_text(KUNPENG),
    "perf-stat intervals": stat_intervals(*[{"cycles": 4000, "instructions": 2000}] * 3),
    "perf-stat csv": "".join(
        f"{stamp}.000000000,CPU0,{count},,{name},1000,50.00,0.50,insn per cycle\n"
        for stamp in (1, 2)
        for name, count in (("cycles", 4000), ("instructions", 2000), ("r11", "<not counted>"))
    ),
    "perf-stat json": "".join(
        f'{{"interval" : {stamp}.000000000, "counter-value" : "4000.000000", "unit" : "", '
        f'"event" : "{name}", "event-runtime" : 1000, "pcnt-running" : 50.00, '
        '"metric-value" : 1.000000, "metric-unit" : "insn per cycle"}\n'
        for stamp in (1, 2)
        for name in ("cycles", "instructions")
    ),
    "perf-stat metrics": (
        " Performance counter stats for 'system wide':\n\n"
        "              retiring      bad speculation       frontend bound        backend bound\n"
        "S0-D0-C0  2      20.0%                10.0%                30.0%                40.0%\n\n"
        "       1.000000000 seconds time elapsed\n"
    ),
    "perf-script switches": switches.SWITCHED,
    "chrome-trace of graphics": graphics_trace(),
    "rocprof v1": rocprof.csv(
        f"{rocprof.OLDER} BeginNs EndNs", (0, "_Z4fillPf.kd", 8, 0, 5, 5, 1024, 256, 0, 12, 10, 17)
    ),
    "table": span_table.JOB,
    "timings": _TIMINGS,
    "timings json": '{"size": 1, "time": 1.5}\n{"size": 2, "time": 1}\n',
}
_BINARY = {
    "pstats": PSTATS,
    "jfr": bytes(everything()),
    "darshan": every_module().to_bytes(),
    "darshan unpacked": every_module().to_bytes(version="3.10", compression=2),
    "perf-script gzip": gzip.compress(PERF.encode(), mtime=0),
    "cubex": tar(cube_members(*_CUBE)),
    "cubex packed": tar(cube_members(*_CUBE, packed=True)),
    "torch-memory": pickle.dumps(snapshots.snapshot()),
    "pprof": other.pprof([(["main", "hash+mix"], (3, 30)), ([], (1, 10))]),
    "perfetto": _PACKETS + perfetto.android_trace(),
    "perfetto packed": trace({50: zlib.compress(_PACKETS)}),
}


def _files(files, folder):
    for name, content in files.items():
        write_file(folder / name, content)


def _copy(source, folder):
    shutil.copytree(source, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.c"))


def _export(rename, folder):
    export, _ = nsys_parallel.rank_export(0)
    export.nvtx("step", 0, 50_000).call("cudaLaunchKernel", 5, 10, 1, callchainId=1)
    export.chain("CUDA_CALLCHAINS", 1, "f", "main").kernel("k", 20, 30, 1, gridX=4, blockX=64)
    export.work("MEMCPY", 40, 50, bytes=64, copyKind=1).stream("stdout.log", "done")
    nsys_parallel.p2p(export, "MPI_Send", 9000, 1, 40).variables(OMP_NUM_THREADS=2)
    nsys_parallel.omp(export, "PARALLEL", 20, 30, MAIN, None, None)
    nsys_parallel.omp(export, "TASK", 20, 30, MAIN, 1, 2)
    export.write(folder / "run.sqlite", rename)


def _asight(folder):
    export = Export().nvtx("step", 0, 50).call("hggcLaunchKernel", 5, 10, 1).kernel("k", 20, 30, 1)
    export.write(folder / "run.sqlite", nsys.as_asight)


def _memray(folder):
    subprocess.run([sys.executable, "-c", snapshots.PROGRAM], cwd=folder, check=True)
    (folder / "AGGREGATED_ALLOCATIONS").unlink()


def _parquet(folder):
    job = write_file(folder / "job", span_table.JOB)
    pd.read_csv(job).to_parquet(job)


def _bundle(text, folder):
    runs = reportgen.load(original := write_file(folder / "input", text))
    write_bundle(folder / "run.zip", reportgen.analyse(runs))
    original.unlink()


_FIGURES = json.dumps({"rows/s": 1200, "loss": {"value": [0.5, 0.6], "better": "lower"}})
SEEDS = {
    **{name: partial(_files, {"input": one}) for name, one in (TEXTS | _BINARY).items()},
    "folded with figures": partial(_files, {"input": FOLDED, "input.figures.json": _FIGURES}),
    "tau": partial(
        _files,
        {
            "profile.0.0.0": tau_profile(
                tau.with_paths(2), [("Message size sent to all nodes", 2, 8)]
            ),
            "profile.1.0.0": tau_profile(tau.with_paths(9)),
        },
    ),
    "hpctoolkit": partial(_files, hpctoolkit.DATABASE),
    "otf2": partial(_copy, DATA / "otf2" / "scorep-halo-mpiio"),
    "otf2 of OpenMP": partial(_copy, DATA / "otf2" / "scorep-omp"),
    "otf2 of EZTrace": partial(_copy, DATA / "otf2" / "eztrace-communicators"),
    "nsys-sqlite": partial(_export, str),
    "asight": _asight,
    "rocprof": rocprof.as_csv,
    "rocprof database": rocprof.as_database,
    "memray": _memray,
    "table in Parquet": _parquet,
    "recording": partial(_copy, DATA / "recordings" / "format-1"),
    "bundle": partial(_bundle, TRACE),
    "bundle of MPI": partial(_bundle, span_table.JOB),
}
# perf itself parses this one, and what it prints is read as perf-script.
WITHOUT_PARSER = {"perf-data"}

BUDGETS = ["elapsed_s<12", "functions[op].total:time <= 50ms", "kernels[*emm].time_s < 3e2us"]
CONFIGURATION = """\
title = "Größe"
window = "10%:90%"
include = ["host", "device"]
sections = ["summary", "findings", "hotspots"]
accent = "#0b7a5f"
max-size = "300kB"
figure = ["loss=0.5,0.6:lower"]
budget = ["elapsed_s<12"]
strict = false

[finding]
load_imbalance = "15%"
tiny_calls = false

[limit]
depth = 200000
line = "100MB"

[section-note]
hotspots = "Our aim is **85 %**."

[[run]]
path = "input"
name = "new"
size = 4
labels = { machine = "a", threads = 2 }
figures = { rate = 1200, error = { value = [0.5], better = "lower" } }
"""
