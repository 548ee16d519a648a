"""What other programs read."""

import hashlib
import shutil

import pytest
from builders import EXAMPLES, gpu_span, span, trace_text, write_file
from reading import csv_records, strict_json

pytestmark = pytest.mark.slow

COLUMNS = {
    "functions": "name module metric self total calls",
    "lines": "function file line metric self",
    "kernels": "name calls time_s",
    "transfers": "kind calls time_s bytes",
    "devices": "rank device busy_s",
    "findings": "id severity title gain_s",
    "diagnostics": "level source message count",
}


def as_cell(value):
    guard = "'" if isinstance(value, str) and value.startswith(tuple("=+-@")) else ""
    return "" if value is None else f"{guard}{value}"


def test_json_holds_the_numbers_in_seconds(cli, small_trace, tmp_path):
    cli("build", small_trace, "--json", "r.json", "--title", "Größe")
    document = strict_json(tmp_path / "r.json")
    (run,) = document["runs"]
    assert (document["schema"], document["title"], document["created"]) == (1, "Größe", None)
    assert (run["name"], run["format"]) == ("small", "chrome-trace")
    summary = {"elapsed_s": 0.1, "processes": 2, "threads": 3, "spans": 11, "samples": None}
    assert {key: run["summary"][key] for key in summary} == summary
    solve = [run["tables"]["functions"][0][key] for key in COLUMNS["functions"].split()]
    assert solve == pytest.approx(["solve", "libmath", "time", 0.09, 0.106, 2])
    (file,) = run["tables"]["files"]
    content = small_trace.read_bytes()
    assert (file["bytes"], file["sha256"]) == (len(content), hashlib.sha256(content).hexdigest())
    assert "kernels" not in run["tables"]


def test_what_was_not_recorded_is_null_or_empty(cli, tmp_path):
    write_file(tmp_path / "stacks", "main 1\n")
    cli("build", "stacks", "--json", "r.json", "--tables", "csv")
    (run,) = strict_json(tmp_path / "r.json")["runs"]
    assert run["summary"]["elapsed_s"] is run["tables"]["functions"][0]["calls"] is None
    assert csv_records(tmp_path / "csv/functions.csv")[0]["calls"] == ""


def test_csv_files_equal_the_json_tables_for_runs_of_every_format(cli, small_trace, tmp_path):
    copy = gpu_span("Memcpy HtoD (Pageable -> Device)", 20, 5, "gpu_memcpy", bytes=64)
    gpu = write_file(
        tmp_path / "gpu.json", trace_text([span("f", 0, 9), gpu_span("k", 9, 5), copy])
    )
    others = [EXAMPLES / "python" / name for name in ("profile.prof", "stacks.folded")]
    inputs = [small_trace, gpu, EXAMPLES / "perf/perf.txt.gz", *others]
    assert cli("build", *inputs, "--json", "r.json", "--tables", "csv").returncode == 0
    document = strict_json(tmp_path / "r.json")
    tables = document["tables"]
    for run in document["runs"]:
        summary = [{"format": run["format"], **run["summary"]}]
        for name, rows in {"summary": summary, **run["tables"]}.items():
            tables.setdefault(name, []).extend({"run": run["name"], **row} for row in rows)
    for name, columns in COLUMNS.items():
        assert set(columns.split()) <= set(tables[name][0]), name
    assert {path.stem for path in (tmp_path / "csv").iterdir()} == set(tables)
    for name, rows in tables.items():
        as_text = [{key: as_cell(value) for key, value in row.items()} for row in rows]
        assert csv_records(tmp_path / f"csv/{name}.csv") == as_text, name


def test_tables_are_complete_whatever_the_page_shows(cli, tmp_path, three_rows_only):
    write_file(tmp_path / "stacks", "".join(f"f{n} {n}\n" for n in range(1, 101)))
    cli("build", "stacks", "--json", "r.json")
    functions = strict_json(tmp_path / "r.json")["runs"][0]["tables"]["functions"]
    assert [row["self"] for row in functions] == list(range(100, 0, -1))


def test_no_csv_cell_is_a_formula_while_json_keeps_the_name(cli, tmp_path):
    names = ["=cmd()", "+1", "-2", "@sum", " =x", 'say "a,b"']
    events = [span(name, 100 * n, 50 - n) for n, name in enumerate(names)]
    write_file(tmp_path / "=run.json", trace_text(events))
    cli("build", "=run.json", "--json", "r.json", "--tables", "csv")
    rows = csv_records(tmp_path / "csv/functions.csv")
    assert [row["name"] for row in rows] == [*(f"'{name}" for name in names[:5]), names[5]]
    assert rows[0]["run"] == "'=run"
    functions = strict_json(tmp_path / "r.json")["runs"][0]["tables"]["functions"]
    assert [row["name"] for row in functions] == names


def test_equal_input_gives_equal_bytes_anywhere(command, tmp_path):
    def build(folder, seed, zone):
        shutil.copytree(EXAMPLES, folder / "in")
        inputs = ("perf/perf.txt.gz", "pytorch/cpu", "pytorch/gpu", "python/profile.prof")
        command(
            *("build", *(folder / "in" / name for name in inputs), "--json", "r.json"),
            cwd=folder,
            env={"PYTHONHASHSEED": seed, "TZ": zone},
            check=True,
        )
        outputs = (folder / "report.html", folder / "r.json")
        return [hashlib.sha256(path.read_bytes()).hexdigest() for path in outputs]

    assert build(tmp_path / "a", "1", "UTC") == build(tmp_path / "b" / "c", "2", "Asia/Tokyo")


def test_source_date_epoch_dates_the_report(cli, small_trace, tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "yesterday")
    refused = cli("build", small_trace)
    assert (refused.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "SOURCE_DATE_EPOCH" in refused.stderr
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(365 * 86400 + 3600))
    cli("build", small_trace, "--json", "r.json")
    assert strict_json(tmp_path / "r.json")["created"] == "1971-01-01T01:00:00+00:00"
    assert "1971-01-01 01:00 UTC" in (tmp_path / "report.html").read_text("utf-8")
