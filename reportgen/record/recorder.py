"""One execution, from its folder to its manifest."""

import secrets
import shutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from reportgen._version import __version__
from reportgen.errors import OutputError
from reportgen.files import write_atomically
from reportgen.readers.companions import RECORDED_DATA
from reportgen.readers.formats.recording.manifest import (
    LOGS,
    MANIFEST,
    USAGE,
    MeasuredCeilings,
    RecordingManifest,
)
from reportgen.readers.grouping import printable
from reportgen.record.folders import make_data_folder, protect_raw_files
from reportgen.record.host import RANK_NOTES, describe_host, read_rank_notes
from reportgen.record.job import SCRATCH, STATUS_SCRIPT, Job
from reportgen.record.launchers import DAEMON_LAUNCHERS, launcher_name
from reportgen.record.machine import MARKER_VARIABLE, SCRIPTS, LaunchSpec
from reportgen.record.masking import JobMasker
from reportgen.record.node_load import WATCH_SCRIPT, read_loads
from reportgen.record.planning import Execution, profiler_command
from reportgen.record.remote import RemoteMachine
from reportgen.record.settings import KEY_TRIGGER, RecordSettings
from reportgen.record.ssh import ConnectionLostError
from reportgen.record.supervisor import Supervisor
from reportgen.record.tools import Tool
from reportgen.record.tools.perf import RANK_SCRIPT
from reportgen.record.triggers import Triggers
from reportgen.units import format_count, natural_order

_JOB_SCRIPTS = (STATUS_SCRIPT, WATCH_SCRIPT, RANK_SCRIPT, "note_rank.sh", "run_cprofile.py")
_CLOCK_SLACK_NS = 50_000_000


def _why_program_is_absent(job: Job, data: Path, processes: Collection[str]) -> str:
    """A sentence if the profiler saw at most a launcher, and else ""."""
    if job.command.launcher:
        if any((data / SCRATCH).glob(RANK_NOTES)):
            return ""
        return (
            f"No rank of the program reached the profiler: either {job.command.name} started none, "
            "or their nodes do not see the recording's folder."
        )
    launchers = {launcher_name(name) for name in processes} - {None}
    if not launchers or not launchers <= {*DAEMON_LAUNCHERS}:
        return ""
    return (
        f"The command ran {launchers.pop()}, whose tasks no profiler outside it can see. Give that "
        "launcher's own line to `reportgen record`, inside the script."
    )


