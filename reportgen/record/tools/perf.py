"""perf record for samples, and perf stat for counters."""

import re
from collections.abc import Sequence

from reportgen.errors import InputError
from reportgen.readers.formats.perf_data import SCRIPT
from reportgen.readers.formats.recording.clock import perf_clock_offset
from reportgen.record.job import Job
from reportgen.record.launchers import Words
from reportgen.record.processes import ProcessTree
from reportgen.record.tools.base import BEGAN_FILE, Tool, with_status_script

# Not a round number, which could fall in step with the program's own timers.
_RATE = 999
_PARANOID = "proc/sys/kernel/perf_event_paranoid"
# A text without a sample is emptied, since it is no profile.
_TO_TEXT = """DEBUGINFOD_URLS= "$@" >"$0" || exit
grep -aqv -e '^#' -e '^$' -e PERF_RECORD_ "$0" || : >"$0"
"""
_TASK_EVENTS = (
    'perf script --header --force --ns -G -F time --show-task-events -i "$0" |'
    " grep -a -e '^# reference time' -e PERF_RECORD_"
)


def _subcommands(job: Job) -> list[str]:
    trace = job.settings.trace
    if "counters" not in trace:
        return ["record"]
    return ["stat"] if set(trace) == {"counters"} else ["record", "stat"]


class Perf(Tool):
    name = "perf"
    install = (
        "sudo apt-get install linux-perf (Ubuntu: linux-tools-generic; Fedora: dnf install perf)"
    )
    traces = ("samples", "counters", "switches")
    settings = ("rate", "depth", "unwind", "events", "starts_late")
    processes = ("perf", "perf-exec")
    outputs = ("perf.txt", "counters.txt")
    hint = "The program may have been too short for a sample."

    def problem(self, job: Job) -> str | None:
        if missing := super().problem(job):
            return missing
        events = [word for event in job.settings.events for word in ("-e", event)]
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

    def wrap_command(self, job: Job, command: Words) -> Words:
        settings, parts = job.settings, _subcommands(job)
        events = [word for event in settings.events for word in ("-e", event)]
        if settings.starts_late and "," in job.scratch:
            raise InputError(f"perf cannot start late in {job.data}: choose a name without a comma")
        late = {
            part: ["-D", "-1", "--control", f"fifo:{job.scratch}/{part}"]
            if settings.starts_late
            else []
            for part in parts
        }
        if "stat" in parts:
            own = ["-o", f"{job.data}/counters.txt", *(events or ["-d"]), *late["stat"]]
            command = ["perf", "stat", *own, "--", *with_status_script(job, command)]
        if "record" not in parts:
            return command
        # The monotonic clock ties the samples to the wall clock.
        own = ["-q", "-o", f"{job.data}/perf.data", "-N", "-k", "CLOCK_MONOTONIC"]
        own += ["-F", str(settings.rate or _RATE), *(() if "stat" in parts else events)]
        if settings.depth != 1:
            own += ["--call-graph", settings.unwind or "fp"]
        if "switches" in settings.trace:
            own += ["--switch-events"]
        return ["perf", "record", *own, *late["record"], "--", *command]

    def prepare(self, job: Job) -> None:
        if job.settings.starts_late:
            job.context.run("mkfifo", *(f"{job.scratch}/{part}" for part in _subcommands(job)))

    def begin(self, job: Job, tree: ProcessTree) -> bool:
        # perf listens by the time that the program runs. Opened both ways, a pipe never blocks.
        for part in _subcommands(job) if tree.program else ():
            job.context.run("sh", "-c", 'echo enable 1<>"$0"', f"{job.scratch}/{part}")
        return bool(tree.program)

    def lifetime(self, job: Job) -> tuple[int, int] | None:
        """Samples miss the waits at either end."""
        if "stat" in _subcommands(job):
            return super().lifetime(job)
        events = job.context.run("sh", "-c", _TASK_EVENTS, f"{job.data}/perf.data")[1]
        offset = perf_clock_offset(events.encode(errors="replace"))
        began = re.search(r"(?m)(\d+)\.(\d{9}): PERF_RECORD_COMM exec: .*:(\d+)/\d+$", events)
        exits = began and re.findall(rf"(\d+)\.(\d{{9}}): PERF_RECORD_EXIT\({began[3]}:", events)
        if offset is None or not began or not exits:
            return None
        return int(began[1] + began[2]) + offset, int("".join(exits[-1])) + offset

    def own_pids(self, job: Job) -> list[int]:
        """perf record also samples perf stat, and the shell that keeps the exit status."""
        noted = job.context.machine.read([BEGAN_FILE], job.scratch).get(BEGAN_FILE, "")
        return [int(pid) for pid in noted.split() if pid.isdecimal()]

    def finish(self, job: Job) -> Sequence[str]:
        """Only this machine can name the symbols."""
        if "record" not in _subcommands(job):
            return ()
        depth = ["--max-stack", str(job.settings.depth)] if job.settings.depth else []
        words = ["perf", *SCRIPT, *depth, "-i", f"{job.data}/perf.data"]
        status, output = job.context.run("sh", "-c", _TO_TEXT, f"{job.data}/perf.txt", *words)
        return [f"perf script failed: {' '.join(output.split())[:300]}"] if status else ()
