"""reportgen's own table of spans, messages and counters."""

import random

import pandas as pd
import pytest
from builders import analysed, load_one, messages, report_of, rows, values, write_file

import reportgen
from reportgen.model.messages import match_messages

JOB = """\
rank,name,start (ms),end (ms),peer,bytes,datatype,host,socket
0,main,0,50,,,,a,0
0,solve,0,40,,,,,
0,MPI_Send,40,41,1,8192,MPI_DOUBLE,,
0,MPI_Barrier,41,50,,,,,
1,main,0,50,,,,b,1
1,MPI_Recv,0,42,0,8192,MPI_DOUBLE,,
1,MPI_Barrier,49,50,,,,,
"""


def names_of(run, table, column):
    functions = run["functions"]["name"].to_pylist()
    spans = run[table][column].to_pylist()
    return [None if span < 0 else functions[run.span_functions[span]] for span in spans]


@pytest.mark.slow
def test_calls_nest_and_names_imply_messages_and_collectives(tmp_path):
    report = report_of(tmp_path, JOB)
    assert report.format == "table"
    assert values(report) == {
        "main": 7000,
        "solve": 40_000,
        "MPI_Send": 1000,
        "MPI_Recv": 42_000,
        "MPI_Barrier": 10_000,
    }
    assert rows(report, "messages", "sender", "receiver", "count", "bytes") == [(0, 1, 1, 8192)]
    waits = {row[:2]: row[2] for row in rows(report, "wait_states", "kind", "rank", "time_s")}
    assert waits == pytest.approx({("late_sender", 1): 0.040, ("wait_at_barrier", 0): 0.008})


@pytest.mark.slow
def test_placement_and_datatypes_are_kept(tmp_path):
    run = load_one(tmp_path, JOB)
    assert run["placements"]["socket"].to_pylist() == [0, 1]
    assert run["messages"]["datatype"].to_pylist() == ["MPI_DOUBLE"] * 2
    assert rows(analysed(run), "nodes", "node", "ranks") == [("a", 1), ("b", 1)]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["parquet", "json-lines", "spreadsheet", "per-rank"])
def test_every_form_gives_the_same_tables(tmp_path, form):
    table = pd.read_csv(write_file(tmp_path / "job.csv", JOB)).convert_dtypes()
    path = tmp_path / "other" / "trace"
    path.parent.mkdir()
    if form == "parquet":
        table.to_parquet(path)
    elif form == "json-lines":
        table.to_json(path, orient="records", lines=True)
    elif form == "spreadsheet":
        seconds = {f"{key} (ms)": table[f"{key} (ms)"] / 1000 for key in ("start", "end")}
        table = table.assign(**seconds).rename(columns=lambda name: name.split()[0].title())
        text = table[::-1].to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
        write_file(path, "\ufeffRun of Monday\r\n\r\n" + text)
    else:
        for rank, part in table.groupby("rank"):
            part.to_csv(path.with_name(f"rank{rank}.csv"), index=False)
    (expected,), (found,) = reportgen.load(tmp_path / "job.csv"), reportgen.load(path.parent)
    assert found["communicators"]["members"].to_pylist() == [[0, 1]]
    assert values(analysed(found)) == values(analysed(expected))
    columns = ("wait_states", "kind", "rank", "time_s")
    assert rows(analysed(found), *columns) == rows(analysed(expected), *columns)


def test_a_missing_rank_file_is_said(tmp_path):
    for rank in (0, 2):
        write_file(tmp_path / f"{rank}.csv", f"rank,ranks,name,start,end\n{rank},3,work,0,1\n")
    (run,) = reportgen.load(tmp_path)
    assert "The job had 3 ranks; the input holds 2 of them." in messages(run)


def test_non_blocking_calls_are_completed_by_the_call_at_that_time(tmp_path):
    text = """rank,name,start,end,peer,completed
0,MPI_Isend,1,2,1,
1,MPI_Irecv,0,1,0,6
1,MPI_Wait,3,6,,
1,after,6,7,,
"""
    run = load_one(tmp_path, text.replace("1,after,6,7,,\n", ""))
    assert names_of(run, "messages", "done") == [None, "MPI_Wait"]
    assert names_of(load_one(tmp_path, text), "messages", "done") == [None, "MPI_Wait"]
    assert run["messages"]["time"].to_pylist() == [10**9, 6 * 10**9]