@dataclass(frozen=True)
class Recorder:
    settings: RecordSettings
    tool: Tool
    triggers: Triggers
    notify: Callable[[str], None]
    show_secrets: bool
    ceilings: Sequence[MeasuredCeilings] = ()

    def record(self, execution: Execution, folder: Path) -> RecordingManifest:
        machine, data = execution.context.machine, (folder / RECORDED_DATA).absolute()
        there = where = str(data)
        try:
            make_data_folder(data)
            if isinstance(machine, RemoteMachine):
                there = machine.new_folder(execution.context.cwd)
                where = f"{machine.name}:{there}"
            job = Job(execution.context, self.settings, execution.command, there)
            manifest, supervisor = self._run(job, data)
            if isinstance(machine, RemoteMachine):
                machine.fetch(there, data)
            self.tool.refine(job, data, manifest)
            absence = _why_program_is_absent(job, data, supervisor.process_names)
            shutil.rmtree(data / SCRATCH, ignore_errors=True)
            protect_raw_files(data)
        except ConnectionLostError as error:
            raise OutputError(
                f"the connection broke. What was recorded lies in {where}; copy it with "
                f"`scp -r` and pass it to `reportgen build --merge`. The logs so far are in {data}"
            ) from error
        except OSError as error:
            cause = f"the recording failed: {error.strerror}"
            raise OutputError(f"{cause}. What there is of it lies in {where}") from error
        manifest.labels, manifest.ceilings = dict(execution.labels), list(self.ceilings)
        self._add_profiles_and_problems(manifest, supervisor, data, absence)
        write_atomically(data / USAGE, supervisor.usage.as_csv().encode())
        write_atomically(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
        return manifest

    def _run(self, job: Job, data: Path) -> tuple[RecordingManifest, Supervisor]:
        context, machine, settings = job.context, job.context.machine, self.settings
        words, host = profiler_command(job, self.tool), describe_host(machine)
        masking = JobMasker(job, is_off=self.show_secrets)
        context.run("mkdir", "-p", job.scratch)
        for name in _JOB_SCRIPTS:
            machine.write(f"{job.scratch}/{name}", (SCRIPTS / name).read_text())
        self.tool.prepare(job)
        env = {**context.env, **self.tool.environment(job), MARKER_VARIABLE: secrets.token_hex(8)}
        if job.command.launcher:
            machine.write(f"{job.scratch}/marker", f"{MARKER_VARIABLE}={env[MARKER_VARIABLE]}\n")
        takes_input = KEY_TRIGGER not in (settings.start_on, settings.stop_on)
        supervisor = Supervisor(job, self.tool, self.triggers, self.notify)
        launch = LaunchSpec(words, context.cwd, env, job.scratch, takes_input)
        with (data / LOGS[0]).open("xb") as stdout, (data / LOGS[1]).open("xb") as stderr:
            status = supervisor.run(launch, (stdout, stderr), masking.masker)
        began, ended = self.tool.lifetime(job) or (supervisor.program_start_ns, None)
        if (
            began
            and ended
            and not supervisor.start_ns - _CLOCK_SLACK_NS <= began <= supervisor.end_ns
        ):
            # A file server with a clock of its own has dated them.
            began, ended = supervisor.start_ns, supervisor.start_ns + ended - began
        ranks = read_rank_notes(machine, job.scratch)
        manifest = RecordingManifest(
            generator=f"reportgen {__version__}",
            command=masking.command(job.command.words()),
            tool=self.tool.name,
            launched=masking.command(words),
            working_folder=masking.text(context.cwd),
            settings=settings.in_words(),
            environment=masking.environment(),
            host=host,
            ranks=ranks,
            loads=read_loads(job, ranks, self.tool.processes, supervisor.ticks_per_s),
            own_pids=(own_pids := self.tool.own_pids(job)).get(None, []),
            own_pids_by_rank={rank: own for rank, own in own_pids.items() if rank is not None},
            start_ns=supervisor.start_ns,
            end_ns=supervisor.end_ns,
            program_start_ns=began,
            program_end_ns=ended,
            collection_start_ns=supervisor.collection_start_ns,
            collection_end_ns=supervisor.collection_end_ns,
            ended=supervisor.ended or ("failure" if status else "finished"),
            exit_status=status,
            problems=[
                masking.text(one) for one in (self.tool.notice, *self.tool.finish(job)) if one
            ],
        )
        return manifest, supervisor

    def _add_profiles_and_problems(
        self, manifest: RecordingManifest, supervisor: Supervisor, data: Path, absence: str
    ) -> None:
        for pattern in self.tool.outputs:
            found = (path.relative_to(data) for path in data.glob(pattern) if path.stat().st_size)
            manifest.profiles += sorted(map(printable, found), key=natural_order)
        if supervisor.strays and not supervisor.ended:
            left = format_count(supervisor.strays, "process", "processes")
            manifest.problems.append(f"The program left {left} running, which had to be ended.")
        if supervisor.collecting_since is None:
            manifest.problems.append("The program ended before collection started.")
        elif absence:
            manifest.problems.append(absence)
            manifest.profiles = []
        elif not manifest.profiles:
            manifest.problems.append(f"{self.tool.name} left no profile. {self.tool.hint}".strip())
        elif supervisor.has_lost_status and not supervisor.ended:
            manifest.problems.append(f"{self.tool.name} ended before the program did.")
        else:
            return
        if manifest.ended != "interrupted":
            manifest.exit_status = None if supervisor.ended else manifest.exit_status
            manifest.ended = "failure"
