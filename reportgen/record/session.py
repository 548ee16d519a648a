"""All executions of one command, here or on another machine."""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from reportgen.errors import InputError, OutputError
from reportgen.readers.companions import RECORDED_DATA
from reportgen.record.ceilings import measure_ceilings
from reportgen.record.folders import OutputFolder
from reportgen.record.job import Job
from reportgen.record.machine import LocalMachine, Machine
from reportgen.record.masking import JobMasker
from reportgen.record.planning import (
    Execution,
    command_context_on,
    plan_executions,
    profiler_command,
)
from reportgen.record.recorder import Recorder
from reportgen.record.remote import RemoteMachine
from reportgen.record.settings import KEY_TRIGGER, RecordSettings
from reportgen.record.ssh import ConnectionLostError, SshConnection
from reportgen.record.tools import choose_tool
from reportgen.record.triggers import Triggers


@contextmanager
def open_machine(destination: str | None, ssh_config: Path | None) -> Iterator[Machine]:
    if os.name != "posix":
        raise InputError("record needs Linux; on Windows, run it inside WSL")
    if destination is None:
        yield LocalMachine()
        return
    connection = SshConnection(destination, ssh_config)
    try:
        yield RemoteMachine(connection)
    except ConnectionLostError as error:
        raise OutputError(f"{destination}: the connection broke before the launch") from error
    finally:
        connection.close()


class RecordSession:
    def __init__(
        self, words: Sequence[str], settings: RecordSettings, machine: Machine, folder: Path
    ) -> None:
        self._settings, self._machine, self._folder = settings, machine, folder
        self._executions = list(
            plan_executions(words, command_context_on(machine, settings), settings)
        )
        self.tool, self.problem = choose_tool(self._job(self._executions[0]))

    def _job(self, execution: Execution) -> Job:
        """With the folder that it will have, as far as that is known."""
        data = str((self._folder / execution.folder / RECORDED_DATA).absolute())
        if isinstance(self._machine, RemoteMachine):
            data = f"{execution.context.cwd}/reportgen-XXXXXX"
        return Job(execution.context, self._settings, execution.command, data)

    def commands(self, *, show_secrets: bool) -> Iterator[str]:
        """A shell's line for each execution."""
        for job in map(self._job, self._executions):
            env = {**job.context.env, **self.tool.environment(job)}
            cwd, command = job.context.cwd, profiler_command(job, self.tool)
            if masker := JobMasker(job, is_off=show_secrets).masker:
                env = {name: masker.mask_named(name, value) for name, value in env.items()}
                cwd, command = masker.mask_text(cwd), masker.mask_command(command)
            words = [f"{name}={shlex.quote(value)}" for name, value in env.items()]
            words += map(shlex.quote, command)
            move = f"cd {shlex.quote(cwd)} && " if self._settings.cwd else ""
            yield move + " ".join(words)

    def record(
        self,
        notify: Callable[[str], None],
        *,
        overwrite: bool,
        show_secrets: bool,
        measures_ceilings: bool = False,
    ) -> tuple[Path, list[Path]]:
        """Returns the recording's folder and its executions'. It stops after one that fails."""
        if self.problem:
            raise InputError(self.problem)
        # A command that the tool cannot take must fail before anything is written.
        profiler_command(self._job(self._executions[0]), self.tool)
        names = [one.folder for one in self._executions]
        output = OutputFolder(self._folder, names, overwrite=overwrite)
        triggers = Triggers(self._settings)
        context = self._executions[0].context
        ceilings = measure_ceilings(context, notify) if measures_ceilings else []
        recorder = Recorder(self._settings, self.tool, triggers, notify, show_secrets, ceilings)
        if self.tool.notice:
            notify(f"Warning: {self.tool.notice}")
        with triggers.installed():
            folder, done = output.prepare(), []
            for execution in self._executions:
                final = self._folder / execution.folder
                notify(f"Recording with {self.tool.label} into {final}.{self._controls()}")
                manifest = recorder.record(execution, folder / execution.folder)
                done.append(execution.folder)
                if manifest.failure:
                    break
            folder = output.finish(done, manifest)
        return folder, [folder / name for name in done]

    def _controls(self) -> str:
        controls = {"start": self._settings.start_on, "stop": self._settings.stop_on}
        return "".join(
            f" To {verb}, press Enter."
            if trigger == KEY_TRIGGER
            else f" To {verb}: kill -{trigger.removeprefix('SIG')} {os.getpid()}."
            for verb, trigger in controls.items()
            if trigger
        )
