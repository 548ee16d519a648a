"""Files that were left out, and which of them were measurements and not stray files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reportgen.model.run import Run
from reportgen.model.schema import Level, RunState
from reportgen.readers.grouping import Shard
from reportgen.readers.registry import in_short

# Logs and settings have these too, so they do not mark a file as a profile.
_COMMON_SUFFIXES = ("", ".txt", ".log", ".out", ".err", ".json", ".jsonl", ".csv", ".tsv", ".gz")
_COUNTER = re.compile(r"[0-9a-f]{8,}|\d+|(?<![^\W_])[a-z](?![^\W_])")


@dataclass(frozen=True)
class Skipped:
    level: Level
    label: str
    cause: str
    # Set for a file in a folder that could not be read.
    path: Path | None = None
    # The format that it was recognised as.
    format: str | None = None
    # Whether its content cannot be that of a sound file of its kind.
    is_broken: bool = False

    def is_measurement(self, read: Sequence[Shard]) -> bool:
        """Whether it was named, or resembles the profiles that were read."""
        if self.path is None:
            return self.level == Level.ERROR
        if self.format and any(shard.run.format == self.format for shard in read):
            return True
        suffix = self.path.suffix
        peers = {shard.path.name for shard in read if shard.path and shard.path.suffix == suffix}
        if peers and (self.is_broken or suffix not in _COMMON_SUFFIXES):
            return True
        return _COUNTER.sub("#", self.path.name) in {_COUNTER.sub("#", name) for name in peers}

    def noted_in(self, run: Run, read: Sequence[Shard]) -> Run:
        state = RunState.INPUT_SKIPPED if self.is_measurement(read) else None
        message = f"Skipped: {in_short(self.cause)}."
        return run.with_diagnostic(self.level, Path(self.label).name, message, state=state)
