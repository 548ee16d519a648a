import gzip
import io
import random

import pyarrow as pa
import pytest
from builders import messages, write_file
from pyarrow import parquet
from scaling_builders import table_runs

import reportgen
from reportgen.model.builder import RunBuilder
from reportgen.readers.source import Source
from reportgen.readers.tabular import find_header, split_heading
from reportgen.readers.tabular.numbers import nanoseconds, numbers
from reportgen.readers.tabular.rows import read_table


def points(runs):
    return [(int(run.labels["size"]), run.elapsed_s) for run in runs]


def as_parquet(**columns):
    file = io.BytesIO()
    parquet.write_table(pa.table(columns), file)
    return file.getvalue()


def table_of(folder, text):
    source = Source(write_file(folder / "table", text), "table")
    header = find_header(source, lambda names: "value" in names)
    return read_table(source, header, RunBuilder("table"))


SAME_TABLE = {
    "plain": "size,time\n1,1200.5\n1024,2.25\n",
    "tabs and capitals": "NP\tElapsed\r\n1\t1200.5\r\n1024\t2.25",
    "german": "Ranks;Seconds\n1;1.200,5\n1.024;2,25\n",
    "french": "nodes;time\n1;1\u202f200,5\n1 024;2,25\n",
    "english thousands": 'threads,time\n1,"1,200.5"\n"1,024",2.25\n',
    "quoted decimal commas": 'size,time\n1,"1200,5"\n1024,"2,25"\n',
    "milliseconds": "size,time (ms)\n1,1200500\n1024,2250\n",
    "unit as suffix": "numProcs,wall_time_us\n1,1.2005e9\n1024,2250000\n",
    "row of units": "size,time\n-,ms\n1,1200500\n1024,2250\n",
    "units in cells": "size,time\n1,1200.5 s\n1024,2250ms\n",
    "clocks": "size,time\n1,00:20:00.5\n1024,0m2.250s\n",
    "titles and gaps": "Size and time;\n;\n\nsize;time\n1;1200,5\n;\n\n1024;2,25\nOn Monday;\n",
    "a sum below": "size,time\n1,1200.5\n1024,2.25\nTotal,1202.75\n",
    "stated delimiter": "sep=|\nsize|time\n1|1200.5\n1024|2.25\n",
    "joined files": "size,time\n1,1200.5\nsize,time\n1024,2.25\n",
    "aligned": "# size   time (s)\n     1   1200.5\n# note\n  1024     2.25\n",
    "markdown": "| size | time |\n| ---: | --- |\n| 1 | 1200.5 |\n| 1024 | 2.25 |\n",
    "fenced": "```csv\nsize,time\n1,1200.5\n1024,2.25\n```\n",
    "ranks times threads": "ranks,threads,time\n1,1,1200.5\n256,4,2.25\n",
    "nodes beside ranks": "nodes,ranks,time\n1,1,1200.5\n16,1024,2.25\n",
    "utf-16": "size\ttime\n1\t1200.5\n1024\t2.25\n".encode("utf-16"),
    "gzip": gzip.compress(b"size,time\n1,1200.5\n1024,2.25\n"),
    "json lines": '{"size": 1, "time": 1200.5}\n\n{"time": "2.25", "size": 1024}\n',
    "json array": '[\n {"np": 1,\n  "time": 1200.5},\n {"time": 2.25, "np": 1024}]',
    "in german": "np;Zeit (ms)\n1;1200500\n1024;2250,0\n",
    "a mean": "#procs,avg_time,stddev\n1,1200.5,3\n1024,2.25,1\n",
    "a mean beside the time": "np,time,mean time\n1,1200.5,3\n1024,2.25,1\n",
    "nodes times their ranks": "nodes,tasks per node,time\n1,1,1200.5\n16,64,2.25\n",
    "nodes that are always full": "nodes,ppn,time\n1,64,1200.5\n1024,64,2.25\n",
    "parquet": as_parquet(Size=[1, 1024], time=[1200.5, 2.25]),
    "durations": as_parquet(np=[1.0, 1024.0], time=pa.array([1200500, 2250], pa.duration("ms"))),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    assert points(table_runs(tmp_path, SAME_TABLE[form], strict=True)) == [
        (1, 1200.5),
        (1024, 2.25),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("size;time\n1;1.234\n", 'line 2, column "time": "1.234" could be 1.234 or 1234'),
        ('size,time\n\n1,"1,234"\n', 'line 3, column "time": "1,234" could be 1.234 or 1234'),
        ("size;time\n1;1,5\n2;2,5\n4;0.75\n", 'line 4.*"0.75" has "." as its decimal mark'),
        ("size,time\n1,1,5\n", "line 2 has 3 cells, but the header in line 1 has 2"),
        ("size,time\n1,fast\n", 'line 2, column "time": "fast" is not a number'),
        ("size,time\n1,1:30\n", "hours and minutes or minutes and seconds"),
        ("size,time\n1,-2\n", "is negative"),
        ("size,time\n1,0\n", "line 2: this run took no time"),
        ("size,time\n1.5,2\n", '"1.5" is not a whole number'),
        ("size,time\n0,2\n", '"0" must be at least 1'),
        ("size,time\n1,2\n,3\n", "line 3.*needs a size"),
        ("size,time (cycles)\n1,2\n", '"cycles" is no unit of time'),
        ("size,time,elapsed\n1,2,3\n", '"time" and "elapsed" could each be the time'),
        ("np,size,time\n1,100,2\n2,200,2\n", '"size" and "np" could each be the size'),
        ("size,cost\n1,2\n", "a timings table needs a column time"),
        ("np,v1,v2\n1,8,7\n", "write a row for each time"),
        ("np,time (old),time (new)\n1,8,7\n", "write a row for each time"),
        ('[{"size": 1, "time": 2}, {"size": 2, "time": "x"}]', 'record 2, column "time"'),
        ('[{"size": 1, "time": 2}, 3]', "record 2 is not a JSON object"),
        ('[{"size": 1, "time": 2}, {"si', "is not valid JSON"),
        ("size,time\n", "no row with a time"),
        ("revision,size,time\na,1,2\n,2,1\n", "line 3.*needs a revision"),
        ("size,region,time\n1,a,2\n1,b,1\n1,a,2\n", 'line 3.*2 repetitions, but "b" is in only 1'),
        (
            "size,region,time\n1,a,2\n1,total,3\n2,a,1\n",
            "line 4: this run has no row for its total",
        ),
        ('{"size": 1, "time": 2}\n{"size": 2,\n{}\n', "line 2 is not JSON"),
        (as_parquet(size=[1], time=[2])[:-9], "Parquet file is damaged"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, text, message):
    with pytest.raises(reportgen.InputError, match=f"times.csv: .*{message}"):
        table_runs(tmp_path, text)


def test_repeated_rows_are_repetitions_with_labels(tmp_path):
    runs = table_runs(tmp_path, "Version,np,time,Host Name\nv1,2,4,a\nV1,2,5,b\n1.10,2,6,a\n")
    assert [run.name for run in runs] == ["v1, size 2 (1)", "v1, size 2 (2)", "1.10, size 2"]
    assert runs[1].labels == {"revision": "v1", "size": "2", "repetition": "2", "host_name": "b"}


def test_without_a_total_a_run_lasts_as_long_as_its_slowest_rank(tmp_path):
    text = "size,rank,region,time\n2,0,a,1\n2,0,b,5\n2,1,a,4\n2,1,b,3\n"
    (run,) = table_runs(tmp_path, text)
    assert (run.elapsed_s, run.ranks) == (7, [0, 1])
    assert "sum of its regions" in messages(run)


def test_a_total_is_not_counted_twice(tmp_path):
    (run,) = table_runs(tmp_path, "size,region,time\n1,Total,10\n1,solve,7\n")
    functions = reportgen.analyse([run]).runs[0].tables["functions"]
    assert run.elapsed_s == 10
    assert functions.set_index("name")["self"].to_dict() == {"solve": 7, "(outside the regions)": 3}


def test_a_run_with_a_gap_is_skipped_whole(tmp_path):
    text = "size,region,time\n1,a,2\n1,b,n/a\n1,a,3\n1,b,4\n"
    (run,) = table_runs(tmp_path, text)
    assert run.elapsed_s == 7
    assert "line 3" in messages(run, repairs=True)
    with pytest.raises(reportgen.InputError, match="--strict"):
        table_runs(tmp_path, text, strict=True)


def test_the_runs_of_a_table_cannot_be_merged(tmp_path):
    with pytest.raises(reportgen.InputError, match="--merge"):
        table_runs(tmp_path, "size,time\n1,2\n2,1\n", merge=True)


def test_headings_lose_their_case_and_unit():
    spellings = ("Wall Time (ms)", "wallTime [ms]", "wall_time_ms", " WALL-TIME in ms ")
    assert set(map(split_heading, spellings)) == {("wall_time", "ms")}


def test_large_numbers_stay_exact(tmp_path):
    table = table_of(tmp_path, f"value,start\n{2**62 + 1},1700000000.123456789\n,0.5\n")
    assert numbers(table, table.column("value")).to_pylist() == [2**62 + 1, None]
    start = nanoseconds(table, table.column("start"), "s")
    assert start.to_pylist() == [1700000000123456789, 500000000]


def test_rows_know_their_line_after_a_cell_of_two_lines(tmp_path):
    assert list(table_of(tmp_path, 'value,text\n1,"a\nb"\n\n2,c\n').rows.index) == [2, 5]


@pytest.mark.parametrize(("group", "mark"), [(",", "."), (".", ","), (" ", ","), ("'", ".")])
def test_any_number_survives_any_spelling(tmp_path, group, mark):
    rng = random.Random(5)
    values = [round(rng.uniform(-1, 1) * 10 ** rng.randrange(9), 2) for _ in range(200)]
    spelled = (f"{value:,.2f}".translate({44: group, 46: mark}) for value in values)
    table = table_of(tmp_path, "n;value\n" + "".join(f"1;{text}\n" for text in spelled))
    assert numbers(table, table.column("value")).to_pylist() == values


@pytest.mark.slow
def test_damage_gives_runs_or_a_message(tmp_path):
    rng, outcomes = random.Random(7), set()
    samples = [
        b'revision;size;rank;region;time\na;2;0;x;1,5\na;2;1;x;2\na;2;0;total;3\na;2;1;total;"3"\n',
        b'{"size": 1, "time": 1.5, "region": "a"}\n{"size": 2, "time": 1, "region": "b"}\n',
    ]
    for _ in range(120):
        data = bytearray(rng.choice(samples))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 4)] = bytes([rng.choice(b';,."\n\0\xff-e9 {[')])
        try:
            outcomes.add(bool(table_runs(tmp_path, bytes(data))))
        except reportgen.InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


