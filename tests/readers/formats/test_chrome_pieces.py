"""A trace whose pieces helpers decode reads exactly as it does in one process."""

import gzip
import hashlib
import json
import pickle
import random
import subprocess
import sys

import pytest
from builders import event, span

import reportgen
from reportgen.cli.commands import run_command
from reportgen.readers import source
from reportgen.readers.formats.chrome import helpers
from reportgen.readers.formats.chrome.helpers import Helpers
from reportgen.readers.formats.chrome.pieces import decode_piece

CHUNK, CHUNKS = 400, 3
DAMAGE = [b"\xe9", b"\xef\xbf\xbd", b'"', b"\\", b",,", b"NaN", b"]", b"\0", b"}]}", b" " * 900]


def mixed_events(chance, count, spelling=("correlation",)):
    """Pairs, flows and ids that reach far, with strings and arguments that resemble a cut."""
    for n in range(count):
        time, ident = 10 * n, chance.choice([n // 9, f"0x{n // 9}", f"id{n % 5}", -(n % 3)])
        link = {chance.choice(spelling): chance.choice([n // 4, n // 4, -1, "abc"])}
        yield chance.choice(
            [
                span(f"é{n % 7}", time, 8, args={"Ev Idx": n, "size": n % 3}),
                span("call", time, 8, cat="cuda_runtime", args=link),
                span("work", time, 8, cat="kernel", pid=0, args=link | {"stream": 7}),
                span('}, {"ph": "X"}', time, 8, tdur=3),
                span("list", time, 8, args={"list": [{"name": 1}, {"name": 2}]}),
                span("bound", time, 8, bind_id=ident, flow_in=n % 2, flow_out=n % 3),
                event(chance.choice("BE"), "pair", time, tid=2),
                event(chance.choice("be"), "async", time, id2={"local": ident}),
                event(chance.choice("sf"), "flow", time, id=ident, bp="e"),
                event("C", "count", time, id=ident, args={"n": n}),
                event("P", "sample", time, tid=3, stack=["main", f"f{n % 2}"]),
                event("M", "thread_name", 0, args={"name": f"thread {n}"}),
            ]
        )


def trace_of(events):
    return json.dumps({"traceEvents": list(events), "host": "h"}, ensure_ascii=False).encode()


@pytest.fixture
def skipped(monkeypatch):
    """Forces small pieces, and gets an entry for each that the reader takes from a helper."""
    taken, skip = [], Helpers.skip_piece
    monkeypatch.setattr(source, "CHUNK_BYTES", CHUNK)
    monkeypatch.setattr(helpers, "CHUNKS_PER_PIECE", CHUNKS)
    monkeypatch.setattr(helpers, "MIN_BYTES_PER_HELPER", 1000)
    monkeypatch.setattr(Helpers, "skip_piece", lambda self: taken.append(skip(self)))
    return taken


@pytest.fixture
def started(monkeypatch):
    """Lets the helper processes finish before the reader begins, and lists them."""
    processes, start = [], Helpers.__init__

    def start_and_wait(self, *arguments):
        start(self, *arguments)
        for process in self.processes:
            process.wait()
            processes.append(process)

    monkeypatch.setattr(Helpers, "__init__", start_and_wait)
    return processes


def outcome(path, jobs):
    try:
        (run,) = reportgen.load(path, jobs=jobs, format="chrome-trace")
    except reportgen.InputError as error:
        return str(error)
    return run.extent, {name: repr(table.to_pydict()) for name, table in run.tables.items()}


@pytest.mark.slow
def test_any_pieces_give_the_same_run_and_messages(tmp_path, monkeypatch, skipped):
    def decode_here(self, job, _stack):
        with job.path.open("rb") as file:
            for start in (start for start in job.starts if chance.random() < 0.8):
                if piece := decode_piece(file, start, job.chunks, job.chunk_bytes):
                    (job.folder / str(start)).write_bytes(pickle.dumps(piece))

    monkeypatch.setattr(Helpers, "_start", decode_here)
    path = tmp_path / "trace.json"
    for seed in range(30):
        chance = random.Random(seed)
        spelling = ("correlation", "correlation_id")[: 1 + seed % 2]
        content = bytearray(trace_of(mixed_events(chance, 200, spelling)))
        for _ in range(seed % 4):
            near_a_cut = CHUNK * CHUNKS * chance.randrange(1, 15) + chance.randint(-3, 3)
            place = chance.choice([near_a_cut, chance.randrange(100, len(content))])
            content[place:place] = chance.choice(DAMAGE)
        path.write_bytes(content if seed % 5 else content[: -chance.randrange(1, 3000)])
        assert outcome(path, 3) == outcome(path, 1), seed
    assert len(skipped) > 100


@pytest.mark.slow
def test_the_command_writes_the_same_with_helper_processes(tmp_path, skipped, started):
    (path := tmp_path / "trace.json").write_bytes(trace_of(mixed_events(random.Random(1), 300)))
    page, data, written = tmp_path / "r.html", tmp_path / "r.json", []
    for jobs in (1, 3):
        words = ["build", path, "--no-config", "-q", "-o", page, "--json", data, "--jobs", jobs]
        assert run_command([*map(str, words)]) == 0
        written.append((page.read_bytes(), data.read_bytes()))
    assert written[0] == written[1]
    assert hashlib.sha256(path.read_bytes()).hexdigest().encode() in written[1][1]
    assert [process.returncode for process in started] == [0, 0]
    assert len(skipped) > 5


@pytest.mark.parametrize("program", ["false", "/no/such/python"])
def test_helpers_that_fail_lose_nothing(tmp_path, monkeypatch, skipped, started, program):
    (path := tmp_path / "trace.json").write_bytes(trace_of(mixed_events(random.Random(2), 100)))
    monkeypatch.setattr(sys, "executable", program)
    assert outcome(path, 2) == outcome(path, 1)
    assert not skipped


@pytest.mark.parametrize("encode", [gzip.compress, lambda text: text.decode().encode("utf-16")])
def test_only_plain_text_gets_helpers(tmp_path, skipped, started, encode):
    content = encode(trace_of(mixed_events(random.Random(3), 200)))
    (path := tmp_path / "trace.json").write_bytes(content)
    assert len(content) > helpers.MIN_BYTES_PER_HELPER
    assert outcome(path, 2) == outcome(path, 1)
    assert not started


@pytest.mark.slow
def test_a_file_that_changed_after_the_head_start_is_read_anew(tmp_path, skipped, started):
    (path := tmp_path / "trace.json").write_bytes(trace_of([span("old", 1, 1)] * 100))
    with helpers.decoding_ahead(path, 2):
        path.write_bytes(trace_of([span("new", 1, 1)] * 101))
        (run,) = reportgen.load(path)
    assert run["functions"]["name"].to_pylist() == ["new"]


@pytest.mark.slow
def test_a_helper_needs_neither_pandas_nor_pyarrow():
    check = "assert not {'pandas', 'pyarrow'} & {*sys.modules}"
    code = f"import sys, {decode_piece.__module__}; {check}"
    subprocess.run([sys.executable, "-c", code], check=True)
