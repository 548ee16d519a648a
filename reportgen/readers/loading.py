"""Reading all inputs of a command into runs."""

import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from reportgen.errors import InputError, InputFileError
from reportgen.model.ccl import has_library_collectives
from reportgen.model.columns import with_columns
from reportgen.model.labels import OUTCOME_SOURCE, is_from_table
from reportgen.model.merge import merge
from reportgen.model.reduction import span_count
from reportgen.model.reduction.parts import ScratchError
from reportgen.model.run import Run
from reportgen.model.schema import Level, MessageOpening, RunState
from reportgen.model.stored_runs import stored_report
from reportgen.progress import Progress
from reportgen.readers.benchmark_files import join_benchmark_files
from reportgen.readers.companions import main_file_order
from reportgen.readers.grouping import Shard, group_ranks, printable, run_names, runs_to_merge
from reportgen.readers.inputs import Input, InputFile, RealPaths, expand_inputs
from reportgen.readers.logs import is_log, with_log
from reportgen.readers.pool.plan import InputPlan, plan_input
from reportgen.readers.pool.shards import ShardReader, WorkerOptions
from reportgen.readers.pool.tasks import PoolError
from reportgen.readers.registry import BUNDLE, READERS, RECORDING, Reader, detect
from reportgen.readers.signatures import is_manifest
from reportgen.readers.single_file import read_stored
from reportgen.readers.source import Source

# Logs and settings have these too, so they do not mark a file as a profile.
_COMMON_SUFFIXES = ("", ".txt", ".log", ".out", ".err", ".json", ".jsonl", ".csv", ".tsv", ".gz")
_COUNTER = re.compile(r"[0-9a-f]{8,}|\d+|(?<![^\W_])[a-z](?![^\W_])")


@dataclass(frozen=True)
class SkippedFile:
    level: Level
    label: str
    cause: str
    # For the report, if `cause` is too long there.
    short_cause: str | None = None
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
        message = f"{MessageOpening.SKIPPED}{self.short_cause or self.cause}."
        return run.with_diagnostic(self.level, Path(self.label).name, message, state=state)


