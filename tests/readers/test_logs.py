"""Logs that are attached or merged."""

import gzip

import pytest
from builders import load_one, write_file

import reportgen
from reportgen.readers.logs import KEPT_BYTES


def logs_of(run):
    return {row["name"]: row["text"] for row in run["logs"].to_pylist()}


def test_a_log_is_shown_as_a_terminal_left_it_and_masked(tmp_path):
    text = "\x1b[31mred\x1b[0m\r\n10%\r100%\nTOKEN=abc123\n"
    log = write_file(tmp_path / "a.log", text.encode("utf-16"))
    assert logs_of(load_one(tmp_path, "a;b 1", logs=log)) == {"a.log": "red\n100%\nTOKEN=***\n"}
    assert logs_of(load_one(tmp_path, "a;b 1", logs=[log], redact=True)) == {}


def test_a_long_log_keeps_whole_lines_of_its_start_and_end(tmp_path):
    lines = [f"{number:09}" for number in range(100_000)]
    log = write_file(tmp_path / "a.gz", gzip.compress("\n".join(lines).encode()))
    (row,) = load_one(tmp_path, "a;b 1", logs=log)["logs"].to_pylist()
    kept = row["text"].split("\n")
    gap = next(number for number, line in enumerate(kept) if not line.isdecimal())
    after = len(kept) - gap - 1
    assert (kept[:gap], kept[gap + 1 :]) == (lines[:gap], lines[-after:])
    assert f"{10 * (len(lines) - gap - after):,} bytes" in kept[gap]
    assert row["bytes"] == 999_999 and 0.99 * KEPT_BYTES < 10 * (gap + after) <= KEPT_BYTES + 10


def test_a_log_goes_to_the_run_beside_it(tmp_path):
    for name in ("a", "b"):
        write_file(tmp_path / name / "stacks.txt", "a;b 1")
    log = write_file(tmp_path / "b" / "b.log", "It went well.")
    runs = reportgen.load(tmp_path / "*" / "stacks.txt", logs=log)
    assert [*map(logs_of, runs)] == [{}, {"b.log": "It went well."}]


def test_merge_takes_the_logs_of_a_folder_and_no_other_text(tmp_path):
    for name, text in {"stacks.txt": "a;b 1", "job.err": "It failed.", "key.pem": "A key."}.items():
        write_file(tmp_path / name, text)
    assert logs_of(reportgen.load(tmp_path, merge=True)[0]) == {"job.err": "It failed."}
    assert logs_of(reportgen.load(tmp_path)[0]) == {}
    with pytest.raises(reportgen.InputError, match=r"job\.err: is no profile"):
        reportgen.load(tmp_path / "job.err", merge=True)


def test_a_binary_file_is_refused(tmp_path):
    with pytest.raises(reportgen.InputError, match="core: is no text"):
        load_one(tmp_path, "a;b 1", logs=write_file(tmp_path / "core", b"\x7fELF\0\0"))
