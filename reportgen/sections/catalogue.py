"""The list of the built-in sections, in the order of the report."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from operator import attrgetter
from typing import Any, NamedTuple

from reportgen.analysis.core.hotspots import has_costs
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.run_report import RunReport
from reportgen.analysis.topics import (
    benchmarks,
    counters,
    file_io,
    frame_timing,
    gpu,
    jvm,
    memory,
    mpi,
    openmp,
    ranks,
    resources,
    roofline,
    source,
)
from reportgen.analysis.topics.gpu import kernels
from reportgen.analysis.topics.parallel import is_parallel
from reportgen.sections.blocks import Absent, Block, Section, SectionContent
from reportgen.sections.colours import Colours
from reportgen.sections.context import Context
from reportgen.sections.core.charts import charts_section
from reportgen.sections.core.functions import functions_section
from reportgen.sections.core.hotspots import hotspots_section
from reportgen.sections.core.information import diagnostics_section, information_section
from reportgen.sections.core.key_figures import key_figures_section
from reportgen.sections.core.parts import PictureBuilder
from reportgen.sections.core.summary import findings_section, summary_section
from reportgen.sections.spec import Group, Scope, SectionSpec
from reportgen.sections.timeline.section import run_timeline_section


def _import_and_call(module: str, function: str, *arguments: object) -> Any:
    return getattr(import_module(module), function)(*arguments)


def _lazy(module: str, function: str = "section") -> Callable[..., Any]:
    """A function of a module below `sections`, which is imported only when it is called."""
    return partial(_import_and_call, f"reportgen.sections.{module}", function)


def _applying_specs(context: Context) -> list[SectionSpec]:
    """The sections that apply to a run and add to others."""
    adding = (one for one in SECTIONS if one.summary_part or one.hotspots_part or one.profile_part)
    return [spec for spec in adding if spec.applies(context.analysis)]


def picture_builders(context: Context) -> list[PictureBuilder]:
    return [
        one.finding_picture
        for one in SECTIONS
        if one.finding_picture and one.applies(context.analysis)
    ]


def build_key_figures(context: Context) -> SectionContent:
    """The figures and charts of a run, with the parts of all the sections that apply to it."""
    builders = (one.summary_part for one in _applying_specs(context))
    return key_figures_section(context, [build(context) for build in builders if build])


def _build_hotspots(context: Context) -> SectionContent | Absent:
    builders = (one.hotspots_part for one in _applying_specs(context))
    return hotspots_section(context, (build(context) for build in builders if build))


def profile_parts(context: Context) -> dict[str, object]:
    """What the sections that apply to a run add to the viewer's data on functions."""
    builders = (one.profile_part for one in _applying_specs(context))
    return {key: value for build in builders if build for key, value in build(context).items()}


def is_profile(analysis: RunAnalysis) -> bool:
    """Benchmark results alone have no findings, and lack nothing that a profile would record."""
    return not benchmarks.has_only_benchmarks(analysis.run)


def _measures_code(analysis: RunAnalysis) -> bool:
    has_only_rates = frame_timing.has_only_frames(analysis) or roofline.has_only_throughputs(
        analysis
    )
    return is_profile(analysis) and not has_only_rates


def _build_findings(context: Context) -> SectionContent | None:
    # A plug-in may have some for benchmarks too.
    has_any = is_profile(context.analysis) or context.report.findings
    return findings_section(context, picture_builders(context)) if has_any else None


def _has_costs(context: Context) -> bool:
    return has_costs(context.analysis)


