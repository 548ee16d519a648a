"""Collapsed stacks and the dialects of their producers."""

import gzip
import re
import zlib
from collections import Counter

import pytest
from builders import EXAMPLES, analysed, load_one, messages, report_of, rows, values

import reportgen


def samples(report, column="self"):
    return values(report, column, "samples")


def test_self_and_total(tmp_path):
    text = "# comment\nmain;f;g 2\n\nmain;f;f 1.5\nmain;operator new(int, 3) 1e1\nmain;f;g 3\n"
    report = report_of(tmp_path, text, strict=True)
    assert samples(report) == {"main": 0, "f": 1.5, "g": 5, "operator new(int, 3)": 10}
    assert samples(report, "total") == {"main": 16.5, "f": 6.5, "g": 5, "operator new(int, 3)": 10}
    assert (report.summary["elapsed_s"], report.summary["threads"]) == (None, None)


def test_py_spy_recording():
    path = EXAMPLES / "python/stacks.folded"
    expected = Counter()
    for line in path.read_text().splitlines():
        if leaf := re.search(r";([^;]+) \(([^;]*logstats.py):(\d+)\) (\d+)$", line):
            expected[leaf[1], int(leaf[3])] += int(leaf[4])
    report = analysed(*reportgen.load(path, strict=True))
    lines = rows(report, "lines", "function", "file", "line", "self")
    assert len(expected) > 5
    assert {(f, n): v for f, file, n, v in lines if file.endswith("logstats.py")} == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prefix", "frames", "pid", "tid"),
    [
        ('process 7:"python app.py";thread (0x1F): Main;', "{} (/src/app.py:{})", "7", "0x1F"),
        ("thread (9);", "{} (/src/app.py:{})", None, "9"),
        ("P7;T0:9;", "/src/app.py:{}:{}", "7", "0:9"),
    ],
    ids=["py-spy subprocesses", "py-spy threads", "Austin"],
)
def test_python_samplers(tmp_path, prefix, frames, pid, tid):
    main = prefix + frames.format("main", 1)
    text = f"{main};{frames.format('work', 5)} 3\n{main};{frames.format('work', 6)} 4\n"
    report = report_of(tmp_path, text, strict=True)
    assert samples(report) == {"main": 0, "work": 7}
    assert rows(report, "lines", "file", "line", "self") == [
        ("/src/app.py", 6, 4),
        ("/src/app.py", 5, 3),
    ]
    assert rows(report, "threads", "pid", "tid") == [(pid, tid)]


def test_frozen_modules_do_not_pass_for_the_program(tmp_path):
    report = report_of(tmp_path, "main (<frozen site>:600);f (a.py:1) 1\nmain (a.py:2) 2\n")
    assert samples(report, "total") == {"site.main": 1, "f": 1, "main": 2}


def test_async_profiler_marks_are_not_names(tmp_path):
    text = "[main tid=5];A.run_[j];A.get_[i] 2\n[main tid=5];A.run_[0];vfs_read_[k] 1\n"
    report = report_of(tmp_path, text)
    assert samples(report, "total") == {"A.run": 3, "A.get": 2, "vfs_read": 1}
    assert ("vfs_read", "[kernel]") in rows(report, "functions", "name", "module")
    assert rows(report, "threads", "name", "tid") == [("main", "5")]


def test_a_function_may_look_like_a_process(tmp_path):
    assert samples(report_of(tmp_path, "P1;T2x 1\nT3;f 2\n"), "total").keys() == {
        "P1",
        "T2x",
        "T3",
        "f",
    }


def test_differential_files_give_their_second_weight(tmp_path):
    run = load_one(tmp_path, "main;a 1 10\nmain;b 5 0\n")
    assert samples(analysed(run)) == {"main": 0, "a": 10, "b": 0}
    assert "two weights" in messages(run)


def test_stray_lines_are_a_repair(tmp_path):
    text = "main;a 1\nprofiler stopped\nmain;b 2\nmain;c 1e308\nmain;a 1\n"
    run = load_one(tmp_path, text)
    assert samples(analysed(run)) == {"main": 0, "a": 2, "b": 2}
    assert "line 2" in messages(run, repairs=True)
    with pytest.raises(reportgen.InputError, match="--strict"):
        load_one(tmp_path, text, strict=True)


def test_a_weight_that_a_cut_shortened_is_not_used(tmp_path):
    packed = gzip.compress(b"main;a 5\nmain;b 1234\n", zlib.Z_NO_COMPRESSION)
    run = load_one(tmp_path, packed[: packed.index(b"34")])
    assert samples(analysed(run)) == {"main": 0, "a": 5}
