"""Past a limit comes exit 2 with its name, within a cap on memory and processor time."""

import gzip
import json
import re
import zlib
from functools import cache

import pyarrow as pa
import pytest
import zstandard
from builders import ROOT, load_one, span, trace_text, write_file
from bundling import parquet_of
from perfetto_writer import trace
from profile_writers import tar, tau_profile

import reportgen
from reportgen.limits import Limits

MB = 10**6


@cache
def bomb(filling, head=b"", megabytes=4000):
    block = filling * (MB // len(filling))
    return zstandard.compress(head + block) + zstandard.compress(block) * megabytes


def many_rows():
    ones = pa.chunked_array([pa.repeat(1, MB)] * 15)
    return parquet_of(pa.table({"name": ones, "start": ones, "end": ones}))


def long_texts():
    names = pa.DictionaryArray.from_arrays(pa.repeat(0, 100_000), ["x" * 100_000])
    ones = pa.repeat(1, len(names))
    return parquet_of(pa.table({"name": names, "start": ones, "end": ones}), store_schema=False)


def packed_packets():
    packet = zlib.compress(trace({900: bytes(10 * MB)}))
    return trace({8: 1}, *[{50: packet}] * 100)


BOMBS = {
    "lines": (lambda: bomb(b"a;b 1\n"), "ratio"),
    "blanks": (lambda: gzip.compress(b" " * 10 * MB) * 400, "ratio"),
    "events": (lambda: bomb(b'{"ph":"X","name":"a","ts":1,"dur":1},', b"["), "ratio"),
    "database": (lambda: bomb(b"\0", b"SQLite format 3\0"), "ratio"),
    "memray": (lambda: bomb(b"\0", b"memray\0\x0c\0\0\0"), "ratio"),
    "bundle": (lambda: bomb(b"\0", b"PK\3\4" + bytes(26) + b"manifest.json"), "ratio"),
    "cubex": (lambda: tar({"anchor.xml": gzip.compress(b" " * 150 * MB)}), "ratio"),
    "packets": (packed_packets, "ratio"),
    "rows": (many_rows, "ratio"),
    "texts": (long_texts, "ratio"),
    "line": (lambda: b"a 1\n" + b"a;" * 33 * MB, "line"),
    "name": (lambda: f"main;{'x' * (MB + 1)} 1\n", "name"),
    "mark": (lambda: trace_text([span("x" * (MB + 1), 0, 1, ph="i")]), "name"),
    "stack": (lambda: "a;" * 100_000 + "a 1\n", "depth"),
    "spans": (lambda: trace_text([span("a", 0, 1)] * 100_001), "depth"),
    "ranks": (
        lambda: trace_text([span("a", 0, 1)], distributedInfo={"rank": 0, "world_size": 10**9}),
        "count",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", BOMBS)
def test_an_input_past_a_limit(suffering, tmp_path, case):
    content, limit = BOMBS[case]
    write_file(tmp_path / "input", content())
    code, said = suffering("capped", "build", "input")
    assert (code, f"--limit {limit}=" in said) == (2, True), said
    assert "error: input: " in said
    assert not (tmp_path / "report.html").exists()


SPEEDSCOPE = json.dumps(
    {
        "shared": {"frames": [{"name": "a"}]},
        "profiles": [{"type": "sampled", "unit": "none", "samples": [[0]], "weights": [1]}],
    }
)


@pytest.mark.parametrize(
    ("name", "content", "needed"),
    [
        ("unpacked", gzip.compress(b"a 1\n" * 100), 400),
        ("document", SPEEDSCOPE, len(SPEEDSCOPE)),
        ("line", "a 1\r\nmain;work 12\r\nb 1\r\n", 12),
        ("name", f"{'ö' * 50} 1\n", 100),
        ("depth", "a;b;c 1\n", 3),
        ("depth", trace_text([span("a", 0, 1)] * 3), 3),
        ("count", trace_text([span("a", 0, 1)], distributedInfo={"rank": 0, "world_size": 4}), 4),
    ],
    ids=lambda value: value if value in vars(Limits()) else "",
)
def test_a_limit_is_exact_and_adjustable(tmp_path, name, content, needed):
    assert load_one(tmp_path, content, limits={name: needed})
    with pytest.raises(reportgen.InputError, match=f"--limit {name}="):
        load_one(tmp_path, content, limits={name: needed - 1})


def test_a_limit_is_not_taken_for_damage(tmp_path):
    for rank in (0, 1):
        write_file(tmp_path / f"profile.{rank}.0.0", tau_profile([]))
    with pytest.raises(reportgen.InputError, match="--limit line="):
        reportgen.load(tmp_path, limits={"line": 8})


def test_the_ratio_can_be_raised(tmp_path, monkeypatch):
    monkeypatch.setattr(reportgen.limits, "RATIO_EXEMPT_BYTES", 0)
    content = zstandard.compress(b"main 1\n" * 10_000)
    with pytest.raises(reportgen.InputError, match="more than 500 times its size"):
        load_one(tmp_path, content)
    assert load_one(tmp_path, content, limits={"ratio": 5000})


def test_flags_lie_over_the_configuration(cli, tmp_path):
    write_file(tmp_path / "input", "a;b;c 1\n")
    write_file(tmp_path / "reportgen.toml", '[limit]\ndepth = 2\nline = "1kB"')
    assert "--limit depth=20" in cli("inspect", "input").stderr
    assert cli("inspect", "input", "--limit=depth=3").returncode == 0


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("dept=3", "Did you mean depth?"), ("depth=-1", "whole number"), ("line=big", "a size")],
)
def test_a_wrong_limit(cli, flag, cause):
    done = cli("inspect", "input", "--limit", flag)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_the_manual_states_every_limit():
    page = (ROOT / "docs/reference/limits.md").read_text()
    stated = dict(re.findall(r"(?m)^\| `(\w+)` \| `(\w+)` \|", page))
    assert stated.keys() == vars(Limits()).keys()
    assert Limits().changed(stated) == Limits()


@pytest.mark.slow
def test_too_little_memory(suffering, tmp_path):
    write_file(tmp_path / "input", bomb(b"[],", SPEEDSCOPE[:-1].encode() + b', "x": [', 100))
    code, said = suffering(f"capped {150 * MB}", "build", "input")
    assert (code, "not enough memory" in said) == (2, True), said


def doubling(times):
    """Each parameter is a template of twice the one before."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:times]
    return "_Z1f1aIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)


@pytest.mark.slow
def test_symbols_that_would_end_the_demangler_stay_mangled(suffering, tmp_path):
    hostile = [doubling(36), "_Z1f" + "P" * 500_000 + "i"]
    sound = "_Z1f1a" + "S_" * 20
    write_file(tmp_path / "input", trace_text(span(name, 0, 1) for name in [*hostile, sound]))
    assert suffering("capped", "build", "input", "--audience=brief", "--json=a.json")[0] == 0
    tables = json.loads((tmp_path / "a.json").read_text())["runs"][0]["tables"]
    assert {row["name"] for row in tables["functions"]} == {*hostile, f"f({', '.join('a' * 21)})"}


@pytest.mark.slow
def test_many_distinct_names(suffering, tmp_path):
    write_file(tmp_path / "input", "".join(f"main;f{n} 1\n" for n in range(10_000)))
    assert suffering("capped", "build", "input", "--json=report.json")[0] == 0
    (run,) = json.loads((tmp_path / "report.json").read_text())["runs"]
    assert run["summary"]["samples"] == 10_000
    assert (tmp_path / "report.html").stat().st_size <= 10 * MB