SECTIONS = (
    SectionSpec(
        "summary",
        "Summary",
        "Gives the headline, the bar of the run's time, and what was measured.",
        build=summary_section,
        has_content=lambda _: True,
        is_main=True,
        is_opening=True,
        prints_help=False,
    ),
    SectionSpec(
        "findings",
        "Findings",
        "Lists what is worth changing, ranked by the time that a fix could save.",
        build=_build_findings,
        is_main=True,
        is_opening=True,
        prints_help=False,
    ),
    SectionSpec(
        "key-figures",
        "Key figures",
        "Gives the key figures and the charts of where the time went.",
        build=build_key_figures,
        has_content=lambda _: True,
        is_main=True,
        is_opening=True,
        prints_help=False,
    ),
    SectionSpec(
        "benchmarks",
        "Benchmarks",
        "Lists each benchmark's results, with its samples, parameter scans and thread scaling.",
        applies=benchmarks.TOPIC.applies,
        build=_lazy("topics.benchmarks.section"),
        has_content=lambda _: True,
        summary_part=_lazy("topics.benchmarks.section", "summary_part"),
    ),
    SectionSpec(
        "efficiency",
        "Parallel efficiency",
        "Splits the efficiency of an MPI or OpenMP run into load balance, communication and more.",
        Group.PARALLEL,
        applies=is_parallel,
        build=_lazy("topics.parallel.efficiency"),
        summary_part=_lazy("topics.parallel.summary", "summary_part"),
        finding_picture=_lazy("topics.parallel.pictures", "finding_picture"),
    ),
    SectionSpec(
        "ranks",
        "Rank groups",
        "Groups the ranks of a large job that behave alike, and names those that fit no group.",
        Group.PARALLEL,
        applies=ranks.TOPIC.applies,
        build=_lazy("topics.ranks.section"),
    ),
    SectionSpec(
        "mpi",
        "MPI",
        "Shows the time in MPI calls by function, rank and caller.",
        Group.PARALLEL,
        applies=mpi.TOPIC.applies,
        build=_lazy("topics.mpi.calls"),
        record_command="mpirun eztrace -t openmpi ./app, or Score-P",
        is_always_named=True,
    ),
    SectionSpec(
        "communication",
        "Communication",
        "Shows which ranks exchange messages, how many, and of what size.",
        Group.PARALLEL,
        applies=mpi.TOPIC.applies,
        build=_lazy("topics.mpi.traffic"),
        record_command="SCOREP_ENABLE_TRACING=true mpirun ./app, built with Score-P",
    ),
    SectionSpec(
        "waits",
        "Wait states",
        "Shows where ranks wait for each other, and which ranks and code make them wait.",
        Group.PARALLEL,
        applies=mpi.TOPIC.applies,
        build=_lazy("topics.mpi.waits"),
        record_command="SCOREP_ENABLE_TRACING=true mpirun ./app, built with scorep mpicc",
    ),
    SectionSpec(
        "openmp",
        "OpenMP",
        "Splits the time of each parallel region into work, imbalance and overhead.",
        Group.PARALLEL,
        applies=openmp.TOPIC.applies,
        build=_lazy("topics.openmp.section"),
        record_command="eztrace -t openmp ./app, or Score-P",
        is_always_named=True,
        summary_part=_lazy("topics.openmp.summary", "summary_part"),
        hotspots_part=_lazy("topics.openmp.hotspots", "hotspots_part"),
        profile_part=_lazy("topics.openmp.hotspots", "profile_part"),
    ),
    SectionSpec(
        "devices",
        "GPU",
        "Shows how busy each GPU was, and why it was idle.",
        Group.DEVICES,
        applies=gpu.TOPIC.applies,
        build=_lazy("topics.gpu.devices"),
        record_command="nsys profile ./app, or torch.profiler.profile(activities=[CPU, CUDA])",
        is_always_named=True,
        summary_part=_lazy("topics.gpu.summary", "summary_part"),
        finding_picture=_lazy("topics.gpu.summary", "finding_picture"),
    ),
    SectionSpec(
        "steps",
        "Steps",
        "Gives the time of each training step or iteration, and what it was spent on.",
        Group.DEVICES,
        group_without_devices=Group.PARALLEL,
        applies=gpu.TOPIC.applies,
        build=_lazy("topics.gpu.steps"),
    ),
    SectionSpec(
        "kernels",
        "Kernels",
        "Lists the GPU kernels by their time, with the operators that launched them.",
        Group.DEVICES,
        applies=kernels.TOPIC.applies,
        build=_lazy("topics.gpu.kernels.section"),
    ),
    SectionSpec(
        "launches",
        "Launches",
        "Shows the host's calls to the GPU runtime, and how long launched work waited to start.",
        Group.DEVICES,
        applies=kernels.TOPIC.applies,
        build=_lazy("topics.gpu.kernels.launches"),
    ),
    SectionSpec(
        "transfers",
        "Transfers",
        "Gives the size, time and rate of the copies to, from and between GPUs.",
        Group.DEVICES,
        applies=kernels.TOPIC.applies,
        build=_lazy("topics.gpu.kernels.transfers"),
    ),
    SectionSpec(
        "collectives",
        "Collectives",
        "Shows the collective operations of libraries such as NCCL, and which ranks came late.",
        Group.DEVICES,
        group_without_devices=Group.PARALLEL,
        applies=gpu.TOPIC.applies,
        build=_lazy("topics.gpu.collectives"),
    ),
    SectionSpec(
        "frames",
        "Frames",
        "Gives the frame rate, the frame times, late and dropped frames, and what limits them.",
        Group.DEVICES,
        group_without_devices=Group.NONE,
        applies=frame_timing.TOPIC.applies,
        build=_lazy("topics.frame_timing"),
        summary_part=_lazy("topics.frame_timing", "summary_part"),
        finding_picture=_lazy("topics.frame_timing", "finding_picture"),
    ),
    SectionSpec(
        "hotspots",
        "Hotspots",
        "Lists functions and modules by their own cost and by their cost with callees.",
        Group.CODE,
        applies=_measures_code,
        build=_build_hotspots,
        has_content=attrgetter("analysis.primary"),
        record_command="perf record -g ./app; perf script --header -F +pid > perf.txt",
    ),
    SectionSpec(
        "functions",
        "Function view",
        "Shows the call paths as flame graphs and as top-down and bottom-up trees.",
        Group.CODE,
        applies=_measures_code,
        build=functions_section,
        has_content=_has_costs,
    ),
    SectionSpec(
        "slices",
        "Hotspots over time",
        "Shows when in the run each of the costliest functions was busy.",
        Group.CODE,
        applies=source.TOPIC.applies,
        build=_lazy("topics.source.time_slices"),
    ),
    SectionSpec(
        "counters",
        "Counters",
        "Shows hardware counters: the top-down tree, cache and branch misses, and memory traffic.",
        Group.CODE,
        applies=counters.TOPIC.applies,
        build=_lazy("topics.counters.section"),
        record_command="perf stat -d -o counters.txt ./app",
        is_always_named=True,
        summary_part=_lazy("topics.counters.section", "summary_part"),
        finding_picture=_lazy("topics.counters.section", "finding_picture"),
        hotspots_part=_lazy("topics.counters.hotspots", "hotspots_part"),
    ),
    SectionSpec(
        "roofline",
        "Roofline",
        "Places regions and kernels below the machine's ceilings, and says what bounds each.",
        Group.CODE,
        applies=roofline.has_points,
        build=_lazy("topics.roofline"),
        summary_part=_lazy("topics.roofline", "summary_part"),
        finding_picture=_lazy("topics.roofline", "finding_picture"),
    ),
    SectionSpec(
        "jvm",
        "JVM",
        "Shows a JVM's garbage collection, contended locks, other waits and allocated classes.",
        Group.CODE,
        applies=jvm.TOPIC.applies,
        build=_lazy("topics.jvm"),
        summary_part=_lazy("topics.jvm", "summary_part"),
        finding_picture=_lazy("topics.jvm", "finding_picture"),
    ),
    SectionSpec(
        "memory",
        "Memory",
        "Shows the memory in use over time, and the code that allocated and held it.",
        Group.CODE,
        applies=memory.TOPIC.applies,
        build=_lazy("topics.memory.section"),
        record_command="heaptrack ./app, or memray run app.py",
        is_always_named=True,
        summary_part=_lazy("topics.memory.summary", "summary_part"),
        finding_picture=_lazy("topics.memory.summary", "finding_picture"),
    ),
    SectionSpec(
        "io",
        "File I/O",
        "Shows the reads, writes and metadata calls by layer, size, time, file and rank.",
        Group.CODE,
        applies=file_io.TOPIC.applies,
        build=_lazy("topics.file_io.section"),
        summary_part=_lazy("topics.file_io.section", "summary_part"),
        finding_picture=_lazy("topics.file_io.charts", "finding_picture"),
    ),
    SectionSpec(
        "source",
        "Source",
        "Lists the source lines and instructions of the costliest functions, with their costs.",
        Group.CODE,
        applies=source.TOPIC.applies,
        build=_lazy("topics.source.section"),
    ),
    SectionSpec(
        "timeline",
        "Timeline",
        "Shows what each thread and device stream did over time.",
        Group.EXPLORE,
        build=run_timeline_section,
        has_content=attrgetter("events"),
        record_command="perf record -g ./app, or viztracer app.py",
    ),
    SectionSpec(
        "charts",
        "Charts",
        "Draws the cost by operation type and by region, and one region across ranks or threads.",
        Group.EXPLORE,
        applies=_measures_code,
        build=charts_section,
        has_content=_has_costs,
    ),
    SectionSpec(
        "resources",
        "Energy",
        "Lists the energy that each sensor measured.",
        Group.EXPLORE,
        applies=resources.TOPIC.applies,
        build=_lazy("core.resources"),
    ),
    SectionSpec(
        "files",
        "Files",
        "Holds what the program printed, and the logs that were attached with --log.",
        Group.RECORDING,
        applies=lambda analysis: len(analysis.run["logs"]) > 0,
        build=_lazy("core.logs"),
    ),
    SectionSpec(
        "information",
        "Run information",
        "Gives the launch settings, processes, threads, environment and input files.",
        Group.RECORDING,
        build=information_section,
        has_content=lambda _: True,
    ),
    SectionSpec(
        "diagnostics",
        "Diagnostics",
        "Lists everything that was repaired, guessed or left out.",
        Group.RECORDING,
        build=diagnostics_section,
        is_main=True,
    ),
    SectionSpec(
        "notes",
        "Notes",
        "Holds the notes that were given with --notes.",
        scope=Scope.REPORT,
        is_opening=True,
    ),
    SectionSpec(
        "budgets",
        "Budgets",
        "Gives the result of each budget and of every other check.",
        scope=Scope.REPORT,
        is_main=True,
        is_opening=True,
    ),
    SectionSpec(
        "runs",
        "Runs",
        "Lists the runs behind a comparison or a scaling study.",
        scope=Scope.REPORT,
    ),
    SectionSpec(
        "suite",
        "Benchmark changes",
        "Lists each benchmark's change, with its interval and a link to its flame graph.",
        scope=Scope.COMPARISON,
    ),
    SectionSpec(
        "changes",
        "Where it changed",
        "Shows which functions got slower or faster, with a differential flame graph.",
        scope=Scope.COMPARISON,
    ),
    SectionSpec(
        "totals",
        "Other changes",
        "Compares the figures other than the time of functions, such as kernels and memory.",
        scope=Scope.COMPARISON,
    ),
    SectionSpec(
        "scaling",
        "Scaling",
        "Gives the speedup and efficiency at each size, and the models fitted to them.",
        scope=Scope.SCALING,
    ),
    SectionSpec(
        "regions",
        "Time by region",
        "Shows how the time of each region changes with the size.",
        scope=Scope.SCALING,
    ),
    SectionSpec(
        "pop",
        "Efficiency factors",
        "Gives the POP efficiency factors at each size.",
        scope=Scope.SCALING,
    ),
    SectionSpec(
        "study",
        "Across sizes",
        "Summarises the scaling study, in a comparison at several sizes.",
        scope=Scope.COMPARISON,
    ),
    SectionSpec(
        "study-findings",
        "Scaling findings",
        "Lists the findings of the scaling study, in a comparison at several sizes.",
        scope=Scope.COMPARISON,
    ),
)
SPEC_BY_ID = {spec.id: spec for spec in SECTIONS}
SECTION_IDS = tuple(SPEC_BY_ID)


def make_section(id: str, help: str, blocks: Sequence[Block], *, title: str = "") -> Section:
    """A listed section with these blocks, under its usual title unless one is given."""
    return SPEC_BY_ID[id].with_content(SectionContent(help, blocks, title=title))


def specs_of(run: RunReport) -> list[SectionSpec]:
    """The sections of a run's page. Those of plug-ins stand before the ones on the recording."""
    specs = [spec for spec in SECTIONS if spec.scope == Scope.RUN]
    if run.added:
        from reportgen.sections.core.plugins import plugin_specs

        position = [spec.group for spec in specs].index(Group.RECORDING)
        specs[position:position] = plugin_specs(run)
    return specs


class SectionHeading(NamedTuple):
    id: str
    title: str


def sections_of(run: RunReport) -> Iterator[SectionHeading]:
    """The ids and titles of the sections that the run's page would have."""
    context = Context(run, "sum", Colours())
    for spec in specs_of(run):
        if spec.has_content is None:
            if isinstance(section := spec.build_for(context), Section):
                yield SectionHeading(spec.id, section.title)
        elif spec.applies(run.analysis) and spec.has_content(context):
            yield SectionHeading(spec.id, spec.title)