@dataclass
class Loader:
    reader: Reader | None
    strict: bool
    keep_going: bool
    progress: Progress
    workers: WorkerOptions
    _found: dict[InputFile, InputPlan | Reader | InputError] = field(default_factory=dict)
    _shards: list[Shard] = field(default_factory=list)
    _real: RealPaths = field(default_factory=RealPaths)
    _read: set[str] = field(default_factory=set)
    _companions: dict[str, list[Path]] = field(default_factory=dict)
    _claimed: set[str] = field(default_factory=set)
    # The folder or glob in which each file was found, by its place. None for a named file.
    _roots: dict[Path | None, Path | None] = field(default_factory=dict)
    _takes_logs: bool = False
    _logs: list[Source] = field(default_factory=list)
    _result_logs: list[Source] = field(default_factory=list)
    _skipped: list[SkippedFile] = field(default_factory=list)

    def load(self, arguments: Sequence[str | list[Shard]], *, as_one: bool) -> list[Run]:
        """An argument is what the user named, or what was already read from an object."""
        self._takes_logs = as_one
        with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
            named = expand_inputs((one for one in arguments if isinstance(one, str)), Path(scratch))
            self._read_inputs([next(named) if isinstance(one, str) else one for one in arguments])
        if not self._shards:
            causes = "; ".join(f"{one.label}: {one.cause}" for one in self._skipped)
            causes = causes or "; ".join(f"{log.label}: is no profile" for log in self._logs)
            raise InputError(f"no usable input: {causes}" if causes else "no input was given")

        self._leave_out_bundles_of_inputs()
        for shard in self._shards if as_one else ():
            if is_from_table(shard.run) if shard.is_stored else shard.part:
                raise InputError(f"{shard.run.name}: --merge cannot join the runs of a table")
        shards = self._with_relative_names(self._without_copies(as_one))
        groups = [shards] if as_one else join_benchmark_files(group_ranks(shards))
        if stored_report([shard.run for shard in shards]) and len(groups) == len(shards):
            runs = [shard.run for shard in shards]
        else:
            runs = [_merge_group(*pair) for pair in zip(groups, run_names(groups), strict=True)]
        for log in self._logs:
            message = "It is no profile of a known format, and is shown as a log under Files."
            runs[0] = with_log(runs[0], log).with_diagnostic(Level.INFO, log.path.name, message)
        for log in self._result_logs:
            runs[0] = with_log(runs[0], log)
        for skipped in self._skipped:
            runs[0] = skipped.noted_in(runs[0], shards)
        return runs

    def _read_inputs(self, inputs: Sequence[Input | list[Shard]]) -> None:
        files = [file for given in inputs if isinstance(given, Input) for file in given.files]
        self._find_recordings(files)
        reader = ShardReader(self.workers, strict=self.strict, progress=self.progress)
        with closing(reader):
            reader.start(self._plan(files))
            for given in inputs:
                if isinstance(given, Input):
                    self._read_input(given, reader)
                else:
                    self._shards += given
                    self._roots[None] = None

    def _find_recordings(self, files: Sequence[InputFile]) -> None:
        """Find the recordings of several files first, so that no part is read on its own."""
        depth = len(Path().absolute().parts) if any(not f.path.is_absolute() for f in files) else 0
        for file in sorted(files, key=lambda file: main_file_order(file.path, depth)):
            path = self._real.of(file.path)
            if path in self._claimed or path in self._companions or file.is_stream:
                continue
            source = Source(file.path, file.label)
            with suppress(InputError, OSError):
                if (parts := self._companions_of(source)) is not None:
                    self._companions[path] = parts
                    self._claimed |= set(map(self._real.of, parts)) - self._companions.keys()

    def _companions_of(self, source: Source) -> list[Path] | None:
        if is_manifest(source):
            from reportgen.readers.formats.bundle.reader import unzipped_members

            return unzipped_members(source)
        for reader in [RECORDING, *([self.reader] if self.reader else READERS)]:
            if reader.companions and reader.recognises(source):
                return reader.companions(source)
        return None

    def _read_input(self, given: Input, shards: ShardReader) -> None:
        if given.problem:
            label = printable(given.argument)
            self._refuse(label, InputFileError(label, printable(given.problem)))
            return
        already_skipped = len(self._skipped)
        own = [file for file in given.files if self._real.of(file.path) not in self._claimed]
        if own and not sum(self._read_file(file, shards) for file in own) and not self.keep_going:
            first = self._skipped[already_skipped]
            cause = f"{first.label}: {first.cause}"
            raise InputError(f"{printable(given.argument)}: holds no profile ({cause})")

    def _source(self, file: InputFile) -> Source:
        source = Source(file.path, printable(file.label), self.progress)
        source.companions = self._companions.get(self._real.of(file.path), [])
        return source

    def _plan(self, files: Sequence[InputFile]) -> list[InputPlan]:
        """Find each file's format, and return those that workers can read meanwhile."""
        plans: dict[str, InputPlan] = {}
        for file in files:
            if (real_path := self._real.of(file.path)) in self._claimed or file in self._found:
                continue
            source = self._source(file)
            try:
                reader = self._reader_of(source, named=file.named)
            except InputError as error:
                # It is raised in its turn. Its frames would keep the file's first bytes.
                self._found[file] = error.with_traceback(None)
                continue
            if reader is BUNDLE or reader is RECORDING:
                self._found[file] = reader
                continue
            self._found[file] = plan = plan_input(source, reader.name)
            if not file.is_stream:
                plans.setdefault(real_path, plan)
        return list(plans.values())

    def _read_file(self, file: InputFile, shards: ShardReader) -> bool:
        """Whether the file is a profile, and is now read."""
        real_path = self._real.of(file.path)
        if real_path in self._read:
            return True
        source, found = self._source(file), self._found[file]
        if isinstance(found, InputError):
            if self._takes_logs and not file.is_stream and is_log(source, named=file.named):
                if file.is_linked_away:
                    cause = "a symbolic link leads away from the input; --log shows such a file"
                    self._refuse(source.label, source.error(cause), tolerated=True)
                    return False
                self._logs.append(source)
                self._read.add(real_path)
                return True
            self._refuse(source.label, found, tolerated=not file.named)
            self._note_content(file, source, None)
            return False
        location = None if file.is_stream else _absolute_path(file.path)
        try:
            if isinstance(found, InputPlan):
                runs = shards.read(found)
            elif found is BUNDLE:
                runs = read_stored(source, location, strict=self.strict)
            else:
                from reportgen.readers.formats.recording import read_recording

                runs = [("", read_recording(source, strict=self.strict))]
        except (PoolError, ScratchError):
            raise
        except InputError as error:
            self._refuse(source.label, error, tolerated=not (file.named or self.strict))
            self._note_content(file, source, found)
            return False
        # A job's log with the output of `time -v` is still its log.
        is_result = any(len(run["benchmarks"]) for _, run in runs) and isinstance(found, InputPlan)
        if self._takes_logs and is_result and not (file.is_stream or file.is_linked_away):
            self._result_logs += [source] if is_log(source, named=False) else []
        self._roots[location] = file.root
        self._read.add(real_path)
        paths = tuple(map(_absolute_path, source.companions))
        self._shards += [
            Shard(replace(run, paths=(*run.paths, *paths)), location, part) for part, run in runs
        ]
        return True

    def _reader_of(self, source: Source, *, named: bool) -> Reader:
        """--format is about named files other than bundles. In a folder it picks files out."""
        if RECORDING.recognises(source):
            return RECORDING
        is_bundle = BUNDLE.recognises(source)
        if self.reader is BUNDLE and not is_bundle:
            raise source.error("is no bundle")
        reader = BUNDLE if is_bundle else detect(source, self.reader if named else None)
        if self.reader and reader != self.reader and not named:
            raise source.error(f"its format is {reader.name}")
        return reader

    def _refuse(self, label: str, error: InputError, *, tolerated: bool = False) -> None:
        if not (tolerated or self.keep_going):
            raise error
        own = InputFileError.about(label, error)
        level = Level.WARNING if tolerated else Level.ERROR
        cause, short_cause = own.cause.rstrip("."), own.short_cause.rstrip(".")
        self._skipped.append(SkippedFile(level, label, cause, short_cause))

    def _note_content(
        self, file: InputFile, source: Source, found: InputPlan | Reader | None
    ) -> None:
        """Add to the file that was just skipped what tells a lost profile from a stray file."""
        if file.root is None:
            return
        is_broken = True
        with suppress(InputError, OSError):
            start = source.text_head.lstrip()[:1]
            is_json = ".json" in file.path.suffixes
            is_broken = bool(source.damage) or (is_json and start not in (b"{", b"["))
        name = found.format if isinstance(found, InputPlan) else found.name if found else None
        self._skipped[-1] = replace(
            self._skipped[-1], path=file.path, format=name, is_broken=is_broken
        )

    def _leave_out_bundles_of_inputs(self) -> None:
        """A bundle among recordings was made of them, or of earlier ones that would count too."""
        recordings = [shard for shard in self._shards if not shard.is_stored]
        if len(recordings) == len(self._shards):
            return
        read = {checksum for shard in recordings for checksum in _checksums(shard)}
        roots = {self._roots[shard.path] for shard in recordings}
        left_out = {}
        for shard in self._shards:
            if not shard.is_stored or (root := self._roots[shard.path]) is None:
                continue
            if _checksums(shard) & read:
                left_out[shard.path] = (
                    Level.INFO,
                    "it is a bundle of files that are read themselves",
                )
            elif root in roots:
                cause = "this bundle may be of earlier recordings; name it to have it read"
                left_out.setdefault(shard.path, (Level.WARNING, cause))
        self._shards = [shard for shard in self._shards if shard.path not in left_out]
        self._skipped += [
            SkippedFile(level, printable(path), cause) for path, (level, cause) in left_out.items()
        ]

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
                key = (folder, shard.rank, run.origin_ns, run.extent, span_count(run))
            if (first := kept.setdefault(key, shard)) is not shard:
                cause = f"it holds the same recording as {Path(first.run.name).name}"
                self._skipped.append(SkippedFile(Level.WARNING, run.name, cause))
        return list(kept.values())

    @staticmethod
    def _with_relative_names(shards: Sequence[Shard]) -> list[Shard]:
        """Name files from their common folder, so that a report is the same from anywhere."""
        folders = [shard.path.parent for shard in shards if shard.path and not shard.is_stored]
        base = os.path.commonpath(folders) if folders else ""
        renamed = []
        for shard in shards:
            if shard.is_stored:
                renamed.append(shard)
                continue
            path = shard.path and shard.path.relative_to(base).as_posix()
            name = printable(path or shard.label)
            notes = shard.run["diagnostics"]
            sources = [
                one if one == OUTCOME_SOURCE else name for one in notes["source"].to_pylist()
            ]
            run = shard.run.with_tables(
                files=with_columns(shard.run["files"], path=[name]),
                diagnostics=with_columns(notes, source=sources),
            )
            renamed.append(replace(shard, run=run))
        return renamed


