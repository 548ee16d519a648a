"""perf record for samples, and perf stat for counters."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from reportgen.errors import InputError
from reportgen.readers.formats.perf_data import SCRIPT
from reportgen.readers.formats.recording.clock import perf_clock_offset
from reportgen.readers.formats.recording.manifest import RecordingManifest
from reportgen.record import thinning
from reportgen.record.job import SCRATCH, Job
from reportgen.record.launchers import Words
from reportgen.record.machine import SCRIPTS, LocalMachine
from reportgen.record.processes import ProcessTree
from reportgen.record.source_lines import add_source_lines
from reportgen.record.tools.base import BEGAN_FILE, Tool, with_status_script
from reportgen.record.unwinding import plan_sampling
from reportgen.units import format_count

RANK_SCRIPT = "sample_rank.sh"
# From this version on, a running perf can switch off one event.
_MIN_THINNING_VERSION = (5, 12)
# The pipe through which watch_node.sh reaches a perf outside a launcher.
_CONTROL = "control"
_PARANOID = "proc/sys/kernel/perf_event_paranoid"
# A text without a sample is emptied, since it is no profile.
# Where $python is not empty and all three commands succeed, the data passes through _FILTER.
_FILTER = "forget_mappings.py"
_TO_TEXT = f"""python=$1 data=$2 && shift 2; text=${{data%.data}}.txt
export DEBUGINFOD_URLS=
has_samples() {{ grep -aqv -e '^#' -e '^$' -e PERF_RECORD_ "$text"; }}
try() {{ "$@" 2>/dev/null || : >"{SCRATCH}/$data.failed"; }}
if [ -n "$python" ]; then
    try perf script --force --header-only -i "$data" >"$text"
    try perf inject -f -i "$data" -o - | try "$python" -I -S {SCRATCH}/{_FILTER} |
        try "$@" --no-header -i - >>"$text"
    [ ! -e "{SCRATCH}/$data.failed" ] && has_samples && exit
