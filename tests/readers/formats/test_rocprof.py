import json
import random
import sqlite3
from contextlib import closing, suppress

import pytest
from builders import analysed, load_one, messages, rows, write_file

import reportgen
from reportgen.readers import source
from reportgen.readers.formats.rocprof import json_splitter

X = "\N{MULTIPLICATION SIGN}"
# Beyond 2^53, where a float would lose the last digit.
T = 9_100_000_000_000_001
NAME = 'void add<float, "]}\\">(float*, int)'
RANGE = 'step "[1" \\'


def csv(header, *lines):
    def cell(value):
        return '"' + value.replace('"', '""') + '"' if isinstance(value, str) else str(value)

    return "".join(",".join(map(cell, line)) + "\n" for line in (header.split(), *lines))


TIMES = "Correlation_Id Start_Timestamp End_Timestamp"
API = f"Domain Function Process_Id Thread_Id {TIMES}"
SIZES = " ".join(f"{what}_Size_{axis}" for what in ("Workgroup", "Grid") for axis in "XYZ")
KERNELS = csv(
    f"Kind Agent_Id Queue_Id Stream_Id Kernel_Name {TIMES} VGPR_Count {SIZES}",
    ("KERNEL_DISPATCH", "Agent 2", 1, 3, NAME, 2, T + 300, T + 801, 24, 64, 2, 1, 1000, 8, 1),
)
# One run, as each of the three outputs would hold it.
CALLS = [
    ("HIP_RUNTIME_API", "hipLaunchKernel", 2, 100, 200),
    ("HIP_RUNTIME_API", "hipMemcpy", 3, 1000, 1500),
    ("HIP_RUNTIME_API", "hipMalloc", 4, 1600, 1700),
]
MARKERS = [("roctxThreadRangeA", RANGE, 1, 0, 900), ("roctxMarkA", "done", 9, 2000, 2000)]
COPY = "MEMORY_COPY_HOST_TO_DEVICE"


def as_csv(folder, prefix="77_"):
    marker = "MARKER_CORE_RANGE_API"
    files = {
        "kernel_trace": KERNELS,
        "kernel_stats": csv("Name Calls TotalDurationNs", (NAME, 1, 501)),
        "agent_info": csv(
            "Node_Id Logical_Node_Id Agent_Type Name Product_Name",
            *(
                (0, 0, "CPU", "cpu", ""),
                (1, 1, "GPU", "gfx90a", "A"),
                (2, 2, "GPU", "gfx942", "MI"),
            ),
        ),
        "hip_api_trace": csv(API, *((d, n, 77, 78, c, T + a, T + b) for d, n, c, a, b in CALLS)),
        "marker_api_trace": csv(
            API, *((marker, n, 77, 78, c, T + a, T + b) for _, n, c, a, b in MARKERS)
        ),
        "memory_copy_trace": csv(
            f"Kind Direction Source_Agent_Id Destination_Agent_Id {TIMES}",
            ("MEMORY_COPY", COPY, "Agent 0", "Agent 2", 3, T + 1100, T + 1400),
        ),
        "memory_allocation_trace": csv(
            f"Kind Operation Agent_Id Allocation_Size Address {TIMES}",
            ("A", "MEMORY_ALLOCATION_ALLOCATE", "Agent 2", 512, "0x10", 4, T + 1610, T + 1620),
            ("A", "MEMORY_ALLOCATION_FREE", "", 0, "0x10", 5, T + 1800, T + 1810),
            ("A", "MEMORY_ALLOCATION_FREE", "", 0, "0x20", 6, T + 1820, T + 1830),
        ),
    }
    for name, text in files.items():
        write_file(folder / f"{prefix}{name}.csv", text)
    return folder


