"""All executions of one command, here or on another machine."""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from reportgen.errors import InputError, OutputError
from reportgen.readers.companions import RECORDED_DATA
from reportgen.record.connection import Connection, ConnectionLostError
from reportgen.record.folders import make_room
from reportgen.record.job import Job
from reportgen.record.machine import Local, Machine
from reportgen.record.planning import Execution, executions, place_on, profiled
from reportgen.record.recording import Recorder
from reportgen.record.remote import Remote
from reportgen.record.settings import KEY, Settings
from reportgen.record.tools import choose_tool
from reportgen.record.triggers import Triggers


@contextmanager
def machine_at(destination: str | None, ssh_config: Path | None) -> Iterator[Machine]:
    if os.name != "posix":
        raise InputError("record needs Linux; on Windows, run it inside WSL")
    if destination is None:
        yield Local()
        return
    connection = Connection(destination, ssh_config)
    try:
        yield Remote(connection)
    except ConnectionLostError as error:
        raise OutputError(f"{destination}: the connection broke before the launch") from error
    finally:
        connection.close()


class Session:
    def __init__(
        self, words: Sequence[str], settings: Settings, machine: Machine, folder: Path
    ) -> None:
        self._settings, self._machine, self._folder = settings, machine, folder
        self._executions = list(executions(words, place_on(machine, settings), settings))
        self.tool, self.problem = choose_tool(self._job(self._executions[0]))

    def _job(self, execution: Execution) -> Job:
        """With the folder that it will have, as far as that is known."""
        data = str((self._folder / execution.folder / RECORDED_DATA).absolute())
        if isinstance(self._machine, Remote):
            data = f"{execution.place.cwd}/reportgen-XXXXXX"
        return Job(execution.place, self._settings, execution.command, data)

    def commands(self) -> Iterator[str]:
        for job in map(self._job, self._executions):
            env = {**job.place.env, **self.tool.environment(job)}
            words = [*(f"{name}={shlex.quote(value)}" for name, value in env.items())]
            words += map(shlex.quote, profiled(job, self.tool))
            move = f"cd {shlex.quote(job.place.cwd)} && " if self._settings.cwd else ""
            yield move + " ".join(words)

    def record(
        self, say: Callable[[str], None], *, overwrite: bool, show_secrets: bool
    ) -> list[Path]:
        """Returns the folders. It stops after an execution that fails."""
        if self.problem:
            raise InputError(self.problem)
        # A command that the tool cannot take must fail before anything is removed.
        next(self.commands())
        folders = [self._folder / one.folder for one in self._executions]
        make_room(self._folder, folders, overwrite=overwrite)
        triggers = Triggers(self._settings)
        recorder = Recorder(self._settings, self.tool, triggers, say, show_secrets)
        with triggers.installed():
            for execution, folder in zip(self._executions, folders, strict=True):
                say(f"Recording with {self.tool.name} into {folder}.{self._controls()}")
                if recorder.record(execution, folder).failure:
                    return folders[: folders.index(folder) + 1]
        return folders

    def _controls(self) -> str:
        controls = {"start": self._settings.start_on, "stop": self._settings.stop_on}
        return "".join(
            f" To {verb}, press Enter."
            if trigger == KEY
            else f" To {verb}: kill -{trigger.removeprefix('SIG')} {os.getpid()}."
            for verb, trigger in controls.items()
            if trigger
        )