def _checksums(shard: Shard) -> set[str]:
    return set(shard.run["files"]["sha256"].to_pylist())


def _absolute_path(path: Path) -> Path:
    """Links are not followed: a run is named after the place where the user keeps it."""
    if path.is_absolute() and ".." not in path.parts:
        return path
    return Path(os.path.abspath(path))  # noqa: PTH100


def _align_gpu_clocks(run: Run) -> Run:
    """MPI's correction comes after this one, since it guarantees an order."""
    if not has_library_collectives(run):
        return run
    from reportgen.model.clocks.collectives import align_by_collectives

    return align_by_collectives(run)


def _merge_group(group: Sequence[Shard], name: str) -> Run:
    if len(group) == 1 and group[0].is_stored:
        return replace(group[0].run, name=name)
    run = merge(runs_to_merge(group), name)
    paths = [path for shard in group for path in (shard.path, *shard.run.paths) if path]
    run = replace(run, paths=tuple(paths))
    if len(run.ranks) > 1 or len(group) > 1:
        run = _align_gpu_clocks(run)
    if len(run["messages"]) or len(run["collectives"]):
        from reportgen.model.clocks import correct_clocks

        run = correct_clocks(run)
    if run.world_size and 0 < len(run.ranks) < run.world_size:
        message = f"The job had {run.world_size} ranks; the input holds {len(run.ranks)} of them."
        # Recording one rank alone is common, and usually meant.
        level = Level.WARNING if len(run.ranks) > 1 else Level.INFO
        run = run.with_diagnostic(level, "ranks", message)
    return run
