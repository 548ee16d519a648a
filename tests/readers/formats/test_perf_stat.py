import random

import pytest
from builders import load_one, messages, report_of, rows, write_file
from counter_builders import stat_intervals, stat_text

import reportgen
from reportgen.errors import InputError

TITLE = " Performance counter stats for './app':\n\n"


def counts(folder, text, **options):
    return dict(rows(report_of(folder, text, **options), "counters", "name", "value"))


def table(run, *columns):
    return [tuple(row[name] for name in columns) for row in run["counts"].to_pylist()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("group", "mark"),
    [(",", "."), (".", ","), (" ", ","), ("\u202f", ","), ("\xa0", ","), ("'", "."), ("", ",")],
)
def test_numbers_of_any_locale(tmp_path, group, mark):
    chance = random.Random(1)
    values = {f"event_{n}": chance.randrange(10**n) for n in range(1, 15)}
    values["task-clock"] = 1027.98
    text = stat_text(values | {"task-clock": "1,027.98 msec"}, 1.5, "app")
    report = report_of(tmp_path, text.translate({ord(","): group, ord("."): mark}))
    assert dict(rows(report, "counters", "name", "value")) == values
    assert report.summary["elapsed_s"] == 1.5


def test_quality_spread_and_missing_values(tmp_path):
    text = TITLE + (
        "     1,000      cycles:u   #  1.2 GHz   ( +-  2.50% )  (40.00%)\n"
        "  <not counted>      cpu/event=0x3c,cmask=1/      (0.00%)\n"
        " <not supported>      branches\n"
        "   12.345678 task-clock (msec)   #  0.5 CPUs utilized\n"
        "       7      faults     [83.50%]\n"
    )
    assert table(load_one(tmp_path, text), "name", "value", "running", "spread", "missing") == [
        ("cycles:u", 1000, 0.4, 0.025, None),
        ("cpu/event=0x3c,cmask=1/", None, None, None, "not counted"),
        ("branches", None, None, None, "not supported"),
        ("task-clock", 12.345678, 1, None, None),
        ("faults", 7, 0.835, None, None),
    ]


def test_an_event_of_several_groups_is_averaged(tmp_path):
    text = TITLE + "  100      cycles  (50.00%)\n  7      branches\n  200      cycles  (50.00%)\n"
    assert counts(tmp_path, text) == {"cycles": 150, "branches": 7}


@pytest.mark.slow
@pytest.mark.parametrize("separator", [",", ";", "\t", "|", "::"])
@pytest.mark.parametrize("mark", [".", ","])
def test_csv(tmp_path, separator, mark):
    lines = [
        "S0~2~415^80~msec~task-clock~3^75%~415799997~100^00~0^5~CPUs utilized",
        "S1~2~4^20~msec~task-clock~3^75%~415799997~100^00~~",
        "S0~2~140~~cpu/event=0x3c,umask=1/u~1^00%~415799997~25^00~~",
    ]
    text = "\n".join(lines).replace("~", separator).replace("^", mark)
    assert table(load_one(tmp_path, text), "place", "name", "value", "running", "spread") == [
        ("S0", "task-clock", 415.8, 1, 0.0375),
        ("S1", "task-clock", 4.2, 1, 0.0375),
        ("S0", "cpu/event=0x3c,umask=1/u", 140, 0.25, 0.01),
    ]


def test_json_with_a_decimal_comma_and_a_summary(tmp_path):
    line = '{%s"cpu" : "1", "counter-value" : "%s", "unit" : "", "event" : "cycles", '
    line += '"event-runtime" : 5, "pcnt-running" : 50,00}\n'
    stamps = [('"interval" : 0.500000000, ', "10,000000"), ('"interval" : 1.000000000, ', "5,5")]
    run = load_one(tmp_path, "".join(line % pair for pair in [*stamps, ("", "15,5")]))
    assert table(run, "time", "place", "value", "running") == [
        (5e8, "CPU1", 10, 0.5),
        (1e9, "CPU1", 5.5, 0.5),
    ]


@pytest.mark.parametrize(
    ("start", "place"),
    [("CPU3", "CPU3"), ("S0-D0-C1     2", "S0-D0-C1"), ("N1   8", "N1"), ("a b-17", "a b-17")],
)
def test_text_intervals_with_places_and_a_summary(tmp_path, start, place):
    text = "#           time CPU   counts unit events\n"
    text += "".join(f"     {n}.000000000 {start}      1,500      cycles\n" for n in (1, 2))
    text += f"{TITLE}{start}      3,000      cycles\n\n   2.001000000 seconds time elapsed\n"
    run = load_one(tmp_path, text)
    assert table(run, "place", "duration", "value") == [(place, 1e9, 1500)] * 2
    assert run.elapsed_s == 2


