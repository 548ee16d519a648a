"""OpenMP constructs and runtime symbols, by name."""

import pytest

from reportgen.model.openmp_constructs import Construct, construct_of, source_lines
from reportgen.model.operations import Op, classify

TAU = " [OpenMP location: file:x.f <28, 204>]"


@pytest.mark.parametrize(
    ("name", "construct", "op"),
    [
        ("!$omp parallel @a.c:1", Construct.REGION, Op.COMPUTE),
        ("!$omp do @a.f90:51", Construct.LOOP, Op.COMPUTE),
        ("!$omp implicit barrier @a.c:2", Construct.BARRIER, Op.BARRIER),
        ("!$omp critical @a.c:3", Construct.LOCK, Op.LOCK),
        ("!$omp critical sblock @a.c:3", Construct.BODY, Op.COMPUTE),
        ("!$omp task @a.c:4", Construct.TASK, Op.COMPUTE),
        ("!$omp create task @a.c:4", Construct.TASKING, Op.OPENMP),
        ("!$omp taskwait @a.c:5", Construct.TASKING, Op.OPENMP),
        ("!$omp atomic @a.c:6", Construct.ATOMIC, Op.OPENMP),
        ("omp_set_nest_lock", Construct.LOCK, Op.LOCK),
        ("omp_unset_lock", Construct.RUNTIME, Op.OPENMP),
        ("OpenMP Parallel", Construct.REGION, Op.COMPUTE),
        ("OpenMP critical", Construct.WHOLE_CRITICAL, Op.COMPUTE),
        ("OpenMP Set Lock", Construct.LOCK, Op.LOCK),
        ("OpenMP acquire mutex", Construct.LOCK, Op.LOCK),
        ("OpenMP Untied  Task run", Construct.TASK, Op.COMPUTE),
        ("OpenMP Task wait", Construct.TASKING, Op.OPENMP),
        ("parallel (parallel begin/end)" + TAU, Construct.REGION, Op.COMPUTE),
        ("paralleldo (parallel fork/join)" + TAU, Construct.CREATION, Op.OPENMP),
        ("do (barrier enter/exit)" + TAU, Construct.BARRIER, Op.BARRIER),
        ("critical (critical enter/exit)" + TAU, Construct.LOCK, Op.LOCK),
        ("critical (critical begin/end)" + TAU, Construct.BODY, Op.COMPUTE),
        ("barrier enter/exit [OpenMP]", Construct.BARRIER, Op.BARRIER),
        ("OpenMP_Sync_Region_Barrier_Implicit main", Construct.BARRIER, Op.BARRIER),
        ("main._omp_fn.0", Construct.OUTLINED, Op.COMPUTE),
        ("solve(int) [clone ._omp_fn.2]", Construct.OUTLINED, Op.COMPUTE),
        (".omp_outlined..3", Construct.OUTLINED, Op.COMPUTE),
        ("GOMP_parallel_loop_dynamic", Construct.CREATION, Op.OPENMP),
        ("GOMP_loop_nonmonotonic_dynamic_next", Construct.SCHEDULING, Op.OPENMP),
        ("GOMP_loop_end", Construct.BARRIER, Op.BARRIER),
        ("GOMP_loop_end_nowait", Construct.SCHEDULING, Op.OPENMP),
        ("GOMP_taskwait", Construct.TASKING, Op.OPENMP),
        ("GOMP_critical_name_start@@GOMP_1.0", Construct.LOCK, Op.LOCK),
        ("GOMP_atomic_start", Construct.ATOMIC, Op.OPENMP),
        ("__kmp_dispatch_next<int>", Construct.SCHEDULING, Op.OPENMP),
        ("__kmpc_reduce_nowait", Construct.REDUCTION, Op.OPENMP),
        ("__kmp_fork_barrier(int, int)", Construct.BARRIER, Op.BARRIER),
        ("kmp_flag_64<false, true>::wait", Construct.BARRIER, Op.BARRIER),
        ("__kmp_acquire_queuing_lock", Construct.LOCK, Op.LOCK),
        ("pthread_mutex_lock", None, Op.LOCK),
        ("omp_solver_step", None, Op.COMPUTE),
        ("decomp_init", None, Op.COMPUTE),
    ],
)
def test_names(name, construct, op):
    assert (construct_of(name), classify(name)) == (construct, op)


def test_a_stripped_runtime_is_known_by_its_library():
    assert construct_of("[unknown]", "libgomp.so.1.0.0") == Construct.UNNAMED
    assert construct_of("do_spin", "libgomp-a34b3233.so.1") == Construct.RUNTIME
    assert classify("[unknown]", "libomp.so.5") == Op.OPENMP
    assert classify("[unknown]", "libompitrace.so") == Op.COMPUTE


def test_source_lines():
    assert source_lines("!$omp for @omp.c:14") == ("omp.c", 14, 14)
    assert source_lines("do (loop body)" + TAU) == ("x.f", 28, 204)
    assert source_lines("OpenMP For") is None
