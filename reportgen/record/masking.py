"""A recording's own files without secrets, since the folder gets uploaded and archived."""

import shlex
from collections.abc import Sequence

from reportgen.model.secrets import MASK, Masker, is_harmless_variable
from reportgen.readers.grouping import printable
from reportgen.record.job import Job


class JobMasker:
    """Masks with the job's variables and arguments, which no later step knows unmasked."""

    def __init__(self, job: Job, *, is_off: bool) -> None:
        entries = printable(job.context.run("env", "-0")[1]).split("\0")[:-1]
        self._variables = {name: value for name, _, value in (e.partition("=") for e in entries)}
        host = job.context.run("uname", "-n")[1].strip()
        command = printable(shlex.join(job.command.words()))
        self.masker = None if is_off else Masker(self._variables.items(), [host], [command])

    def text(self, text: str) -> str:
        return self.masker.mask_text(printable(text)) if self.masker else printable(text)

    def environment(self) -> dict[str, str]:
        return {
            name: self._variable(name, value) for name, value in sorted(self._variables.items())
        }

    def _variable(self, name: str, value: str) -> str:
        if not self.masker:
            return value
        return self.masker.mask_named(name, value) if is_harmless_variable(name) else value and MASK

    def command(self, words: Sequence[str]) -> list[str]:
        words = [printable(word) for word in words]
        return self.masker.mask_command(words) if self.masker else words
