import os
import sys

import pytest
from builders import analysed, write_file
from recorded import need
from roofline_builders import likwid

import reportgen
from reportgen import InputError
from reportgen.readers.formats.recording.manifest import Cpu, Host, MeasuredCeilings
from reportgen.record import ceilings
from reportgen.record.job import CommandContext
from reportgen.record.machine import LocalMachine


def test_teams_take_whole_cores_close_together_and_spread():
    # Two sockets of three cores, each with two hardware threads.
    cpus = [Cpu(n, socket=n % 6 // 3, core=n % 3) for n in range(12)]
    assert list(ceilings.plan_teams(cpus)) == [
        (0,),
        *((0, 1), (0, 3)),
        *((0, 1, 2), (0, 2, 4)),
        *((0, 1, 2, 3), (0, 1, 3, 4)),
        tuple(range(6)),
        tuple(range(12)),
    ]


def test_a_shared_cache_counts_once():
    files = {}
    for cpu in "01":
        files |= {f"cpu{cpu}/index2/size": "512K\n", f"cpu{cpu}/index2/shared_cpu_list": cpu}
        files |= {f"cpu{cpu}/index3/size": "4096K\n", f"cpu{cpu}/index3/shared_cpu_list": "0-1"}
    assert ceilings.cache_bytes(files) == 5 << 20


@pytest.mark.parametrize(
    ("running", "others", "is_disturbed"), [(0.99, 0.1, False), (0.6, 0, True), (1, 1.5, True)]
)
def test_lost_cpus_and_other_work_spoil_a_measurement(running, others, is_disturbed):
    result = ceilings.parse_result(f"1e10 5e10 1e11 {running} {others}\n", 2, 8)
    assert result == MeasuredCeilings(2, 1e10, 5e10, 1e11, is_disturbed)


@pytest.mark.slow
def test_the_benchmark_compiles_and_runs(tmp_path):
    need("cc")
    context = CommandContext(LocalMachine(), str(tmp_path), {})
    usable = min(os.sched_getaffinity(0))
    (one,) = ceilings.run_benchmark(context, Host(memory_bytes=64 << 20, cpus=[Cpu(usable)]))
    assert one.threads == 1 and 1e7 < min(one.memory, one.fp64, one.fp32) < 1e13


@pytest.mark.slow
def test_ceilings_alone_are_stored_for_other_inputs_unless_disturbed(cli, tmp_path, monkeypatch):
    results = [MeasuredCeilings(1, 1e10, 5e10, 1e11, is_disturbed=True)]
    monkeypatch.setattr(ceilings, "run_benchmark", lambda context, host: results)
    assert cli("record", "--measure-ceilings", "-o", "machine").returncode == 2
    assert not (tmp_path / "machine").exists()
    results[0].is_disturbed = False
    assert cli("record", "--measure-ceilings", "-o", "machine").returncode == 0
    path = write_file(tmp_path / "in.txt", likwid(r=(1, 1, 9)).partition("GHz\n")[2])
    (run,) = reportgen.load(path, ceilings_from=tmp_path / "machine")
    assert analysed(run).tables["roofline"]["roof_efficiency"].tolist() == [pytest.approx(0.9)]
    with pytest.raises(InputError, match="--ceilings-from"):
        reportgen.load(tmp_path / "machine")


@pytest.mark.slow
def test_a_recording_keeps_its_ceilings(cli, tmp_path, monkeypatch):
    results = [MeasuredCeilings(1, 1e10, 5e10, 1e11)]
    monkeypatch.setattr(ceilings, "run_benchmark", lambda context, host: results)
    command = ("--tool", "cprofile", "--", sys.executable, "-c", "pass")
    assert cli("record", "--measure-ceilings", "-o", "run", *command).returncode == 0
    assert reportgen.load(tmp_path / "run")[0]["ceilings"]["value"].to_pylist() == [
        1e10,
        5e10,
        1e11,
    ]
