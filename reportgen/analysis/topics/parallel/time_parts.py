"""A parallel run's time in the parts that its efficiencies imply."""

from reportgen.analysis.core.time_parts import Part, TimeParts, scale_to, values_by_thread
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.parallel import is_parallel
from reportgen.analysis.topics.parallel.efficiency import efficiencies
from reportgen.model.operations import MPI_OPS, OPENMP_OPS, PGAS_OPS, WAITING_OPS, Op
from reportgen.units import format_count


def _useful_parts(analysis: RunAnalysis, whole: float) -> dict[Part, float]:
    """Useful time is all that is outside MPI and the OpenMP runtime, so it has I/O and sleeps."""
    if not analysis.measures_time:
        return {Part.CODE: whole}
    runtime = {*MPI_OPS, *PGAS_OPS, *OPENMP_OPS, Op.IDLE}
    values = values_by_thread(
        analysis, without=tuple(runtime | WAITING_OPS if analysis.has_openmp else runtime)
    )
    main = values[values.index.isin(analysis.main_threads)]
    return scale_to((values if analysis.has_openmp or main.empty else main).sum(), whole)


def time_parts(analysis: RunAnalysis) -> TimeParts | None:
    if not is_parallel(analysis) or (
        analysis.primary is None and analysis.run.rank_count == 1 and not analysis.has_openmp
    ):
        return None
    found, elapsed = efficiencies(analysis), analysis.run.elapsed_s
    if (useful := found.values.get("parallel_efficiency")) is None:
        return None
    outside_mpi = max(useful, found.values.get("mpi_parallel_efficiency", 1))
    amounts = _useful_parts(analysis, useful)
    amounts[Part.MPI if analysis.has_mpi else Part.COMMUNICATION] = 1 - outside_mpi
    # The threads lose the rest: between parallel regions, and at barriers and locks.
    serial = found.values.get("omp_serialisation_efficiency", 1)
    idle = min(useful / serial - useful, outside_mpi - useful) if serial else 0
    amounts[Part.IDLE_THREADS] = idle
    amounts[Part.WAITING] = amounts.get(Part.WAITING, 0) + outside_mpi - useful - idle
    if found.useful and found.useful.is_elapsed and elapsed:
        amounts[Part.STARTUP] = elapsed / found.useful.window_s - 1
    ranks = analysis.run.rank_count
    subject = f"the mean of {format_count(ranks, 'rank')}" if ranks > 1 else ""
    if analysis.has_openmp:
        subject = f"{subject} and their threads" if subject else "the mean thread"
    return TimeParts.of(amounts, subject)