JOBS = [
    ("JobID", "Partition", "NTasks", "AllocCPUS", "State", "Elapsed", "ExitCode"),
    ("7_1", "short", "", "2", "COMPLETED", "00:10:00", "0:0"),
    ("7_1.batch", "", "1", "2", "COMPLETED", "00:10:00", "0:0"),
    ("7_1.extern", "", "1", "2", "COMPLETED", "00:10:01", "0:0"),
    ("7_1.0", "", "2", "2", "COMPLETED", "00:09:50", "0:0"),
    ("7_2", "short", "", "4", "CANCELLED by 5", "00:00:03", "0:0"),
    ("7_3", "short", "", "4", "COMPLETED", "00:06:00", "0:0"),
    ("7_3.0", "", "4", "4", "COMPLETED", "00:05:50", "0:0"),
    ("7_[4-5]", "short", "", "0", "PENDING", "00:00:00", "0:0"),
    ("8", "short", "", "8", "TIMEOUT", "01:00:00", "0:0"),
]


def parsable(jobs, end=""):
    return "".join("|".join(row) + f"{end}\n" for row in jobs)


def aligned(jobs):
    lines = [jobs[0], ["-" * 14] * len(jobs[0]), *jobs[1:]]
    return "".join(" ".join(cell.rjust(14) for cell in row) + " \n" for row in lines)