fi
"$@" -i "$data" >"$text" || exit 1
has_samples || : >"$text"
"""
# Unwinding is slow, so the ranks' files are converted side by side.
_ALL_TO_TEXT = """cd "$0" && script=$1 python=$2 && shift 2 &&
find . -maxdepth 1 -name '*perf.data' -size +0 -print0 |
xargs -0 -r -I _FILE_ -P "$(nproc)" sh -c "$script" sh "$python" _FILE_ "$@"
"""
_COUNT_UNSAMPLED = """cd "$0" && count=0 && for note in place-*; do
[ ! -e "$note" ] || [ -e "rank-${note#place-}.sampled" ] || count=$((count + 1))
done && echo $count
"""
_TASK_EVENTS = (
    'perf script --header --force --ns -G -F time --show-task-events -i "$0" |'
    " grep -a -e '^# reference time' -e PERF_RECORD_"
)


def _event_options(job: Job) -> list[str]:
    return [word for event in job.settings.events for word in ("-e", event)]


class Perf(Tool):
    name = "perf"
    install = (
        "sudo apt-get install linux-perf (Ubuntu: linux-tools-generic; Fedora: dnf install perf)"
    )
    traces = ("samples", "counters", "switches")
    settings = ("rate", "depth", "unwind", "events", "starts_late")
    processes = ("perf", "perf-exec")
    outputs: ClassVar[tuple[str, ...]] = ("*perf.txt", "*counters.txt")
    hint = "The program may have been too short for a sample."

    def problem(self, job: Job) -> str | None:
        if missing := super().problem(job):
            return missing
        events = _event_options(job)
        status, output = job.context.run("perf", "stat", *(events or ["-e", "cpu-clock"]), "true")
        if not status:
            return None
        level = job.context.machine.read([_PARANOID]).get(_PARANOID, "").strip()
        if "paranoid" not in output and "ermission" not in output:
            return f"perf does not work here: {' '.join(output.split())[:300]}"
        if level.isdecimal() and int(level) > 2:
            return (
                f"perf is not permitted, as perf_event_paranoid is {level}. "
                "To permit it: sudo sysctl -w kernel.perf_event_paranoid=2"
            )
        return (
            "perf is not permitted. Try `sudo sysctl -w kernel.perf_event_paranoid=1`, or start "
            "the container with `--cap-add PERFMON`"
        )

    def for_job(self, job: Job) -> Tool:
        return type(self)(plan_sampling(job).notice if "record" in self._parts(job) else "")

    def _parts(self, job: Job) -> list[str]:
        """perf's subcommands."""
        trace = job.settings.trace
        if "counters" not in trace:
            return ["record"]
        return ["stat"] if set(trace) == {"counters"} else ["record", "stat"]

    def _late_start(self, job: Job, part: str) -> list[str]:
        if not job.pauses_profiler:
            return []
        if "," in job.scratch:
            raise InputError(f"perf cannot start late in {job.data}: choose a name without a comma")
        return ["-D", "-1", "--control", f"fifo:{job.scratch}/{part}"]

    def _may_thin(self, job: Job) -> bool:
        """A single process keeps perf's own choice of event, and gives far fewer samples."""
        return bool(job.command.launcher) and not job.settings.events

    def _steps(self, job: Job) -> Sequence[thinning.Step]:
        if not self._may_thin(job) or "record" not in self._parts(job) or "," in job.scratch:
            return ()
        version = re.findall(r"\d+", job.context.run("perf", "version")[1])[:2]
        return plan_sampling(job).steps if (*map(int, version),) >= _MIN_THINNING_VERSION else ()

    def _record_options(self, job: Job) -> list[str]:
        events = [] if "stat" in self._parts(job) else _event_options(job)
        events = ["-e", thinning.CLOCK] if self._steps(job) else events
        switches = ["--switch-events"] if "switches" in job.settings.trace else []
        return [*events, *switches, *self._late_start(job, "record")]

    def wrap_process(self, job: Job, program: Words) -> Words:
        if "stat" in self._parts(job):
            if job.settings.starts_late and job.command.launcher:
                raise InputError("--trace counters: the counters of ranks cannot start late")
            own = ["-o", job.output("counters.txt"), *(_event_options(job) or ["-d"])]
            kept = with_status_script(job, program, for_each_rank=True)
            program = ["perf", "stat", *own, *self._late_start(job, "stat"), "--", *kept]
        if "record" not in self._parts(job):
            return program
        sampling = plan_sampling(job)
        # The monotonic clock ties the samples to the wall clock.
        own = ["-q", "-o", job.output("perf.data"), "-N", "-k", "CLOCK_MONOTONIC"]
        own += ["-F", str(sampling.rate), *sampling.options]
        own += [*thinning.event_options(steps := self._steps(job)), *self._record_options(job)]
        if steps and not job.command.launcher:
            own += ["--control", f"fifo:{job.scratch}/{_CONTROL}"]
        if not job.command.launcher:
            return ["perf", "record", *own, "--", *program]
        return ["sh", f"{job.scratch}/{RANK_SCRIPT}", job.note("sampled"), *own, "--run", *program]

    def prepare(self, job: Job) -> None:
        if steps := self._steps(job):
            path = f"{job.scratch}/{thinning.SCHEDULE_FILE}"
            job.context.machine.write(path, thinning.schedule(steps))
            if not job.command.launcher:
                job.context.run("mkfifo", f"{job.scratch}/{_CONTROL}")
        if job.pauses_profiler:
            job.context.run("mkfifo", *(f"{job.scratch}/{part}" for part in self._parts(job)))

    def begin(self, job: Job, tree: ProcessTree) -> bool:
        # perf listens by the time that the program runs. Opened both ways, a pipe never blocks.
        for part in self._parts(job) if tree.program and job.pauses_profiler else ():
            job.context.run("sh", "-c", 'echo enable 1<>"$0"', f"{job.scratch}/{part}")
        return bool(tree.program)

    def lifetime(self, job: Job) -> tuple[int, int] | None:
        """Samples miss the waits at either end."""
        if "stat" in self._parts(job) or job.command.launcher:
            return super().lifetime(job)
        events = job.context.run("sh", "-c", _TASK_EVENTS, f"{job.data}/perf.data")[1]
        offset = perf_clock_offset(events.encode(errors="replace"))
        began = re.search(r"(?m)(\d+)\.(\d{9}): PERF_RECORD_COMM exec: .*:(\d+)/\d+$", events)
        exits = began and re.findall(rf"(\d+)\.(\d{{9}}): PERF_RECORD_EXIT\({began[3]}:", events)
        if offset is None or not began or not exits:
            return None
        return int(began[1] + began[2]) + offset, int("".join(exits[-1])) + offset

    def own_pids(self, job: Job) -> dict[int | None, list[int]]:
        """perf record also samples perf stat, and the shell that keeps the exit status."""
        found: dict[int | None, list[int]] = {}
        for name, noted in job.context.machine.read([f"*{BEGAN_FILE}"], job.scratch).items():
            rank = int(match[1]) if (match := re.match(r"rank-(\d+)\.", name)) else None
            found[rank] = [int(pid) for pid in noted.split() if pid.isdecimal()]
        return found

    def _filtering_python(self, job: Job) -> str:
        """Puts the filter in place, and returns what runs it, or "" if stacks need none."""
        # The filter does not know the records of tracepoints.
        has_tracepoints = any(":" in event for event in job.settings.events)
        if has_tracepoints or not any("dwarf" in one for one in plan_sampling(job).options):
            return ""
        machine = job.context.machine
        machine.write(f"{job.scratch}/{_FILTER}", (SCRIPTS / _FILTER).read_text())
        return sys.executable if isinstance(machine, LocalMachine) else "python3"

    def finish(self, job: Job) -> Sequence[str]:
        """Only this machine can name the symbols."""
        if "record" not in self._parts(job):
            return ()
        depth = ["--max-stack", str(job.settings.depth)] if job.settings.depth else []
        words = ["perf", *SCRIPT, "--no-inline", *depth]
        words.insert(0, self._filtering_python(job))
        status, output = job.context.run("sh", "-c", _ALL_TO_TEXT, job.data, _TO_TEXT, *words)
        problems = [f"perf script failed: {' '.join(output.split())[:300]}"] if status else []
        started = job.context.run("sh", "-c", _COUNT_UNSAMPLED, job.scratch)[1].strip()
        if job.command.launcher and started.isdecimal() and (missing := int(started)):
            problems.append(
                f"perf did not start for {format_count(missing, 'rank')}, which ran without "
                "samples. The program's error output has the reason."
            )
        return problems

    def refine(self, job: Job, data: Path, manifest: RecordingManifest) -> None:
        texts, scratch = [*data.glob("*perf.txt")], data / SCRATCH
        if (scratch / thinning.SCHEDULE_FILE).exists():
            taken = len([*scratch.glob(thinning.STEP_NOTES)])
            for path in texts:
                thinning.keep_one_clock(path, taken)
            if taken:
                manifest.settings["Sampling rate"] = thinning.describe(self._steps(job)[:taken])
        manifest.region_places = add_source_lines(job.context, texts)


class TraceSampler(Perf):
    """Beside a tracer. The switches tell the time in which a thread was blocked."""

    outputs = ("*perf.txt",)

    def _may_thin(self, job: Job) -> bool:
        return True

    def _record_options(self, job: Job) -> list[str]:
        return ["-e", thinning.CLOCK, "--switch-events"]
