import pytest
from builders import gpu_span, load_one, trace_text
from comparing import changes, checks, compared
from hpc_builders import Trace

import reportgen

pytestmark = pytest.mark.slow


def writing(folder, size, watts):
    text = f"""kind,name,start,end,file,bytes,host,value,unit
write,fwrite,0,2,out.dat,{size},,,
read,fread,2,4,in.dat,500,,,
counter,package,0,,,,a,{watts},W
counter,package,4,,,,a,{watts},W
"""
    return load_one(folder, text)


def passed(run, *budgets):
    return [result for result, _ in checks(reportgen.analyse([run], budgets=budgets)).values()]


def test_file_io_and_energy_explain_a_change_and_do_not_gate(tmp_path):
    report = compared(writing(tmp_path, 1000, 100), writing(tmp_path, 3000, 150))
    ((name, energy),) = changes(report, "energy").items()
    assert (name, energy["baseline"], energy["candidate"]) == ("package on a", 400, 600)
    files = changes(report, "file_io", "bytes")
    assert {name: row["change"] for name, row in files.items()} == {
        "write, fwrite, out.dat": 2,
        "read, fread, in.dat": 0,
    }
    assert energy["verdict"] == "regressed"
    assert report.passed


def test_file_io_and_energy_have_budgets(tmp_path):
    budgets = ("energy[package]<0.5kJ", "energy.energy_j<0.1Wh", "energy[package].peak_w<=100W")
    budgets += ("file_io[out.dat].bytes<=1kB", "file_io.bytes<=1kB", "file_io[read]<3s")
    assert passed(writing(tmp_path, 1000, 100), *budgets) == [True, False, True, True, False, True]


def test_a_kind_of_transfer_that_never_happened_keeps_its_budget(tmp_path):
    copy = gpu_span("Memcpy HtoD (Pinned -> Device)", 0, 5, "gpu_memcpy", bytes=64)
    budgets = ("transfers[DtoH].bytes<1B", "transfers[HtoD].bytes<1B", "transfers[DtoX].bytes<1B")
    assert passed(load_one(tmp_path, trace_text([copy])), *budgets) == [True, False, False]
    assert passed(load_one(tmp_path, trace_text([gpu_span("gemm", 0, 5)])), budgets[0]) == [False]


@pytest.mark.parametrize("has_gap", [False, True])
def test_a_kind_of_wait_is_zero_only_if_every_call_was_searched(has_gap):
    trace = Trace(2)
    trace.collective("MPI_Barrier", "barrier", [(0, 10), (10, 10)])
    if has_gap:
        trace.call(0, "MPI_Recv", 10, 20)
    budgets = ("wait_states[late_sender]<1ms", "wait_states[wait_at_barrier]<1ms")
    assert passed(trace.run(), *budgets) == [not has_gap, False]
