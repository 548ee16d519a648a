"""Real recordings. Expected values follow from what the programs do."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from builders import rows, values, write_file
from recorded import MPIRUN, manifest_in, need, record_here, report_in

import reportgen


def test_perf_samples_and_counters(record, spin, tmp_path):
    need("perf")
    done = record("--trace", "samples,counters", "--json", "r.json", "--", spin, 0.2, 0.6)
    assert (done.returncode, done.stdout) == (0, "half\n"), done.stderr
    assert (tmp_path / "out" / "report.html").exists()
    report, manifest = report_in(tmp_path / "out"), manifest_in(tmp_path / "out")
    own = values(report, "self", "samples")
    assert own["late"] / own["early"] == pytest.approx(3, rel=0.35)
    assert dict(rows(report, "counters", "name", "value"))["task-clock"] == pytest.approx(
        800, rel=0.3
    )
    assert (manifest["tool"], manifest["ended"], manifest["exit_status"]) == ("perf", "finished", 0)
    assert (report.summary["processes"], len(manifest["own_pids"])) == (1, 2)
    facts = dict(rows(report, "facts", "key", "value"))
    assert facts["Command"] == f"{spin} 0.2 0.6"
    assert {"Program CPU", "Program memory"} <= {*report.tables["counters"]["name"]}
    # The folder builds again, with its report inside, to the same result.
    first = json.loads((tmp_path / "r.json").read_text())["runs"][0]
    assert (first["name"], first["summary"]["samples"]) == ("out", report.summary["samples"])
    assert {*report.tables["diagnostics"]["level"]} <= {"info"}
    (run,) = reportgen.load(tmp_path / "out" / "data" / "perf.data")
    names = run["tracks"]["name"].take(run["samples"]["track"]).to_pylist()
    assert (run.format, names.count("spin")) == ("perf-data", report.summary["samples"])


def test_perf_starts_on_a_signal_and_stops_after_its_duration(start, spin, tmp_path):
    need("perf")
    process = start("--start-on", "USR1", "--duration", "1s", "--depth", 1, "--", spin, 0.2, 600)
    assert process.stdout.readline() == "half\n"
    process.send_signal(signal.SIGUSR1)
    assert process.wait(120) == 0
    report = report_in(tmp_path / "out")
    assert manifest_in(tmp_path / "out")["ended"] == "time up"
    assert {"early", "late", "main"} & {*values(report, "total", "samples")} == {"late"}


def test_perf_stops_at_the_size_limit(record, spin, tmp_path):
    need("perf")
    assert record("--size-limit", "20kB", "--rate", 5000, "--", spin, 0, 600).returncode == 0
    assert manifest_in(tmp_path / "out")["ended"] == "size limit"
    assert report_in(tmp_path / "out").summary["samples"] > 0


def test_a_crash_still_gives_a_report_that_says_so(record, spin, tmp_path):
    need("perf")
    assert record("--", spin, 0.2, 0, "abort").returncode == 4
    report = report_in(tmp_path / "out")
    assert report.summary["verdict"].startswith("The program was killed by SIGABRT after")
    assert "early" in values(report, "self", "samples")
    assert "killed by SIGABRT" in (tmp_path / "out" / "report.html").read_text()


def test_perf_covers_the_waits_that_have_no_samples(record, spin, tmp_path):
    need("perf")
    assert record("--", "sh", "-c", '"$0" 0.05 0; exec sleep 0.5', spin).returncode == 0
    assert reportgen.load(tmp_path / "out")[0].elapsed_s >= 0.55


def test_heaptrack_finds_the_leak(record, spin, tmp_path):
    need("heaptrack")
    assert record("--trace", "memory", "--", spin, 0, 0).returncode == 0
    memory = rows(report_in(tmp_path / "out"), "memory", "name", "unreleased_bytes", "total_count")
    assert ("leak", 10_000, 10) in memory


def test_eztrace_sweeps_over_ranks(record, ring, tmp_path):
    need("eztrace", "mpirun")
    done = record("--ranks", "1,2", "--json", "r.json", "--", *MPIRUN, "-np", 9, ring)
    assert done.returncode == 0, done.stderr
    result = json.loads((tmp_path / "r.json").read_text())
    assert [row["size"] for row in result["tables"]["scaling"]] == [1, 2]
    two = result["runs"][1]
    sent = [(m["sender"], m["receiver"], m["count"], m["bytes"]) for m in two["tables"]["messages"]]
    assert (two["name"], sorted(sent)) == ("ranks-2", [(0, 1, 5, 5000), (1, 0, 5, 5000)])
    ranks = manifest_in(tmp_path / "out" / "ranks-2")["ranks"]
    assert [(one["rank"], bool(one["cpus"])) for one in ranks] == [(0, True), (1, True)]


def test_a_sleep_is_not_charged_to_the_function_before_it(record, nap, tmp_path):
    need("eztrace", "mpirun", "perf")
    done = record("--", *MPIRUN, "-np", 1, nap)
    assert done.returncode == 0, done.stderr
    totals = values(report_in(tmp_path / "out"), "total", "time")
    assert totals["work"] < 0.7 * totals["main"]


def test_the_counting_of_ranks_adds_no_process_and_no_rank(record, nap, tmp_path):
    need("mpirun", "perf")
    done = record("--trace", "samples,counters", "--", *MPIRUN, "-np", 2, nap)
    assert done.returncode == 0, done.stderr
    report = report_in(tmp_path / "out")
    assert (report.summary["processes"], rows(report, "nodes", "ranks")) == (2, [(2,)])


CALLS = "def step(): return bytearray(300_000)\nkept = [step() for _ in range(7)]\n"


def test_cprofile_inside_a_launcher_gives_each_rank_a_file(record, tmp_path):
    need("mpirun")
    (tmp_path / "app.py").write_text(CALLS)
    done = record("--tool", "cProfile", "--", *MPIRUN, "-n", 2, "python", "app.py")
    assert done.returncode == 0, done.stderr
    report = report_in(tmp_path / "out")
    assert (report.summary["ranks"], values(report, "calls")["step"]) == (2, 14)


def test_cprofile_shows_nothing_of_its_wrapper(tmp_path):
    code = "import os\ndef stop(): os.kill(os.getpid(), 15)\nstop()"
    report = report_in(record_here(tmp_path / "a", sys.executable, "-c", code))
    own = {"<module>", "stop", "<built-in method posix.kill>", "<built-in method posix.getpid>"}
    assert {*values(report, "calls")} == own
    log = record_here(tmp_path / "b", sys.executable, "-c", "1 / 0") / "data" / "stderr.txt"
    assert re.findall(r'File "(.*)"', log.read_text()) == ["<string>"]


def test_after_a_late_start_cprofile_keeps_the_time_of_running_calls(tmp_path):
    code = f"import os\ndef cheap(): pass\nos.kill({os.getpid()}, {signal.SIGUSR1:d})\n"
    code += "while True:\n    for _ in range(100_000): pass\n    cheap()"
    folder = record_here(tmp_path, sys.executable, "-c", code, start_on="SIGUSR1", duration=0.3)
    report = report_in(folder)
    own = values(report)
    assert own["[cut off]"] > 10 * own["cheap"]
    assert "would save" not in report.summary["verdict"]


def later_pythons():
    """From 3.12 on, as far as they are installed."""
    homes = [*os.environ["PATH"].split(":"), *Path.home().glob(".pyenv/versions/*/bin")]
    found = {
        path.name: path
        for home in homes
        for path in Path(home).glob("python3.1[2-9]")
        if "shims" not in path.parts
    }
    return [found[name] for name in sorted(found)]


BESIDE_A_SLEEPER = """
import threading, time
def nap():
    while True: time.sleep(0.01)
