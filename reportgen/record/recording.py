"""One execution, from its folder to its manifest."""

import secrets
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from reportgen._version import __version__
from reportgen.errors import OutputError
from reportgen.readers.companions import RECORDED_DATA
from reportgen.readers.grouping import printable
from reportgen.readers.recording.manifest import LOGS, MANIFEST, USAGE, Manifest
from reportgen.record.connection import ConnectionLostError
from reportgen.record.folders import make_data_folder, protect_raw_files
from reportgen.record.host import describe_host, noted_ranks
from reportgen.record.job import SCRATCH, STATUS_SCRIPT, Job
from reportgen.record.machine import MARKER, SCRIPTS, Launch
from reportgen.record.masking import Masking
from reportgen.record.planning import Execution, profiled
from reportgen.record.remote import Remote
from reportgen.record.settings import KEY, Settings
from reportgen.record.tools import Tool
from reportgen.record.triggers import Triggers
from reportgen.record.watching import Watch
from reportgen.render.files import write_atomically
from reportgen.units import counted, natural_order

_JOB_SCRIPTS = (STATUS_SCRIPT, "note_rank.sh", "run_cprofile.py")
_CLOCK_SLACK_NS = 50_000_000


@dataclass(frozen=True)
class Recorder:
    settings: Settings
    tool: Tool
    triggers: Triggers
    say: Callable[[str], None]
    show_secrets: bool

    def record(self, execution: Execution, folder: Path) -> Manifest:
        machine, data = execution.place.machine, (folder / RECORDED_DATA).absolute()
        there = where = str(data)
        try:
            make_data_folder(data)
            if isinstance(machine, Remote):
                there = machine.new_folder(execution.place.cwd)
                where = f"{machine.name}:{there}"
            job = Job(execution.place, self.settings, execution.command, there)
            manifest, watch = self._run(job, data)
            if isinstance(machine, Remote):
                machine.fetch(there, data)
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
        manifest.labels = dict(execution.labels)
        self._judge(manifest, watch, data)
        write_atomically(data / USAGE, watch.usage.as_csv().encode())
        write_atomically(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
        return manifest

    def _run(self, job: Job, data: Path) -> tuple[Manifest, Watch]:
        place, machine, settings = job.place, job.place.machine, self.settings
        words, host = profiled(job, self.tool), describe_host(machine)
        masking = Masking(job, is_off=self.show_secrets)
        place.run("mkdir", "-p", job.scratch)
        for name in _JOB_SCRIPTS:
            machine.write(f"{job.scratch}/{name}", (SCRIPTS / name).read_text())
        self.tool.prepare(job)
        env = {**place.env, **self.tool.environment(job), MARKER: secrets.token_hex(8)}
        takes_input = KEY not in (settings.start_on, settings.stop_on)
        watch = Watch(job, self.tool, self.triggers, self.say)
        launch = Launch(words, place.cwd, env, job.scratch, takes_input)
        with (data / LOGS[0]).open("xb") as stdout, (data / LOGS[1]).open("xb") as stderr:
            status = watch.run(launch, (stdout, stderr), masking.masker)
        began, ended = self.tool.lifetime(job) or (watch.program_start_ns, None)
        if began and ended and not watch.start_ns - _CLOCK_SLACK_NS <= began <= watch.end_ns:
            # A file server with a clock of its own has dated them.
            began, ended = watch.start_ns, watch.start_ns + ended - began
        manifest = Manifest(
            generator=f"reportgen {__version__}",
            command=masking.command(job.command.words()),
            tool=self.tool.name,
            launched=masking.command(words),
            working_folder=masking.text(place.cwd),
            settings=settings.in_words(),
            environment=masking.environment(),
            host=host,
            ranks=noted_ranks(machine, job.scratch),
            own_pids=self.tool.own_pids(job),
            start_ns=watch.start_ns,
            end_ns=watch.end_ns,
            program_start_ns=began,
            program_end_ns=ended,
            collection_start_ns=watch.collection_start_ns,
            ended=watch.ended or ("failure" if status else "finished"),
            exit_status=status,
            problems=[masking.text(problem) for problem in self.tool.finish(job)],
        )
        return manifest, watch

    def _judge(self, manifest: Manifest, watch: Watch, data: Path) -> None:
        for pattern in self.tool.outputs:
            found = (path.relative_to(data) for path in data.glob(pattern) if path.stat().st_size)
            manifest.profiles += sorted(map(printable, found), key=natural_order)
        if watch.strays and not watch.ended:
            left = counted(watch.strays, "process", "processes")
            manifest.problems.append(f"The program left {left} running, which had to be ended.")
        if watch.collecting_since is None:
            manifest.problems.append("The program ended before collection started.")
        elif not manifest.profiles:
            manifest.problems.append(f"{self.tool.name} left no profile. {self.tool.hint}".strip())
        elif watch.has_lost_status and not watch.ended:
            manifest.problems.append(f"{self.tool.name} ended before the program did.")
        else:
            return
        if manifest.ended != "interrupted":
            manifest.exit_status = None if watch.ended else manifest.exit_status
            manifest.ended = "failure"
