import gzip
import json
import os
import pickle
import subprocess
import sys

import pytest
from builders import analysed, load_one, messages, report_of, rows, write_file

import reportgen
from reportgen.readers.common import child_process
from reportgen.readers.formats.memray import reader

PROGRAM = """
import memray, sys, time
def keep(): kept.append(bytes(100_000 - sys.getsizeof(b"")))
def borrow(): return len(bytes(700_000 - sys.getsizeof(b"")))
for name in ("ALL_ALLOCATIONS", "AGGREGATED_ALLOCATIONS"):
    kept = []
    with memray.Tracker(name, memory_interval_ms=1, file_format=memray.FileFormat[name]):
        for _ in range(9):
            keep(), borrow(), time.sleep(0.003)
"""
SUMS = ("name", "total_bytes", "total_count", "unreleased_bytes", "peak_bytes")


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memray")
    subprocess.run([sys.executable, write_file(folder / "app.py", PROGRAM)], cwd=folder, check=True)
    return folder


@pytest.mark.slow
def test_memray_sums_and_history(captures):
    (run,) = reportgen.load(captures / "ALL_ALLOCATIONS", strict=True)
    report = analysed(run)
    assert rows(report, "memory", *SUMS)[:2] == [
        ("borrow", 6_300_000, 9, 0, 700_000),
        ("keep", 900_000, 9, 900_000, 900_000),
    ]
    assert ("memory_leak", "keep (app.py:3)") in rows(report, "findings", "id", "place")
    held = run["snapshots"].to_pandas().groupby("time")["bytes"].sum()
    assert held.max() == report.summary["peak_heap_bytes"] == pytest.approx(1.6e6, abs=5000)


def test_an_aggregated_capture_has_no_totals(captures, tmp_path):
    report = report_of(tmp_path, gzip.compress((captures / "AGGREGATED_ALLOCATIONS").read_bytes()))
    assert rows(report, "memory", *SUMS)[0] == ("keep", None, None, 900_000, 900_000)


def test_memray_of_another_version_or_not_installed(tmp_path, monkeypatch):
    content = b"memray\0\x01\0\0\0" + bytes(200)
    with pytest.raises(reportgen.InputError, match="install the version that recorded"):
        load_one(tmp_path, content)
    monkeypatch.setattr(reader, "find_spec", lambda _: None)
    with pytest.raises(reportgen.InputError, match="pip install memray"):
        load_one(tmp_path, content)


def test_a_cut_capture_is_not_blamed_on_memrays_version(captures, tmp_path):
    whole = (captures / "ALL_ALLOCATIONS").read_bytes()
    version = whole.index(b"memray\0") + 7
    with pytest.raises(reportgen.InputError, match="cut off or damaged"):
        load_one(tmp_path, whole[: version + 5])
    newer = whole[:version] + bytes([whole[version] + 1]) + whole[version + 1 :]
    with pytest.raises(reportgen.InputError, match="install the version that recorded"):
        load_one(tmp_path, newer)


def frames(*names):
    native = [{"name": "torch::unwind::unwind()", "filename": "??", "line": 0}]
    return native + [{"name": name, "filename": "/app/model.py", "line": 7} for name in names]


def snapshot(timed=True):
    """Weights of 4096 B and a block of 50 B are older than the history."""
    backward = [*frames(), {"name": "torch::autograd::generated::MmBackward0::apply()"}]
    history = [
        ("alloc", 8192, 1000, frames("forward", "step")),
        ("alloc", 16384, 500, frames("cache", "step")),
        ("free_requested", 8192, 1000, []),
        ("free_completed", 8192, 1000, []),
        ("free_completed", 64, 50, []),
        ("alloc", 8192, 30, backward),
        ("free_completed", 8192, 30, []),
        ("oom", None, 2**30, []),
    ]
    trace = [
        {"action": action, "addr": address, "size": size, "frames": stack}
        | ({"time_us": 1_700_000_000_000_000 + 1000 * n} if timed else {})
        for n, (action, address, size, stack) in enumerate(history)
    ]
    blocks = [
        {"address": 4096, "size": 4096, "state": "active_allocated", "frames": []},
        {"size": 8192, "state": "inactive", "frames": []},
        {"size": 512, "state": "active_allocated", "frames": frames("cache", "step")},
    ]
    segment = {"device": 1, "total_size": 2**21, "segment_type": "small", "blocks": blocks}
    return {"segments": [segment], "device_traces": [[], trace]}


@pytest.mark.slow
@pytest.mark.parametrize(("dumps", "timed"), [(pickle.dumps, True), (json.dumps, False)])
def test_a_snapshot_is_anchored_on_its_last_state(tmp_path, dumps, timed):
    run = load_one(tmp_path, dumps(snapshot(timed)), strict=True)
    report = analysed(run)
    assert rows(report, "memory", *SUMS) == [
        ("forward", 1000, 1, 0, 1000),
        ("cache", 500, 1, 512, 512),
        ("torch::autograd::generated::MmBackward0::apply()", 30, 1, 0, 0),
        ("[allocated before the history]", 0, 0, 4096, 4146),
    ]
    assert rows(report, "memory_usage", "kind", "device", "peak_bytes") == [("device", 1, 5658)]
    assert report.summary["elapsed_s"] == (pytest.approx(0.007, abs=1e-6) if timed else None)
    assert "GPU 1 ran out of memory, asked for 1.00 GiB" in messages(run)


def test_a_pickle_runs_nothing(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(reportgen.InputError, match=r"names '\w+\.mkdir'; code is never loaded"):
        load_one(tmp_path, pickle.dumps({"segments": [MakesFolder()]}))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps(snapshot())[:300], "truncated|cut off"),
        (pickle.dumps({"segments": 3}), "no list of segments"),
        # A place in the memo that would take 32 GB to reach.
        (b"\x80\x04\x8c\x08segmentsr\xff\xff\xff\x7f.", "more memory|no list of segments"),
    ],
    ids=["cut", "shape", "memo"],
)
def test_unsound_pickles_are_refused(tmp_path, content, cause):
    with pytest.raises(reportgen.InputError, match=cause):
        load_one(tmp_path, content)


@pytest.mark.slow
def test_a_pickle_that_takes_for_ever_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(child_process, "_MIN_SECONDS", 0.3)
    # A key of 60 nested pairs, each twice the one inside it, whose hash takes 2 ** 60 steps.
    content = b"\x80\x04}\x8c\x08segments" + b"2\x86" * 60 + b"Ns."
    with pytest.raises(reportgen.InputError, match="does not end"):
        load_one(tmp_path, content)
