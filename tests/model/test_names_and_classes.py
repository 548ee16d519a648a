"""Demangling, module labels and operation classes."""

import pytest

from reportgen.model.operations import Op, classify, classify_kernel, transfer_kind
from reportgen.model.symbols import demangle, module_label
from reportgen.units import compact


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        (
            "_ZN8geometry6Sphere9intersectERKNS_3RayE",
            "geometry::Sphere::intersect(geometry::Ray const&)",
        ),
        ("__Z3addii", "add(int, int)"),
        ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
        ("_RNvCs1234_7mycrate4main", "mycrate::main"),
        (
            "_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$Drop$GT$::drop::h0123456789abcdef",
            "<alloc::vec::Vec<T> as Drop>::drop",
        ),
        ("?add@@YAHHH@Z", "int __cdecl add(int, int)"),
    ],
)
def test_mangled_names(symbol, name):
    assert demangle(symbol) == name


@pytest.mark.parametrize("name", ["", "main", "_Zebra", "_Run", "??", "?", "_Z\0", "a..b", "_Zé"])
def test_other_names_stay(name):
    assert demangle(name) == name


@pytest.mark.parametrize(
    ("path", "label"),
    [
        ("/usr/lib/libc.so.6", "libc.so.6"),
        ("C:\\src\\app.py", "app.py"),
        ("/lib/json/__init__.py", "json/__init__.py"),
        ("[anon:dalvik/jit]", "[anon:dalvik/jit]"),
    ],
)
def test_module_labels(path, label):
    assert module_label(path) == label


@pytest.mark.parametrize(
    ("name", "module", "op"),
    [
        ("PMPI_Isend", "", Op.MPI_POINT_TO_POINT),
        ("mpi_allreduce_", "", Op.MPI_COLLECTIVE),
        ("MPI_Barrier", "", Op.MPI_SYNC),
        ("MPI_File_write_at_all", "", Op.MPI_COLLECTIVE_IO),
        ("MPI_Get_count", "", Op.MPI_OTHER),
        ("gomp_team_barrier_wait_end", "", Op.BARRIER),
        ("__GI___libc_write", "libc.so.6", Op.IO),
        ("cfree@GLIBC_2.2.5", "libc.so.6", Op.MEMORY),
        ("pthread_mutex_lock", "", Op.LOCK),
        ("<built-in method time.sleep>", "built-in", Op.WAIT),
        ("cudaStreamSynchronize", "", Op.DEVICE_WAIT),
        ("clear_page", "[kernel.kallsyms]", Op.SYSTEM),
        ("wait", "threading.py", Op.WAIT),
        ("read", "parser.py", Op.COMPUTE),
        ("cube", "", Op.COMPUTE),
        ("read_config", "", Op.COMPUTE),
    ],
)
def test_operation_classes(name, module, op):
    assert classify(name, module) == op


def test_communication_kernels():
    assert classify_kernel("ncclDevKernel_AllReduce") == Op.COMMUNICATION_KERNEL
    assert classify_kernel("void gemm<nccl>()") == Op.KERNEL


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("Memcpy HtoD (Pageable -> Device)", "HtoD"),
        ("Memcpy DtoD (Device -> Device)", "DtoD"),
        ("Memcpy PtoP (Device -> Device)", "PtoP"),
        ("Memcpy HtoH (Pinned -> Pinned)", "HtoH"),
        ("Memcpy HtoA (Pageable -> Array)", "HtoD"),
        ("MemcpyD2H", "DtoH"),
        ("MEMCPYHtoD", "HtoD"),
        ("CopyDeviceToHost", "DtoH"),
        ("Memset (Device)", "memset"),
        ("async-copy", "copy"),
    ],
)
def test_transfer_kinds(name, kind):
    assert transfer_kind(name) == kind


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("<built-in method run_backward of Engine object at 0x7fa726b347e0>", "run_backward"),
        (
            "Lorg/mozilla/Scriptable;.createSlot(Ljava/lang/String;)V",
            "Scriptable.createSlot",
        ),
        ("void ns::solve<std::vector<double>>(std::vector<double> const&)", "ns::solve<…>(…)"),
    ],
)
def test_long_names_keep_their_telling_part(name, short):
    assert compact(name, 30) == short
    assert compact(name, 100) == name