def busy():
    end = time.perf_counter() + 0.3
    while time.perf_counter() < end:
        for _ in range(20000): pass
threading.Thread(target=nap, daemon=True).start()
"""


@pytest.mark.parametrize("delay", [None, 0.01])
@pytest.mark.parametrize("python", [Path(sys.executable), *later_pythons()], ids=lambda p: p.name)
def test_cprofile_keeps_other_threads_out(tmp_path, python, delay):
    wait = "import glob\nwhile not glob.glob('out/data/.work/go'): pass\ntime.sleep(0.1)\n"
    code = BESIDE_A_SLEEPER + wait + "busy()"
    folder = record_here(tmp_path / "out", python, "-c", code, delay=delay, cwd=str(tmp_path))
    report = report_in(folder)
    assert values(report, "total")["busy"] >= 300_000
    assert values(report, "calls").get("<built-in method time.sleep>", 0) <= 1
    assert "nap" not in values(report, "calls") and "mixes" not in report.summary["verdict"]


def test_memray(record, tmp_path):
    (tmp_path / "app.py").write_text(CALLS)
    assert record("--trace", "memory", "--", "app.py").returncode == 0
    total = dict(rows(report_in(tmp_path / "out"), "memory", "name", "total_bytes"))
    assert total["step"] == pytest.approx(7 * 300_000, rel=0.001)
    assert not {"_run_tracker", "run_path", "_run_code", "get_importer"} & {*total}


@pytest.mark.parametrize(("sleep", "status", "failure"), [(0.3, 3, "status 3"), (600, 0, "before")])
def test_a_profiler_that_ends_first_hides_no_failure(tmp_path, monkeypatch, sleep, status, failure):
    """As py-spy does, the stand-in kills its child and reports success."""
    monkeypatch.setattr("reportgen.record.supervisor._MAX_EXIT_S", 60 if status else 0)
    stand_in = """#!/bin/sh
