"""--max-size bounds the HTML, and the page says what that cost."""

import html
import json
import random
import re
import subprocess
import sys

import pytest
from builders import EXAMPLES, event, perf_thread, span, trace_text, write_file

import reportgen
from reportgen.cli.commands import run_command

pytestmark = pytest.mark.slow

SPANS = 40_000


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    chance = random.Random(0)
    events = [
        span(
            f"f{n % 7}",
            n * 10 + chance.random(),
            1 + chance.random(),
            args={"id": f"{chance.getrandbits(40):x}"} if n % 2 else {"kind": 1},
        )
        for n in range(SPANS)
    ]
    events += [event("C", "level", n * 100, args={"value": chance.random()}) for n in range(2000)]
    events += [event("i", "tick", n * 100 + chance.random()) for n in range(2000)]
    return write_file(tmp_path_factory.mktemp("size") / "trace.json", trace_text(events))


@pytest.fixture(scope="module")
def report(trace):
    return reportgen.analyse(reportgen.load(trace))


def written(report, folder, limit="10MB"):
    """The file's size, and its text without scripts."""
    reportgen.write(report, html=folder / "r.html", max_size=limit)
    content = (folder / "r.html").read_bytes()
    return len(content), html.unescape(content.decode().partition("<script")[0]).replace(
        "\u00a0", " "
    )


def test_rare_arguments_go_first_and_then_short_spans(report, tmp_path):
    whole, text = written(report, tmp_path)
    assert "size limit" not in text
    size, text = written(report, tmp_path, whole - 20_000)
    assert size <= whole - 20_000
    assert "The rare arguments of 20,000 events are left out" in text
    assert "merged" not in text
    smaller, text = written(report, tmp_path, size - 40_000)
    assert smaller <= size - 40_000
    assert "merged into occupancy blocks" in text


def test_the_advised_window_has_full_detail(report, trace, tmp_path):
    limit = written(report, tmp_path)[0] - 200_000
    window = re.search(r"--window (\S+) has full detail", written(report, tmp_path, limit)[1])[1]
    part = reportgen.analyse(reportgen.load(trace, window=window))
    assert 0.1 * SPANS < part.runs[0].summary["spans"] < SPANS
    assert "size limit" not in written(part, tmp_path, limit)[1]


@pytest.mark.parametrize("limit", [2_400_000, 1_000_000, 450_000, 200_000, 60_000])
def test_any_limit_holds_for_several_runs(report, tmp_path, limit):
    samples = write_file(tmp_path / "perf.txt", perf_thread({f"main;f{n}": 5 for n in range(1000)}))
    runs = [
        report.runs[0].analysis.run,
        *reportgen.load(samples, EXAMPLES / "pytorch" / "cpu"),
    ]
    size, text = written(reportgen.analyse(runs), tmp_path, limit)
    assert size <= limit
    assert "fit the size limit" in text


def test_a_limit_that_nothing_fits_is_exit_3_and_tables_stay_complete(trace, tmp_path):
    command = [
        sys.executable,
        "-m",
        "reportgen",
        "build",
        trace,
        "--max-size",
        "2kB",
        "--json",
        "r.json",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 3
    assert "raise --max-size" in done.stderr
    assert not (tmp_path / "report.html").exists()
    assert json.loads((tmp_path / "r.json").read_text())["runs"][0]["summary"]["spans"] == SPANS


def test_the_command_warns_of_what_is_left_out(tmp_path, capsys):
    trace = write_file(tmp_path / "t.json", trace_text([span("solve", 0, 900)]))
    words = ["build", str(trace), "-o", str(tmp_path / "r.html"), "--max-size", "150kB", "--quiet"]
    assert run_command(words) == 0
    assert "warning: All interactive views are left out" in capsys.readouterr().err


@pytest.mark.parametrize("size", ["ten", "0", "-1MB", "5 parsecs"])
def test_a_size_that_cannot_be_read_is_refused(report, tmp_path, size):
    with pytest.raises(reportgen.InputError, match="--max-size"):
        reportgen.write(report, html=tmp_path / "r.html", max_size=size)
