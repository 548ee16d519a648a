"""Compression, text encodings and the recognition of formats."""

import gzip
import hashlib
import json
import random
import re
import zlib

import pytest
import zstandard
from builders import (
    analysed,
    load_one,
    messages,
    perf_thread,
    report_of,
    rows,
    span,
    trace_text,
    values,
    write_file,
)

from reportgen import InputError, load
from reportgen.readers import source
from reportgen.readers.common.text import replace_lone_surrogates

NAME = "größe_测试_😀"
TEXTS = {
    "chrome-trace": (trace_text([span("main", 0, 5), span(NAME, 1, 3)]), "time"),
    "perf-script": (perf_thread({"main": 2, f"main;{NAME}": 3}), "samples"),
    "folded": (f"main 2\nmain;{NAME} 3\n", "samples"),
}
FORMS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n\n" + text.replace("\n", "\n\n"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip members": lambda text: b"".join(gzip.compress(p.encode()) for p in (text[:9], text[9:])),
    "gzip of UTF-16": lambda text: gzip.compress(text.encode("utf-16")),
    "zstd": lambda text: zstandard.compress(text.encode()),
    "zstd frames": lambda text: b"".join(
        zstandard.compress(part.encode()) for part in (text[:9], text[9:])
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", TEXTS)
def test_every_form_reads_like_the_clean_file(tmp_path, monkeypatch, name, form):
    text, metric = TEXTS[name]
    monkeypatch.setattr(source, "CHUNK_BYTES", 7)
    report = report_of(tmp_path, FORMS[form](text), strict=True)
    assert (report.format, values(report, metric=metric)) == (name, {"main": 2, NAME: 3})


@pytest.mark.slow
@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
def test_cut_compressed_files_are_salvaged(tmp_path, compress):
    rng = random.Random(1)
    lines = [f"main;{rng.choice('abc') * rng.randrange(1, 40)} 10\n" for _ in range(20_000)]
    packed = compress("".join(lines).encode())
    run = load_one(tmp_path, packed[: len(packed) * 3 // 4])
    samples = analysed(run).summary["samples"]
    assert 0 < samples < 200_000
    assert samples % 10 == 0
    assert "cut off" in messages(run, repairs=True)


def test_files_are_listed_with_size_and_checksum(tmp_path):
    packed = gzip.compress(b"main;f 1\n")
    assert rows(report_of(tmp_path, packed), "files", "path", "bytes", "sha256") == [
        ("input", len(packed), hashlib.sha256(packed).hexdigest())
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", "", "empty"),
        ("a.json", "\ufeff \n", "empty"),
        ("a.gz", gzip.compress(b""), "empty"),
        ("a.gz", b"\x1f\x8b nonsense", "gzip data is damaged"),
        ("a.json", '{"name": "package"}', "not a recognised"),
        ("a.json", "[[1, 2], [3, 4]]", "not a recognised"),
        ("a.csv", "name,time\nf,1\n", "not a recognised"),
        ("a.log", "step 1 loss 3\nstep 2 loss 2\n", "not a recognised"),
        ("a.txt", "0000000000401139 T main\n0000000000401150 T work\n", "not a recognised"),
        ("a.txt", "        1234567890      cycles\n", "not a recognised"),
        ("a.nsys-rep", b"\x01\x02", "nsys export"),
        ("a.asysrep", b"\x01\x02", "asys export"),
        ("a.etl", b"\x01\x02", "PerfView"),
        ("perf.data", b"PERFILE2\0\0", "perf script .* -i perf.data"),
        ("a.txt", "   ncalls  tottime  percall  cumtime  percall filename\n", "cProfile -o"),
        ("a.txt", "# Overhead  Symbol\n  10.00%  [.] main\n", "perf report"),
        ("a.zip", b"PK\x03\x04\0\0", "unpack"),
    ],
)
def test_unusable_files_are_named_with_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        load(write_file(tmp_path / name, content))


def test_a_format_can_be_forced(tmp_path):
    report = report_of(tmp_path, "a b 1\n", format="folded")
    assert values(report, metric="samples") == {"a b": 1}
    for name in ("chrome-trace", "perf-script", "pstats", "unheard-of"):
        with pytest.raises(InputError):
            load_one(tmp_path, "a b 1\n", format=name)


@pytest.mark.parametrize("name", TEXTS)
def test_bad_bytes_are_replaced_and_count_as_a_repair(tmp_path, monkeypatch, name):
    text, metric = TEXTS[name]
    monkeypatch.setattr(source, "CHUNK_BYTES", 7)
    for spelling in (NAME, json.dumps(NAME)[1:-1]):
        text = text.replace(spelling, "café")
    run = load_one(tmp_path, text.encode("latin-1"))
    assert values(analysed(run), metric=metric) == {"main": 2, "caf\ufffd": 3}
    assert "not UTF-8" in messages(run, repairs=True)


def test_only_lone_surrogates_are_replaced():
    rng = random.Random(3)
    pieces = ["\ud83d", "\ude00", "😀", "\\", "ud83d", "a", '"']
    for _ in range(500):
        text = json.dumps("".join(rng.choices(pieces, k=5)))
        expected = re.sub("[\ud800-\udfff]", "\ufffd", json.loads(text))
        assert json.loads(replace_lone_surrogates(text)) == expected


def test_a_cut_gzip_file_gives_all_that_zlib_can_unpack(tmp_path):
    rng = random.Random(2)
    packed = gzip.compress(rng.randbytes(100_000).hex().encode())
    for cut in (20, 9_000, 70_000, len(packed) - 3):
        file = source.Source(write_file(tmp_path / "a.gz", packed[:cut]), "a.gz")
        assert b"".join(file.chunks()) == zlib.decompressobj(31).decompress(packed[:cut])
        assert file.damage == "the gzip data is cut off"