def test_cgroups_are_places(tmp_path):
    text = TITLE + "  10      cycles   a.slice\n  5.00 msec cpu-clock  /b\n  20      cycles   /b\n"
    assert counts(tmp_path, text) == {"cycles": 30, "cpu-clock": 5}


def test_the_programs_own_output_is_left_out(tmp_path):
    noise = "100 iterations\n   12   errors\nfrontend bound is a phrase\n" * 3000
    run = load_one(tmp_path, noise + stat_text({"cycles": 5}) + "   3   files\n", strict=True)
    assert table(run, "name", "value") == [("cycles", 5)]


@pytest.mark.parametrize(
    "text",
    [
        stat_text({"cycles": 1, "faults": 3}) + stat_text({"cycles": 2, "faults": 3}),
        stat_intervals({"cycles": 1}, {"cycles": 0}) + stat_intervals({"cycles": 2}),
        "".join(f"{n},,cycles,9,100.00,,\n3,,faults,9,100.00,,\n" for n in (1, 2)),
    ],
    ids=["text", "intervals", "csv"],
)
def test_appended_runs(tmp_path, text):
    runs = reportgen.load(write_file(tmp_path / "stat", text))
    assert [(run.name, table(run, "value")[0]) for run in runs] == [
        ("run 1", (1,)),
        ("run 2", (2,)),
    ]


def test_a_damaged_row_is_a_repair(tmp_path):
    run = load_one(tmp_path, stat_intervals({"cycles": 4}, {"cycles": "?,x"}, {"cycles": 5}))
    assert table(run, "value") == [(4,), (5,)]
    assert "the first is line 2" in messages(run, repairs=True)


def test_a_cut_interval_is_a_repair(tmp_path):
    both = {"cycles": 4, "instructions": 2}
    run = load_one(tmp_path, stat_intervals(both, both, {"cycles": 4}))
    assert run.elapsed_s == 2
    assert "cut off" in messages(run, repairs=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        TITLE + "          retiring      bad speculation       frontend bound     backend bound\n"
        "S0-D0-C0   2  10,0%     5,0%    25,0%     60,0%\n"
        "S0-D0-C1   2  30,0%     5,0%    25,0%     40,0%\n",
        "#    time %  tma_backend_bound   %  tma_retiring %  tma_frontend_bound"
        " %  tma_bad_speculation\n"
        "  1.000000000   70.0   0.0   25.0    5.0\n  3.000000000   40.0   30.0   25.0    5.0\n",
        " time,retiring,bad speculation,frontend bound,backend bound,\n"
        "  1.000000000,20.0,5.0,25.0,50.0,\n",
        '{"retiring" : "20.0", "bad speculation" : "5.0", "frontend bound" : "25.0", '
        '"backend bound" : "50.0"}\n',
        TITLE + "   TopdownL1 (cpu_core)    #   50.0 %  tma_backend_bound\n"
        "       #  5.0 %  tma_bad_speculation\n   #  25.0 %  tma_frontend_bound\n"
        "       #  20.0 %  tma_retiring   (50.00%)\n"
        "   TopdownL1 (cpu_atom)    #   99.0 %  tma_backend_bound\n",
        "100,,TOPDOWN.SLOTS,9,100.00,50.0,%  tma_backend_bound\n,,,,,5.0,%  tma_bad_speculation\n"
        ",,,,25.0,%  tma_frontend_bound\n,,,,,,20.0,%  tma_retiring\n",
        TITLE + "  9      cycles  #  0.20 Retiring\n   #  0.05 Bad_Speculation\n"
        "   #  0.25 Frontend_Bound\n   #  0.50 Backend_Bound\n",
    ],
    ids=["cores", "intervals", "csv table", "json", "hybrid", "csv", "fractions"],
)
def test_perfs_own_topdown(tmp_path, text):
    shares = dict(rows(report_of(tmp_path, text), "topdown", "name", "share"))
    expected = {"retiring": 0.2, "bad_speculation": 0.05, "frontend": 0.25, "backend": 0.5}
    assert shares == pytest.approx(expected)


