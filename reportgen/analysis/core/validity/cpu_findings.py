"""Runs whose threads did not get the CPUs that they wanted."""

from collections.abc import Callable, Iterator

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.core.run_identity import cpu_count_of, describe_workers
from reportgen.analysis.core.validity.cpu_use import CpuUse, cpu_use_by_node
from reportgen.analysis.findings.finding import Basis, Doubt, Evidence, Finding, Severity
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.units import format_count, percent, seconds

# Independent threads lose nothing by a short queue, and many pools have twice as many as CPUs.
_MAX_THREADS_PER_CPU = 2
# Shorter waits arise on any machine, as a program starts.
_MIN_WAIT_S = 0.05
_HIGH_SHARE = 0.4
_EVIDENCE = Evidence("information", "See the machine")
_LOOKS_FOR = "a shortage of CPUs"
_BINDING_SAMPLE = """\
OMP_PLACES=cores OMP_PROC_BIND=spread ./app
mpirun --map-by slot:PE=$OMP_NUM_THREADS ./app    # Open MPI
srun --cpus-per-task=$OMP_NUM_THREADS ./app       # Slurm"""


def shortage_of_cpus(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    """For each cause, the node on which it is worst."""
    nodes = cpu_use_by_node(analysis)
    checks: tuple[Callable[[RunAnalysis, CpuUse, Thresholds], Finding | None], ...]
    checks = (_check_quota, _check_crowding, _check_other_load)
    for check in checks:
        if found := [one for node in nodes if (one := check(analysis, node, thresholds))]:
            yield max(found, key=lambda finding: finding.value)


def _on_node(analysis: RunAnalysis, node: CpuUse) -> Prose:
    return (" on ", Name(node.host)) if node.host and len(cpu_use_by_node(analysis)) > 1 else ()


def _severity(share: float) -> Severity:
    return "high" if share >= _HIGH_SHARE else "medium"


def _spoiled(analysis: RunAnalysis, *more: Basis) -> frozenset[Basis]:
    """Samples of CPU time do not count the time for which a thread stood in the queue."""
    metric = analysis.primary
    counts_cpu_time = metric and metric.sampled and analysis.counts_running(metric)
    spoiled = {Basis.ELAPSED, Basis.WAITS, *more}
    return frozenset(spoiled if counts_cpu_time else {*spoiled, Basis.WORKER_TIMES})


def _consequence(node: CpuUse) -> str:
    if node.is_in_step:
        return "the elapsed time, the waits and the parallel efficiency are not the program's own"
    return "the elapsed time is not the program's own"


def _check_quota(analysis: RunAnalysis, node: CpuUse, thresholds: Thresholds) -> Finding | None:
    if not (node.quota_cpus and node.throttled_s and node.watched_s):
        return None
    # The kernel sums the time over the CPUs on which it stopped a thread.
    share = min(1, node.throttled_s / min(node.workers, node.cpus or node.workers) / node.watched_s)
    threshold = CPU_QUOTA.threshold(thresholds)
    if share < threshold or node.throttled_s < _MIN_WAIT_S:
        return None
    quota = f"{node.quota_cpus:.3g} CPU{'' if node.quota_cpus == 1 else 's'}"
    what = f"A quota of {quota} stopped the program for {percent(share)} of the time"
    title = (what, *_on_node(analysis, node))
    step = "Raise the CPU limit of the container or job (docker --cpus, Kubernetes' limits.cpu)"
    if node.workers > 1:
        step += f", or run at most {format_count(max(int(node.quota_cpus), 1), 'thread')}"
    return Finding(
        id=CPU_QUOTA.id,
        severity=_severity(share),
        title=title,
        value=share,
        threshold=threshold,
        measured=(
            f"With {format_count(node.workers, 'busy thread')}, its cgroup used up the quota and "
            f"was throttled for {seconds(node.throttled_s)}, summed over CPUs.",
        ),
        place="CPU quota",
        next_step=(f"{step}. Then record again.",),
        evidence=_EVIDENCE,
        problem=(
            *title,
            f", so {_consequence(node)}",
        ),
        doubt=Doubt(_spoiled(analysis, Basis.SPARE_CPUS)),
    )


def _who_ran(node: CpuUse) -> str:
    if node.is_in_step and node.workers == node.ranks * node.team_size:
        return describe_workers((node.ranks, node.team_size))
    return format_count(node.workers, "thread")


def _fitting_layout(node: CpuUse, cpus: int) -> str:
    if node.ranks == 1:
        return f"OMP_NUM_THREADS={min(cpus, node.team_size)}"
    if node.team_size == 1:
        return f"at most {format_count(cpus, 'rank')} on each node"
    return f"ranks times threads at most {cpus} on each node"


def crowded_pool(analysis: RunAnalysis) -> Finding | None:
    """Any more busy threads than CPUs. They may do no harm, but cannot show how a pool scales."""
    pools = (node for node in cpu_use_by_node(analysis) if not node.is_in_step)
    found = (_check_crowding(analysis, node, DEFAULT_THRESHOLDS, per_cpu=1) for node in pools)
    return next(filter(None, found), None)


def _check_crowding(
    analysis: RunAnalysis, node: CpuUse, thresholds: Thresholds, per_cpu: int = _MAX_THREADS_PER_CPU
) -> Finding | None:
    """More threads than CPUs, on the node or within one rank's binding."""
    is_rank_bound = node.rank_cpus is not None and node.rank_cpus < min(
        node.team_size, node.cpus or node.team_size
    )
    workers, cpus = (node.team_size, node.rank_cpus) if is_rank_bound else (node.workers, node.cpus)
    if not cpus or workers <= cpus:
        return None
    waited = node.share_of_time(node.ready_s)
    is_bound = is_rank_bound or cpus < (node.machine_cpus or 0)
    is_crowded = (workers > per_cpu * cpus or (is_bound and workers == per_cpu * cpus)) and bool(
        waited or node.is_saturated
    )
    # Helper threads of a runtime do not make a job's ranks and teams too many.
    if not (is_rank_bound or node.ranks * node.team_size > cpus or is_crowded):
        return None
    rule = BOUND_THREADS if is_bound else OVERSUBSCRIPTION
    share, threshold = 1 - cpus / workers if waited is None else waited, rule.threshold(thresholds)
    if share < threshold:
        return None

    who = f"Each rank's {workers} threads" if is_rank_bound else _who_ran(node)
    what = f"{who} shared {format_count(cpus, 'CPU')}"
    if is_bound and not is_rank_bound:
        what = f"{who} were confined to {cpus} of the machine's {node.machine_cpus} CPUs"
    # A headline has room for two numbers.
    are_ranks = node.is_in_step and node.team_size == 1
    crowding = format_count(workers, "rank" if are_ranks else "thread")
    crowding += f" {'were confined to' if is_bound else 'shared'} {format_count(cpus, 'CPU')}"
    kind = "Binding" if is_bound else "Oversubscription"
    measured = (
        f"While all are busy, each must wait for a CPU during {percent(share)} of the time."
        if waited is None
        else f"The mean thread was ready to run but had no CPU during {percent(share)} of the time."
    )
    if node.is_in_step:
        measured += " Their turns look like imbalance, serial code and slow communication."
    step = (
        f"Record again with {_fitting_layout(node, cpus)}, or on a machine with {workers} CPUs."
        if node.is_in_step
        else f"More than {format_count(cpus, 'busy thread')} cannot run at once here. Use as many "
        "threads as CPUs, or record on a machine like the one that the program is meant for."
    )
    if is_bound:
        step = (
            "Give each thread a CPU of its own, and record again. Check the launcher's binding, "
            "taskset, the job's or container's set of CPUs, OMP_PLACES and OMP_PROC_BIND."
        )
    where = _on_node(analysis, node)
    # A pool that fills the machine loses no time, and its samples are right.
    matters = node.is_in_step or is_bound or Basis.WORKER_TIMES in _spoiled(analysis)
    effect = _consequence(node) if node.is_in_step else "they spent much of their time in a queue"
    return Finding(
        id=rule.id,
        severity=("high" if node.is_in_step else _severity(share)) if matters else "low",
        title=(f"{kind}: {what[0].lower()}{what[1:]}", *where),
        value=share,
        threshold=threshold,
        measured=(measured,),
        place="CPU binding" if is_bound else "CPU count",
        next_step=(step,),
        evidence=_EVIDENCE,
        problem=(
            crowding if is_bound else f"The run was oversubscribed: {crowding}",
            *where,
            f", so {effect}",
        ),
        sample=_BINDING_SAMPLE if is_bound and node.is_in_step else "",
        doubt=Doubt(_spoiled(analysis, Basis.SPARE_CPUS)),
    )


def _lost_to_others_s(node: CpuUse) -> float | None:
    """The part of the threads' time without a CPU that their own number does not explain."""
    if node.ready_s is None or not node.watched_s:
        return None
    if node.other_cpu_s is None:
        fits = node.workers == 1 or (node.workers <= (node.cpus or 0) and not node.usable_cpus)
        return node.ready_s if fits else None
    # A hypervisor takes its share from a thread that seems to run.
    stolen = (node.steal_s or 0) * min(1, node.workers / (node.cpus or node.workers))
    # Others may run just because the quota leaves the CPUs free.
    ready = max(node.ready_s - (node.throttled_s or 0), 0)
    return min(ready, node.other_cpu_s * max(1, node.workers / (node.cpus or 1))) + stolen


def _check_other_load(
    analysis: RunAnalysis, node: CpuUse, thresholds: Thresholds
) -> Finding | None:
    lost, threshold = _lost_to_others_s(node), BUSY_MACHINE.threshold(thresholds)
    share = node.share_of_time(lost)
    if not (lost and share and node.watched_s) or share < threshold or lost < _MIN_WAIT_S:
        return None
    if node.other_cpu_s is None:
        measured = (
            f"It was preempted for {seconds(lost)} in all. The recording does not show what ran "
            "instead: other processes, or nothing, if a CPU quota or a narrow binding stopped it."
        )
    else:
        others, stolen = (one / node.watched_s for one in (node.other_cpu_s, node.steal_s or 0))
        of_cpus = f" of the {format_count(node.cpus, 'CPU')} that it could use" if node.cpus else ""
        measured = f"On average, other processes took {others:.2f}{of_cpus or ' CPUs'}"
        measured += f", and the hypervisor {stolen:.2f}." if stolen >= _MIN_WAIT_S else "."
    what = ("The machine was busy", *_on_node(analysis, node))
    what = (*what, f": the program waited for a CPU during {percent(share)} of the time")
    return Finding(
        id=BUSY_MACHINE.id,
        severity=_severity(share),
        title=what,
        value=share,
        threshold=threshold,
        measured=(measured,),
        place="other processes",
        next_step=(
            "Record again on an idle machine, or on CPUs that are reserved for the program, as by "
            "srun --exclusive.",
        ),
        evidence=_EVIDENCE,
        problem=(
            *what,
            f", so {_consequence(node)}",
        ),
        # At worst, each thread's wait holds up all the others in turn.
        doubt=Doubt(_spoiled(analysis), explains_s=lost),
    )


def _knows_cpus(analysis: RunAnalysis) -> bool:
    run = analysis.run
    return bool(len(run["node_loads"]) or len(run["switches"]) or cpu_count_of(run))


OVERSUBSCRIPTION = RunRule(
    id="oversubscription",
    default_threshold=0.1,
    looks_for=_LOOKS_FOR,
    description=(
        "A node has more ranks and OpenMP threads than CPUs, or more than twice as many other "
        "busy threads, and they wait for a CPU during 10 % of the time."
    ),
    check=shortage_of_cpus,
    has_data=_knows_cpus,
)
BOUND_THREADS = RunRule(
    id="bound_threads",
    default_threshold=0.1,
    looks_for=_LOOKS_FOR,
    description=(
        "The threads of the program, or of one rank, are confined to too few of the machine's "
        "CPUs, and wait for one during 10 % of the time."
    ),
    check=shortage_of_cpus,
    has_data=_knows_cpus,
)
CPU_QUOTA = RunRule(
    id="cpu_quota",
    default_threshold=0.1,
    looks_for=_LOOKS_FOR,
    description="A cgroup's CPU quota stops the program for 10 % of the time.",
    check=shortage_of_cpus,
    has_data=_knows_cpus,
)
BUSY_MACHINE = RunRule(
    id="busy_machine",
    default_threshold=0.2,
    looks_for=_LOOKS_FOR,
    description=(
        "Other processes or the hypervisor keep the mean thread from a CPU for 20 % of the time."
    ),
    check=shortage_of_cpus,
    has_data=_knows_cpus,
)