def document(indent=None):
    def record(kind, operation, ident, start, end, **more):
        times = {"start_timestamp": T + start, "end_timestamp": T + end}
        ids = {"thread_id": 78, "correlation_id": {"internal": ident, "external": 0}}
        return {"kind": kind, "operation": operation, **ids, **times, **more}

    cpu, gpu = {"handle": 50}, {"handle": 52}
    dispatch = {
        "agent_id": gpu,
        "kernel_id": 5,
        "workgroup_size": {"x": 64, "y": 2, "z": 1},
        "grid_size": {"x": 1000, "y": 8, "z": 1},
    }
    kinds = {
        "HIP_RUNTIME_API_EXT": [call[1] for call in CALLS],
        "MARKER_CORE_RANGE_API": [marker[0] for marker in MARKERS],
        "MEMORY_COPY": [COPY],
        "MEMORY_ALLOCATION": ["MEMORY_ALLOCATION_ALLOCATE", "MEMORY_ALLOCATION_FREE"],
    }
    process = {
        "metadata": {"pid": 77, "command": ["./app"], "node": {"hostname": "node"}},
        "agents": [
            {"id": cpu, "type": 1},
            {"id": {"handle": 51}, "type": 2, "logical_node_id": 1},
            {"id": gpu, "type": 2, "logical_node_id": 2, "product_name": "MI"},
        ],
        "strings": {
            "buffer_records": [{"kind": kind, "operations": ops} for kind, ops in kinds.items()],
            "marker_api": [{"key": marker[2], "value": marker[1]} for marker in MARKERS],
        },
        "kernel_symbols": [{"kernel_id": 5, "formatted_kernel_name": NAME, "arch_vgpr_count": 24}],
        "buffer_records": {
            "kernel_dispatch": [record(9, 2, 2, 300, 801, dispatch_info=dispatch)],
            "hip_api": [record(0, n, *c[2:], args=[{"value": "}]"}]) for n, c in enumerate(CALLS)],
            "hsa_api": [],
            "marker_api": [record(1, n, *marker[2:]) for n, marker in enumerate(MARKERS)],
            "memory_copy": [
                record(2, 0, 3, 1100, 1400, src_agent_id=cpu, dst_agent_id=gpu, bytes=64)
            ],
            "memory_allocation": [
                record(3, 0, 4, 1610, 1620, agent_id=gpu, allocation_size=512, address="0x10"),
                record(3, 1, 5, 1800, 1810, address={"handle": 16}),
            ],
        },
    }
    return json.dumps({"rocprofiler-sdk-tool": [process]}, indent=indent)


def as_json(folder):
    return write_file(folder / "77_results.json", document())