@pytest.mark.slow
def test_both_halves_of_sendrecv_are_one_call(tmp_path):
    lines = [
        f"{kind},{rank},MPI_Sendrecv,0,1,{1 - rank}" for rank in (0, 1) for kind in ("send", "recv")
    ]
    run = load_one(tmp_path, "kind,rank,name,start,end,peer\n" + "\n".join(lines))
    assert values(analysed(run), "calls") == {"MPI_Sendrecv": 2}
    assert len(match_messages(run["messages"])[0]) == 2


def test_communicators_keep_their_stated_order(tmp_path):
    text = """kind,name,members,rank,start,end,communicator
communicator,row,3-2 0,,,,
collective,my_bcast,,3,0,1,row
collective,my_allreduce,,1,0,1,column
collective,my_allreduce,,2,2,3,column
"""
    run = load_one(tmp_path, text)
    found = {row["name"]: row["members"] for row in run["communicators"].to_pylist()}
    assert found == {"row": [3, 2, 0], "column": [1, 2]}
    assert run["collectives"]["operation"].to_pylist() == ["broadcast", "allreduce", "allreduce"]


def test_counters_of_spans_become_self_values_and_cpi(tmp_path):
    text = """name,start,end,cycles,instructions
main,0,10,1000,400
middle,1,9,,
inner,2,8,900,100
"""
    report = report_of(tmp_path, text)
    assert values(report, metric="cycles") == {"main": 100, "middle": 0, "inner": 900}
    assert (report.summary["cpi"], report.summary["instructions"]) == (2.5, 400)


@pytest.mark.slow
def test_overlapping_parallel_rows_are_one_instance(tmp_path):
    lines = [f"parallel,loop,{t},{at},{at + 20 * (t + 1)}" for at in (0, 100) for t in range(4)]
    report = report_of(tmp_path, "kind,name,thread,start_ms,end_ms\n" + "\n".join(lines))
    found = rows(report, "omp_regions", "name", "count", "elapsed_s", "imbalance_s")
    assert found == [("loop", 2, pytest.approx(0.16), pytest.approx(0.06))]


def test_a_call_without_an_end_is_a_repair(tmp_path):
    run = load_one(tmp_path, "name,start,end\nmain,0,\nwork,1,3\n")
    assert values(analysed(run), "total") == {"main": 3e6, "work": 2e6}
    assert "without an end" in messages(run, repairs=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,start,end\nf,2,1\n", "line 2: this span row ends before it starts"),
        ("name,start\nf,2\n", 'line 2: this span row has no "end" or "duration"'),
        ("kind,rank,start,end\nsend,0,1,2\n", 'line 2: this send row has no "peer"'),
        ("kind,name,start,end\nspn,f,1,2\n", '"spn" is no kind of row'),
        ("name,start,end\nf,soon,2\n", 'line 2, column "start": "soon" is not a number'),
        ("rank,name,start,end\n-1,f,1,2\n", 'has an impossible "rank"'),
        ("rank,name,start,end\n0,f,1,2\n,g,1,2\n", 'line 3: this span row has no "rank"'),
        ("rank,name,start,end,host\n0,f,1,2,a\n0,g,2,3,b\n", "line 3: .* another .host"),
        ("rank,name,start,end,peer,completed\n0,MPI_Irecv,1,2,1,9\n", "outside any call"),
        ("kind,name,start,end,members\ncommunicator,c,,,0 0\nspan,f,1,2,\n", "distinct ranks"),
    ],
)
def test_bad_rows_are_named(tmp_path, text, cause):
    with pytest.raises(reportgen.InputError, match=cause):
        load_one(tmp_path, text)


@pytest.mark.slow
def test_random_edits_give_a_report_or_a_clear_error(tmp_path):
    generator = random.Random(4)
    words = ["", "0", "1", "7", "-3", "1e30", "x", "MPI_Bcast", "MPI_Irecv", "MPI_Put", "2.5"]
    outcomes = set()
    for _ in range(25):
        cells = [line.split(",") for line in JOB.splitlines()]
        for _ in range(2):
            generator.choice(cells[1:])[generator.randrange(9)] = generator.choice(words)
        try:
            report = report_of(tmp_path, "\n".join(map(",".join, cells)))
        except reportgen.InputError as error:
            assert "line " in str(error)
            outcomes.add("refused")
        else:
            assert report.summary["spans"] == 7
            outcomes.add("read")
    assert outcomes == {"read", "refused"}
