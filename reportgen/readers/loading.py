"""Reading all inputs of a command into runs."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from reportgen.errors import InputError
from reportgen.model.builder import RunBuilder
from reportgen.model.columns import with_columns
from reportgen.model.labels import is_from_table
from reportgen.model.merge import merge
from reportgen.model.run import Run
from reportgen.model.schema import Level
from reportgen.progress import Progress
from reportgen.readers.companions import precedence
from reportgen.readers.grouping import Shard, group_ranks, printable, run_names
from reportgen.readers.inputs import Input, InputFile, expand
from reportgen.readers.registry import READERS, Reader, detect
from reportgen.readers.source import Source

_CONTENT_TABLES = ("spans", "samples", "profile", "marks", "counters", "allocations", "stated")


def read_source(source: Source, reader: Reader, *, strict: bool) -> list[tuple[str, Run]]:
    """A file's runs, each with a name of its own if the format can hold several."""
    builders = list(reader.read_runs(source)) if reader.read_runs else []
    if reader.read:
        builders = [("", RunBuilder(source.label))]
        reader.read(source, builders[0][1])
    if source.damage:
        builders[0][1].repaired(f"Only the first part could be read: {source.damage}.")
    return [(part, _finished(builder, source, reader, strict)) for part, builder in builders]


def _finished(builder: RunBuilder, source: Source, reader: Reader, strict: bool) -> Run:
    size = source.size
    builder.set_table(
        "files", path=[source.label], format=[reader.name], bytes=[size], sha256=[source.sha256]
    )
    run = builder.finish(source.label, reader.name)
    repairs = [row["message"] for row in run["diagnostics"].to_pylist() if row["repair"]]
    if not (any(len(run[table]) for table in _CONTENT_TABLES) or is_from_table(run)):
        raise source.error(f"holds no {reader.name} events. {' '.join(repairs)}".strip())
    if strict and repairs:
        raise source.error(f"needs a repair, which --strict refuses: {' '.join(repairs)}")
    return run