def as_database(folder, rank=0, registers="vgpr_count"):
    timed, marker = "tid stack_id start end", "MARKER_CORE_RANGE_API"
    environment = {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": 2, "TOKEN": "hunter2"}
    views = {
        "rocpd_metadata": ("tag value", ("schema_version", "3")),
        "processes": ("pid hostname command", (77 + rank, "node", "./app")),
        "rocpd_info_process": ("environment", (json.dumps(environment),)),
        "rocpd_info_agent": (
            "absolute_index type type_index product_name",
            *((0, "CPU", 0, ""), (2, "GPU", 1, "MI")),
        ),
        "regions": (
            f"category name extdata {timed}",
            *((d, n, "{}", 78, c, T + a, T + b) for d, n, c, a, b in CALLS),
            (marker, "roctxThreadRangeA", json.dumps({"message": RANGE}), 78, 1, T, T + 900),
        ),
        "samples": (
            "category name extdata tid timestamp",
            (marker, marker, '{"message": "done"}', 78, T + 2000),
        ),
        "kernels": (
            f"name {timed} agent_abs_index {registers} grid_x grid_y workgroup_x workgroup_y",
            (NAME, 78, 2, T + 300, T + 801, 2, 24, 1000, 8, 64, 2),
        ),
        "memory_copies": (
            f"name {timed} size src_agent_abs_index dst_agent_abs_index",
            (COPY, 78, 3, T + 1100, T + 1400, 64, 0, 2),
        ),
        "memory_allocations": (
            f"type level {timed} agent_abs_index size address",
            ("ALLOC", "REAL", 78, 4, T + 1610, T + 1620, 2, 512, 16),
            ("FREE", "REAL", 78, 5, T + 1800, T + 1810, None, 0, 16),
        ),
    }
    path = folder / f"{rank}_results.db"
    with closing(sqlite3.connect(path)) as database, database:
        for view, (columns, *lines) in views.items():
            names = ", ".join(f'"{name}"' for name in ("guid", *columns.split()))
            database.execute(f"CREATE TABLE {view}_1 ({names})")
            database.execute(f"CREATE VIEW {view} AS SELECT * FROM {view}_1")
            database.executemany(f"INSERT INTO {view}_1 VALUES ('g'{', ?' * len(lines[0])})", lines)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("written", [as_csv, as_json, as_database])
def test_every_output_gives_the_same_run(tmp_path, written):
    (run,) = reportgen.load(written(tmp_path), strict=True)
    report = analysed(run)
    assert (run.format, report.summary["elapsed_s"], report.summary["spans"]) == (
        "rocprof",
        2e-6,
        6,
    )
    assert rows(report, "kernels", "name", "time_s", "grid", "block", "registers") == [
        (NAME, 501e-9, f"16{X}4{X}1", f"64{X}2{X}1", 24)
    ]
    assert rows(report, "devices", "device", "model", "busy_s") == [(1, "MI", 801e-9)]
    size = None if written is as_csv else 64
    assert rows(report, "transfers", "kind", "time_s", "bytes") == [("HtoD", 300e-9, size)]
    assert rows(report, "launchers", "name", "self_s") == [(RANGE, 501e-9)]
    assert len(run["flows"]) == 2
    assert run["marks"]["name"].to_pylist() == ["done"]
    allocations = run["allocations"].to_pylist()
    assert [(a["kind"], a["device"], a["bytes"]) for a in allocations] == [
        ("device", 1, 512),
        ("device", 1, -512),
    ]
    assert (
        analysed(run).analysis.name_of(run.stack_functions[allocations[0]["stack"]]) == "hipMalloc"
    )


@pytest.mark.slow
def test_registers_under_the_name_of_other_versions_of_the_view(tmp_path):
    (run,) = reportgen.load(as_database(tmp_path, registers="arch_vgpr_count"))
    assert rows(analysed(run), "kernels", "registers") == [(24,)]


@pytest.mark.slow
def test_the_files_of_one_prefix_are_one_run(tmp_path):
    as_csv(as_csv(tmp_path), "78_")
    assert [len(run["spans"]) for run in reportgen.load(tmp_path)] == [6, 6]
    (run,) = reportgen.load(tmp_path / "77_kernel_trace.csv")
    assert len(run["spans"]) == 6


def test_one_execution_in_several_formats_is_one_run(tmp_path):
    as_csv(tmp_path), as_json(tmp_path)
    (run,) = reportgen.load(tmp_path)
    assert (len(run["spans"]), run["files"]["path"][0].as_py()[-5:]) == (6, ".json")
    as_database(tmp_path).rename(tmp_path / "77_results.db")
    (run,) = reportgen.load(tmp_path)
    assert (len(run["spans"]), run["files"]["path"][0].as_py()[-3:]) == (6, ".db")


@pytest.mark.slow
def test_databases_of_ranks_are_one_run_without_their_environment(tmp_path):
    as_database(tmp_path, 0), as_database(tmp_path, 1)
    (run,) = reportgen.load(tmp_path)
    assert run.ranks == [0, 1]
    assert "hunter2" not in str(run["facts"].to_pylist())
    # Both ranks use the same correlation ids.
    rank = analysed(run).analysis.tracks["rank"].to_numpy()[run["spans"]["track"]]
    links = zip(*(rank[run["flows"][end]] for end in ("source", "target")), strict=True)
    assert sorted(links) == [(0, 0), (0, 0), (1, 1), (1, 1)]


OLDER = "Index KernelName gpu-id queue-id pid tid grd wgr lds arch_vgpr"


def test_the_older_tool(tmp_path):
    line = (0, "_Z4fillPf.kd", 8, 0, 5, 5, 1024, 256, 0, 12)
    write_file(tmp_path / "results.csv", csv(f"{OLDER} BeginNs EndNs", (*line, T, T + 7)))
    write_file(tmp_path / "results.stats.csv", csv("Name Calls TotalDurationNs", ("fill", 1, 7)))
    (run,) = reportgen.load(tmp_path)
    assert rows(analysed(run), "kernels", "name", "time_s", "grid", "registers") == [
        ("fill(float*)", 7e-9, f"4{X}1{X}1", 12)
    ]
    with pytest.raises(reportgen.InputError, match="--timestamp on"):
        load_one(tmp_path, csv(OLDER, line))


@pytest.mark.slow
@pytest.mark.parametrize("respell", [str.upper, str.lower])
def test_the_older_tools_headings_in_another_letter_case(tmp_path, respell):
    line = (0, "fill", 8, 0, 5, 5, 1024, 256, 0, 12, T, T + 7)
    run = load_one(tmp_path, csv(respell(f"{OLDER} BeginNs EndNs"), line))
    assert rows(analysed(run), "kernels", "name", "time_s", "registers") == [("fill", 7e-9, 12)]


def test_a_kernel_counts_once_however_many_counters_it_has(tmp_path):
    header = f"Dispatch_Id Agent_Id Queue_Id Kernel_Name Counter_Name {TIMES}"
    text = csv(header, *((1, 1, 1, "k", counter, 1, T, T + 5) for counter in ("A", "B")))
    assert rows(analysed(load_one(tmp_path, text)), "kernels", "calls") == [(1,)]


def test_a_row_of_totals_is_no_kernel(tmp_path):
    run = load_one(tmp_path, f"{KERNELS}Total,,1,3,,2,{T},{T + 9},24,64,2,1,1000,8,1\n")
    assert len(run["spans"]) == 1
    assert "totals" in messages(run, repairs=True)


def test_times_that_a_spreadsheet_rounded_are_refused(tmp_path):
    with pytest.raises(reportgen.InputError, match=r"line 2.*Start_Timestamp.*spreadsheet"):
        load_one(tmp_path, KERNELS.replace(str(T + 300), "9.1E+15"))


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 2, 7, 64, 1000])
def test_json_may_be_split_anywhere(tmp_path, monkeypatch, size):
    expected = load_one(tmp_path, document())
    monkeypatch.setattr(source, "CHUNK_BYTES", size)
    monkeypatch.setattr(json_splitter, "_BATCH_BYTES", size)
    run = load_one(tmp_path, document(indent=1 if size > 2 else None), strict=True)
    assert all(run[table] == expected[table] for table in ("spans", "functions", "allocations"))


def test_json_that_is_cut_off_keeps_its_whole_records(tmp_path):
    text = document()
    run = load_one(tmp_path, text[: text.index(str(T + 1500))])
    assert len(run["spans"]) == 2
    assert "cut off" in messages(run, repairs=True)


@pytest.mark.slow
def test_damage_gives_a_run_or_a_message(tmp_path):
    rng, read = random.Random(1), 0
    for whole in (document().encode(), KERNELS.encode(), as_database(tmp_path).read_bytes()):
        for _ in range(25):
            data, at = bytearray(whole), rng.randrange(30, len(whole))
            data[at : rng.choice((at + 1, at + 40, None))] = rng.choice(
                b'[]{}"\\-9,\xff'
            ).to_bytes()
            with suppress(reportgen.InputError):
                read += load_one(tmp_path, bytes(data)).format == "rocprof"
    assert read > 10
