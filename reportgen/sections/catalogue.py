"""The built-in sections: their ids, their order, and what builds them."""

from collections.abc import Callable, Iterator
from importlib import import_module
from operator import attrgetter
from typing import NamedTuple

from reportgen.analysis.report import RunReport
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics import counters, frame_timing, gpu, memory, ranks, source
from reportgen.analysis.topics.gpu import kernels
from reportgen.analysis.topics.parallel import is_parallel, uses_resources
from reportgen.sections.blocks import Absent, Section
from reportgen.sections.colours import Colours
from reportgen.sections.context import Context
from reportgen.sections.core.charts import charts_section
from reportgen.sections.core.functions import functions_section
from reportgen.sections.core.hotspots import hotspots_section
from reportgen.sections.core.information import diagnostics_section, information_section
from reportgen.sections.core.summary import findings_section, summary_section
from reportgen.sections.timeline.section import run_timeline_section

# None is for a section whose absence another one already names.
SectionBuilder = Callable[[Context], Section | Absent | None]


class SectionHeading(NamedTuple):
    id: str
    title: str


def _lazy_builder(
    applies: Callable[[RunAnalysis], bool], module: str, otherwise: Absent | None
) -> SectionBuilder:
    """A section whose module is imported only for the runs that it concerns."""

    def build(context: Context) -> Section | Absent | None:
        if not applies(context.analysis):
            return otherwise
        section: SectionBuilder = import_module(f"reportgen.sections.{module}").section
        return section(context)

    return build


_HAS_MPI, _HAS_OPENMP = attrgetter("has_mpi"), attrgetter("has_openmp")
_NO_MPI = Absent("MPI", "mpirun eztrace -t openmpi ./app, or Score-P")
_NO_OPENMP = Absent("OpenMP", "eztrace -t openmp ./app, or Score-P")
_NO_GPU = Absent("GPU", "nsys profile ./app, or torch.profiler.profile(activities=[CPU, CUDA])")
_NO_COUNTERS = Absent("Counters", "perf stat -d -o counters.txt ./app")
_NO_MEMORY = Absent("Memory", "heaptrack ./app, or memray run app.py")
# In the order of the report. Those of plug-ins stand between the two.
_RESULT_SECTIONS: dict[str, SectionBuilder] = {
    "summary": summary_section,
    "findings": findings_section,
    "efficiency": _lazy_builder(is_parallel, "topics.parallel.efficiency", None),
    "ranks": _lazy_builder(ranks.applies, "topics.ranks.section", None),
    "mpi": _lazy_builder(_HAS_MPI, "topics.mpi.calls", _NO_MPI),
    "communication": _lazy_builder(_HAS_MPI, "topics.mpi.traffic", None),
    "waits": _lazy_builder(_HAS_MPI, "topics.mpi.waits", None),
    "openmp": _lazy_builder(_HAS_OPENMP, "topics.openmp.section", _NO_OPENMP),
    "devices": _lazy_builder(gpu.applies, "topics.gpu.devices", _NO_GPU),
    "steps": _lazy_builder(gpu.applies, "topics.gpu.steps", None),
    "kernels": _lazy_builder(kernels.applies, "topics.gpu.kernels.section", None),
    "launches": _lazy_builder(kernels.applies, "topics.gpu.kernels.launches", None),
    "transfers": _lazy_builder(kernels.applies, "topics.gpu.kernels.transfers", None),
    "collectives": _lazy_builder(gpu.applies, "topics.gpu.collectives", None),
    "frames": _lazy_builder(frame_timing.applies, "topics.frame_timing", None),
    "hotspots": hotspots_section,
    "functions": functions_section,
    "slices": _lazy_builder(source.applies, "topics.source.time_slices", None),
    "counters": _lazy_builder(counters.applies, "topics.counters.section", _NO_COUNTERS),
    "memory": _lazy_builder(memory.applies, "topics.memory.section", _NO_MEMORY),
    "source": _lazy_builder(source.applies, "topics.source.section", None),
    "timeline": run_timeline_section,
    "charts": charts_section,
    "resources": _lazy_builder(uses_resources, "core.resources", None),
}
_RECORDING_SECTIONS: dict[str, SectionBuilder] = {
    "files": _lazy_builder(lambda analysis: len(analysis.run["logs"]) > 0, "core.logs", None),
    "information": information_section,
    "diagnostics": diagnostics_section,
}
_REPORT_SECTION_IDS = (
    *("notes", "budgets", "runs", "changes", "totals"),
    *("scaling", "regions", "pop", "study", "study-findings"),
)
_FUNCTION_SECTION_IDS = ("hotspots", "functions", "charts")
SECTION_IDS = (*_RESULT_SECTIONS, *_RECORDING_SECTIONS, *_REPORT_SECTION_IDS)


def builders_of(run: RunReport) -> dict[str, SectionBuilder]:
    results = _RESULT_SECTIONS
    if frame_timing.has_only_frames(run.analysis):
        results = {id: build for id, build in results.items() if id not in _FUNCTION_SECTION_IDS}
    if not run.added:
        return results | _RECORDING_SECTIONS
    from reportgen.sections.core.plugins import plugin_section_builders

    return results | plugin_section_builders(run) | _RECORDING_SECTIONS


def _has_costs(context: Context) -> bool:
    metric = context.analysis.primary
    return bool(metric and context.analysis.by_function[metric]["self"].sum())


# The sections that take long to build, with their titles and a quick test for their presence.
_PRESENCE_CHECKS: dict[str, tuple[str, Callable[[Context], object]]] = {
    "summary": ("Summary", lambda _: True),
    "hotspots": ("Hotspots", attrgetter("analysis.primary")),
    "functions": ("Function view", _has_costs),
    "timeline": ("Timeline", attrgetter("events")),
    "charts": ("Charts", _has_costs),
    "information": ("Run information", lambda _: True),
}


def sections_of(run: RunReport) -> Iterator[SectionHeading]:
    """The ids and titles of the sections that the run's page would have."""
    context = Context(run, "sum", Colours())
    for id, build in builders_of(run).items():
        if id in _PRESENCE_CHECKS:
            title, is_present = _PRESENCE_CHECKS[id]
            if is_present(context):
                yield SectionHeading(id, title)
        elif isinstance(section := build(context), Section):
            yield SectionHeading(id, section.title)