@dataclass
class Loader:
    reader: Reader | None
    strict: bool
    keep_going: bool
    progress: Progress
    _shards: list[Shard] = field(default_factory=list)
    _read: set[Path] = field(default_factory=set)
    _companions: dict[Path, list[Path]] = field(default_factory=dict)
    _claimed: set[Path] = field(default_factory=set)
    # Level, input and cause.
    _skipped: list[tuple[Level, str, str]] = field(default_factory=list)

    def load(self, arguments: Iterable[str], *, as_one: bool) -> list[Run]:
        with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
            inputs = list(expand(arguments, Path(scratch)))
            self._find_recordings([file for given in inputs for file in given.files])
            for given in inputs:
                self._read_input(given)
        if not self._shards:
            causes = "; ".join(f"{label}: {cause}" for _, label, cause in self._skipped)
            raise InputError(f"no usable input: {causes}" if causes else "no input was given")

        if as_one and (several := next((shard for shard in self._shards if shard.part), None)):
            raise InputError(f"{several.run.name}: --merge cannot join the runs of a table")
        shards = self._with_relative_names(self._without_copies(as_one))
        groups = [shards] if as_one else group_ranks(shards)
        runs = [_joined(group, name) for group, name in zip(groups, run_names(groups), strict=True)]
        for level, label, cause in self._skipped:
            runs[0] = runs[0].with_diagnostic(level, Path(label).name, f"Skipped: {cause}.")
        return runs

    def _find_recordings(self, files: Sequence[InputFile]) -> None:
        """Find the recordings of several files first, so that no part is read on its own."""
        for file in sorted(files, key=lambda file: precedence(file.path)):
            path = file.path.resolve()
            if path in self._claimed or path in self._companions or file.is_stream:
                continue
            source = Source(file.path, file.label)
            with suppress(InputError, OSError):
                for reader in [self.reader] if self.reader else READERS:
                    if reader.companions and reader.recognises(source):
                        self._companions[path] = reader.companions(source)
                        parts = {part.resolve() for part in self._companions[path]}
                        self._claimed |= parts - self._companions.keys()
                        break

    def _read_input(self, given: Input) -> None:
        if given.problem:
            self._refuse(given.argument, InputError(printable(given.problem)))
            return
        already_skipped = len(self._skipped)
        own = [file for file in given.files if file.path.resolve() not in self._claimed]
        if own and not sum(self._read_file(file) for file in own) and not self.keep_going:
            _, label, cause = self._skipped[already_skipped]
            raise InputError(f"{printable(given.argument)}: holds no profile ({label}: {cause})")

    def _read_file(self, file: InputFile) -> bool:
        """Whether the file is a profile, and is now read."""
        real_path = file.path.resolve()
        if real_path in self._read:
            return True
        source = Source(file.path, printable(file.label), self.progress)
        source.companions = self._companions.get(real_path, [])
        try:
            # --format is about named files; in a folder it picks out those of that format.
            reader = detect(source, self.reader if file.named else None)
            if self.reader and reader != self.reader:
                raise source.error(f"its format is {reader.name}")
        except InputError as error:
            self._refuse(source.label, error, tolerated=not file.named)
            return False
        try:
            runs = read_source(source, reader, strict=self.strict)
        except InputError as error:
            self._refuse(source.label, error, tolerated=not (file.named or self.strict))
            return False
        self._read.add(real_path)
        location = None if file.is_stream else _absolute(file.path)
        paths = tuple(map(_absolute, source.companions))
        self._shards += [Shard(replace(run, paths=paths), location, part) for part, run in runs]
        return True

    def _refuse(self, label: str, error: InputError, *, tolerated: bool = False) -> None:
        if not (tolerated or self.keep_going):
            raise error
        label = printable(label)
        cause = str(error).removeprefix(f"{label}: ").rstrip(".")
        self._skipped.append((Level.WARNING if tolerated else Level.ERROR, label, cause))

    def _without_copies(self, as_one: bool) -> list[Shard]:
        """Leave out a second copy of a file that is only a part of a run."""
        kept: dict[object, Shard] = {}
        for position, shard in enumerate(self._shards):
            run = shard.run
            key: object = run["files"]["sha256"][0].as_py() if as_one else position
            if (
                shard.rank is not None
                and shard.path
                and not shard.part
                and (run.world_size or 1) > 1
            ):
                # This also finds a rank's file beside its compressed copy.
                folder = None if as_one else shard.path.parent
                key = (folder, shard.rank, run.origin_ns, run.extent, len(run["spans"]))
            if (first := kept.setdefault(key, shard)) is not shard:
                cause = f"it holds the same recording as {Path(first.run.name).name}"
                self._skipped.append((Level.WARNING, run.name, cause))
        return list(kept.values())

    @staticmethod
    def _with_relative_names(shards: Sequence[Shard]) -> list[Shard]:
        """Name files from their common folder, so that a report is the same from anywhere."""
        folders = [shard.path.parent for shard in shards if shard.path]
        base = os.path.commonpath(folders) if folders else ""
        renamed = []
        for shard in shards:
            name = printable(shard.path.relative_to(base).as_posix()) if shard.path else "stdin"
            notes = shard.run["diagnostics"]
            run = shard.run.with_tables(
                files=with_columns(shard.run["files"], path=[name]),
                diagnostics=with_columns(notes, source=[name] * len(notes)),
            )
            renamed.append(replace(shard, run=run))
        return renamed


def _absolute(path: Path) -> Path:
    """Links are not followed: a run is named after the place where the user keeps it."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _joined(group: Sequence[Shard], name: str) -> Run:
    run = merge([shard.run for shard in group], name)
    paths = [path for shard in group for path in (shard.path, *shard.run.paths) if path]
    run = replace(run, paths=tuple(paths))
    if len(run["messages"]) or len(run["collectives"]):
        from reportgen.model.clocks import correct_clocks

        run = correct_clocks(run)
    if run.world_size and 0 < len(run.ranks) < run.world_size:
        message = f"The job had {run.world_size} ranks; the input holds {len(run.ranks)} of them."
        run = run.with_diagnostic(Level.INFO, "ranks", message)
    return run
