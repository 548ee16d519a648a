"""The profilers that can be driven, and the choice among them."""

from reportgen.errors import InputError
from reportgen.record.job import Job
from reportgen.record.tools.base import Tool
from reportgen.record.tools.eztrace import EZTrace
from reportgen.record.tools.heaptrack import Heaptrack
from reportgen.record.tools.instructions import INSTRUCTIONS, Callgrind, instruction_counters
from reportgen.record.tools.jfr import FlightRecorder, runs_jvm
from reportgen.record.tools.nsys import Nsys
from reportgen.record.tools.perf import Perf
from reportgen.record.tools.python import CProfile, Memray, PySpy

__all__ = ["Tool", "choose_tool"]

TOOLS = {
    one.name: one()
    for one in (Perf, CProfile, PySpy, EZTrace, Heaptrack, Memray, Nsys, Callgrind, FlightRecorder)
}
_FLAGS = {
    "rate": "--rate",
    "depth": "--depth",
    "unwind": "--unwind",
    "events": "--event",
    "starts_late": "--delay and --start-on",
}


def _unsupported_option(tool: Tool, job: Job) -> str | None:
    """Describes the first option that the tool does not support, or returns None."""
    for kind in job.settings.trace:
        if kind not in tool.traces:
            return f"--trace {kind}: {tool.name} traces {', '.join(tool.traces)}"
    for name, flag in _FLAGS.items():
        if getattr(job.settings, name) and name not in tool.settings:
            able = ", ".join(one.name for one in TOOLS.values() if name in one.settings)
            return f"{flag}: not possible with {tool.name}, only with {able}"
    return None


def _suitable_tools(job: Job) -> list[str]:
    """Returns the names of the tools that suit the program, the best first."""
    program = job.command.program
    if job.context.python_command(program):
        return ["py-spy", "cprofile", "memray", "perf", "eztrace", "nsys", "heaptrack"]
    if runs_jvm(program):
        return ["jfr", "perf", *(["eztrace", "nsys"] if job.settings.trace else ())]
    libraries = " ".join(job.context.libraries(program[0]))
    # Many a serial program has a library that could use OpenMP.
    asks_for_teams = job.settings.threads or not job.context.run("printenv", "OMP_NUM_THREADS")[0]
    has_teams = job.context.uses_openmp(program[0], with_indirect=bool(asks_for_teams))
    # A tracer has nothing to add where only samples or counters are asked for.
    wants_calls = not job.settings.trace or {*job.settings.trace} - {*Perf.traces}
    fits = {
        "heaptrack": "memory" in job.settings.trace,
        "nsys": "libcuda" in libraries,
        "eztrace": (job.command.launcher or has_teams) and wants_calls,
    }
    first = [name for name, is_fitting in fits.items() if is_fitting]
    return [*first, "perf", *(["heaptrack", "eztrace", "nsys"] if job.settings.trace else ())]


def choose_tool(job: Job) -> tuple[Tool, str | None]:
    """The tool, and what keeps it from recording here if nothing that fits can."""
    named = job.settings.tool
    if INSTRUCTIONS in job.settings.trace:
        tools = instruction_counters(job)
    else:
        tools = [TOOLS[name] for name in dict.fromkeys([named] if named else _suitable_tools(job))]
    able = [tool for tool in tools if not _unsupported_option(tool, job)]
    if not able:
        raise InputError(str(_unsupported_option(tools[0], job)))
    problems: dict[str, str] = {}
    for tool in able:
        if not (problem := tool.problem(job)):
            chosen = tool.for_job(job)
            if isinstance(chosen, Perf) and EZTrace.name in problems:
                lack = f"The program is sampled but not traced, since {problems[EZTrace.name]}"
                chosen = Perf(f"{chosen.notice} {lack}".strip())
            return chosen, None
        problems[tool.name] = problem
    return able[0], problems[able[0].name]