@pytest.mark.parametrize("text", [parsable(JOBS), parsable(JOBS, "|"), aligned(JOBS)])
def test_slurms_steps_and_failed_jobs_are_no_runs(tmp_path, text):
    runs = table_runs(tmp_path, text)
    assert points(runs) == [(2, 600), (4, 360)]
    assert "failed" in messages(runs[0], repairs=True)


def test_slurms_steps_are_the_runs_where_only_they_differ_in_size(tmp_path):
    one_job = [
        ("JobID", "NNodes", "Elapsed", "ElapsedRaw"),
        ("9", "4", "00:02:00", "120"),
        ("9.batch", "1", "00:02:00", "120"),
        ("9.0", "1", "00:01:20", "80"),
        ("9.1", "4", "00:00:30", "30"),
    ]
    assert points(table_runs(tmp_path, parsable(one_job))) == [(1, 80), (4, 30)]
    only_steps = [JOBS[0], *(row for row in JOBS if "." in row[0])]
    assert points(table_runs(tmp_path, parsable(only_steps))) == [(2, 590), (4, 350)]


@pytest.mark.parametrize(
    ("heading", "good", "bad"),
    [("status", "ok", "Crashed"), ("exit code", "0", "-11"), ("success", "true", "false")],
)
def test_a_run_with_a_failed_part_is_no_measurement(tmp_path, heading, good, bad):
    text = f"size,region,time,{heading}\n1,a,5,{good}\n1,b,3,{good}\n2,a,2,{good}\n2,b,-,{bad}\n"
    assert points(table_runs(tmp_path, text)) == [(1, 8)]
    with pytest.raises(reportgen.InputError, match="every run"):
        table_runs(tmp_path, f"size,time,{heading}\n1,5,{bad}\n")


def test_ranks_and_threads_are_labels_under_any_spelling(tmp_path):
    runs = table_runs(tmp_path, "np,OMP_NUM_THREADS,time\n2,2,5\n4,1,4\n")
    layouts = [tuple(run.labels[key] for key in ("size", "ranks", "threads")) for run in runs]
    assert layouts == [("4", "2", "2"), ("4", "4", "1")]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("ranks,time\n4.0,1.5\n", {"size": "4"}),
        ("ranks,threads,time\n4.0,2.0,1.5\n", {"size": "8", "ranks": "4", "threads": "2"}),
    ],
)
def test_counts_with_a_decimal_point_give_the_same_labels(tmp_path, text, labels):
    (run,) = reportgen.load(write_file(tmp_path / "times.csv", text))
    assert run.labels == labels