echo 'main 1' >"$5"
while [ "$1" != -- ]; do shift; done; shift
"$@" & until [ -e started ]; do sleep 0.01; done; kill -KILL $!
"""
    write_file(tmp_path / "py-spy", stand_in).chmod(0o755)
    code = f"import time; open('started', 'w'); time.sleep({sleep}); exit(3)"
    where = {"cwd": str(tmp_path), "env": {"PATH": f"{tmp_path}:{os.environ['PATH']}"}}
    out = record_here(tmp_path / "out", sys.executable, "-c", code, tool="py-spy", **where)
    assert (manifest_in(out)["ended"], manifest_in(out)["exit_status"]) == ("failure", status)
    assert failure in report_in(out).summary["verdict"]


def test_py_spy_keeps_the_exit_status(record, tmp_path):
    code = (
        "import sys, time\ndef burn():\n while time.process_time() < 1: pass\nburn(); sys.exit(3)"
    )
    assert record("--", "python", "-c", code).returncode == 4
    manifest = manifest_in(tmp_path / "out")
    assert (manifest["tool"], manifest["exit_status"]) == ("py-spy", 3)
    if not manifest["profiles"]:
        pytest.skip("this kernel does not let py-spy read other processes")
    names = values(report_in(tmp_path / "out"), "total", "samples")
    assert "burn" in names and not [name for name in names if "keep_status" in name]


OPTIMISED = """#include <time.h>
static inline void inlined(void) { for (volatile int i = 0; i < 200000; i++); }
__attribute__((noinline)) int inner(void) { while (clock() < 100000) inlined(); return 0; }
__attribute__((noinline)) int outer(void) { volatile char big[9000]; big[0] = inner(); return 0; }
int main(void) { volatile int status = outer(); return status; }
"""


@pytest.mark.slow
def test_stacks_are_whole_and_have_lines_without_frame_pointers(tmp_path):
    need("perf", "cc", "addr2line")
    source = write_file(tmp_path / "app.c", OPTIMISED)
    flags = ["-g", "-O2", "-fomit-frame-pointer"]
    subprocess.run(["cc", *flags, source, "-o", tmp_path / "app"], check=True)
    out = record_here(tmp_path / "out", tmp_path / "app", tool="perf")
    total = values(report_in(out), "total", "samples")
    assert total["main"] >= total["outer"] >= total["inlined"] > 0
    assert f"{source}:2 (inlined)" in (out / "data" / "perf.txt").read_text()