def test_blank_cells_of_a_table_keep_the_others_in_their_columns(tmp_path):
    text = TITLE + "       GHz    insn per cycle branch-misses of all branches\n"
    text += f"{'2.00':>28}{'1.50%':>30}\n"
    report = report_of(tmp_path, text)
    assert rows(report, "stated_metrics", "name", "mean") == [
        ("insn per cycle", 2),
        ("branch-misses of all branches", 1.5),
    ]
    assert report.summary["cpi"] == 0.5


def test_a_file_without_rows_is_refused(tmp_path):
    with pytest.raises(InputError, match="input: holds no counter rows"):
        load_one(tmp_path, TITLE)


@pytest.mark.parametrize(
    "text",
    [
        "name,unit,kind,count,time\n3,ms,solve,12,1.50\n",
        "app 1 1.000000: 10 cycles: \n\t1 main (/app)\n\n",
        "main;cycles 10\nmain;instructions 3\n",
    ],
)
def test_other_formats_are_not_claimed(tmp_path, text):
    from reportgen.readers.signatures.perf_stat import is_perf_stat
    from reportgen.readers.source import Source

    assert not is_perf_stat(Source(write_file(tmp_path / "input", text), "input"))


@pytest.mark.slow
def test_damaged_files_give_a_report_or_a_message(tmp_path):
    chance, reports = random.Random(2), 0
    both = {"cycles": 4000, "instructions": 2000, "topdown-retiring": 5}
    for text in (stat_text(both), stat_intervals(both, both)) * 10:
        data = bytearray(text.encode())
        for _ in range(4):
            at = chance.randrange(len(data))
            data[at : at + chance.randrange(12)] = chance.choice(
                [b"", b"9" * 25, b"\xff", b"\n", b"-"]
            )
        try:
            reports += len(
                reportgen.analyse(reportgen.load(write_file(tmp_path / "f", bytes(data)))).runs
            )
        except InputError:
            continue
    assert reports


def test_digits_that_a_spreadsheet_has_grouped(tmp_path):
    text = '"3,657",,page-faults,"61,106,096",50.00,,\n"1,000,002",,cycles,"1,000",100.00,,\n'
    rows = load_one(tmp_path, "# started on Fri Dec 25 11:20:44 2026\n" + text)["counts"]
    assert (rows["value"].to_pylist(), rows["running"].to_pylist()) == ([3657, 1000002], [0.5, 1])


@pytest.mark.slow
@pytest.mark.parametrize("separator", [" ", "\t", ";", "|"])
@pytest.mark.parametrize("prefix", [(), ("     1.000000123",), ("CPU3",), ("S0", "8")])
def test_any_separator_gives_the_same_counts(tmp_path, separator, prefix):
    lines = [
        ("1500.25", "msec", "task-clock", "1500250000", "100.00", "0.998", "CPUs utilized"),
        ("<not supported>", "", "branches", "0", "100.00", "", ""),
        ("4000", "", "cpu/event=0x3c,cmask=1/", "750000000", "50.00", "", ""),
        ("7000", "", "instructions:u", "0.50%", "1500250000", "100.00", "1.75", "insn per cycle"),
        ("", "", "", "", "", "12.5", "%  tma_retiring"),
    ]
    text = "".join(separator.join((*prefix, *line)) + "\n" for line in lines)
    run = load_one(tmp_path, f"100 steps took 12 5.00\n{text}", strict=True)
    assert table(run, "name", "value", "unit", "running") == [
        ("task-clock", 1500.25, "msec", 1),
        ("branches", None, "", None),
        ("cpu/event=0x3c,cmask=1/", 4000, "", 0.5),
        ("instructions:u", 7000, "", 1),
        ("tma_retiring", 12.5, "%", None),
    ]


def test_an_aligned_table_of_timings_is_not_taken_for_rows_between_blanks(tmp_path):
    path = write_file(tmp_path / "t", "np  phase cells time\n1  solve 100000 10.25\n")
    assert [run.format for run in reportgen.load(path)] == ["timings"]


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_counts_that_a_spreadsheet_wrote_with_an_exponent(tmp_path, separator, mark):
    text = "1.23457E+11||cycles|2.5E+11|100|3.1|GHz\n500||page-faults|2.5E+11|100||\n"
    text = "250000.5|msec|task-clock|2.5E+11|100|1|CPUs utilized\n" + text
    run = load_one(tmp_path, text.replace("|", separator).replace(".", mark), strict=True)
    assert table(run, "value") == [(250000.5,), (123457e6,), (500,)]
    assert "last digits" in messages(run)
