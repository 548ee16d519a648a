"""Which files belong to one run, and what each run is called."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reportgen.model.columns import column
from reportgen.model.operations import MPI_OPS
from reportgen.model.run import Run
from reportgen.model.schema import TrackKind
from reportgen.model.stored_runs import StoredRun

_SUFFIXES = re.compile(
    r"(?:\.(?:pt|trace|json|txt|log|out|perf|script|folded|collapsed|prof|pstats|profile|gz|zst"
    r"|cali|darshan|cubex|otf2|mpiP|csv|tsv|parquet|jsonl|ndjson|zip"
    r"|pickle|pprof|pb|pftrace|perfetto-trace|cpuprofile|speedscope|sqlite3?|nsys-rep|qdrep))+$"
)
# Tools give every recording these names, so its folder says more.
_FIXED_NAMES = re.compile(
    r"(?:traces|eztrace_log)\.otf2|(?:profile|summary|trace|scout)\.cubex|meta\.db"
    r"|profile(?:\.\d+){3}|MULTI__.+|(?:manifest|recording)\.json"
)
# These write a file for each rank or node, which knows nothing of the others.
_BY_NODE = ("nsys-sqlite", "asight")
# The ranks of one job are captured closer together than this, even with badly set clocks.
_MAX_PAUSE_NS = 15 * 60 * 10**9
# Ranks of one program share this much of their functions.
_MIN_COMMON_FUNCTION_SHARE = 0.6
# The fact that says which period and thread of its process a file of callgrind holds.
DUMP = "Dump"


@dataclass(frozen=True)
class Shard:
    """One file's content, or one of its runs."""

    run: Run
    # None for a stream.
    path: Path | None
    # The run's own name, where the file holds several.
    part: str = ""
    # What tells the result files of its build from those of others, such as "old".
    variant: str = ""
    # What stands for the file's name where there is no path.
    label: str = "stdin"

    @property
    def is_stored(self) -> bool:
        """Whether it is a whole run from a bundle."""
        return isinstance(self.run, StoredRun)

    @property
    def rank(self) -> int | None:
        ranks = self.run.ranks
        return ranks[0] if len(ranks) == 1 else None

    @property
    def is_part_of_job(self) -> bool:
        """Whether it holds one rank, or the ranks of one node of a larger job."""
        if self.path is None or self.part:
            return False
        count = len(self.run.ranks)
        is_node = self.run.format in _BY_NODE and 1 < count < (self.run.world_size or 0)
        return count == 1 or is_node


def group_ranks(shards: Sequence[Shard]) -> list[list[Shard]]:
    """Per-rank files of one job as one group and every other file alone, in the given order."""
    candidates: dict[object, list[Shard]] = {}
    for position, shard in enumerate(shards):
        folder = shard.path and shard.path.parent
        key = (folder, shard.run.format, shard.run.world_size) if shard.is_part_of_job else position
        candidates.setdefault(key, []).append(shard)
    jobs = [job for files in candidates.values() for job in _split_into_jobs(files)]
    jobs = _join_dumps([capture for job in jobs for capture in _split_by_capture_time(job)])
    positions = {id(shard): position for position, shard in enumerate(shards)}
    jobs.sort(key=lambda job: min(positions[id(shard)] for shard in job))
    return [sorted(job, key=lambda shard: shard.run.ranks) for job in jobs]


def _join_dumps(groups: list[list[Shard]]) -> list[list[Shard]]:
    """The groups, with callgrind's files of one process as one, unless a dump occurs twice."""
    joined, processes = [], dict[object, list[tuple[str, Shard]]]()
    for group in groups:
        shard, run = group[0], group[0].run
        is_dump = run.format == "callgrind" and shard.path and not shard.is_stored
        facts = {row["key"]: row["value"] for row in run["facts"].to_pylist()} if is_dump else {}
        if shard.path and DUMP in facts:
            process = shard.path.parent, run["tracks"]["ident"][0].as_py(), facts.get("Command")
            processes.setdefault(process, []).append((facts[DUMP], shard))
        else:
            joined.append(group)
    for dumps in processes.values():
        shards = [shard for _, shard in dumps]
        joined += [shards] if len(dict(dumps)) == len(dumps) else [[shard] for shard in shards]
    return joined


def _split_into_jobs(shards: list[Shard]) -> list[list[Shard]]:
    """Split files into jobs at the longest pauses between captures, until no rank repeats."""
    jobs, pending = [], [sorted(shards, key=lambda shard: shard.run.origin_ns)]
    while pending:
        files = pending.pop()
        firsts = _first_shard_per_rank(files)
        if len(firsts) == len(files):
            jobs.append(files)
            continue
        starts = [shard.run.origin_ns for shard in files]
        pause, cut = max((starts[i] - starts[i - 1], i) for i in range(1, len(files)))
        if pause:
            pending += [files[:cut], files[cut:]]
        else:
            pending += [firsts, [shard for shard in files if shard not in firsts]]
    return jobs


def _split_by_capture_time(shards: list[Shard]) -> list[list[Shard]]:
    """Split files, sorted by start, where they were recorded on separate occasions."""
    if not all(shard.run.extent for shard in shards):
        return [shards]
    groups, latest = [shards[:1]], shards[0].run
    for shard in shards[1:]:
        if _is_later_capture(shard.run, latest):
            groups.append([])
        groups[-1].append(shard)
        latest = max(latest, shard.run, key=_end_ns)
    return groups


def _end_ns(run: Run) -> int:
    return run.origin_ns + (run.extent or (0, 0))[1]


def _host_names(run: Run) -> set[str]:
    return set(filter(None, column(run["tracks"], "name")[run.tracks_of(TrackKind.HOST)]))


def _own_functions(run: Run) -> set[str]:
    rows = run["functions"].select(["name", "op"]).to_pylist()
    return {row["name"] for row in rows if row["op"] not in MPI_OPS}


def _is_later_capture(run: Run, earlier: Run) -> bool:
    if run.origin_ns - _end_ns(earlier) <= _MAX_PAUSE_NS:
        return False
    if (run.wall_clock and earlier.wall_clock) or _host_names(run) & _host_names(earlier):
        return True
    # Clocks that count from each host's boot differ by days, so the pause alone proves nothing.
    one, other = _own_functions(run), _own_functions(earlier)
    return len(one & other) < _MIN_COMMON_FUNCTION_SHARE * min(len(one), len(other))


def _first_shard_per_rank(shards: list[Shard]) -> list[Shard]:
    seen, firsts = set[int](), []
    for shard in shards:
        if seen.isdisjoint(shard.run.ranks):
            seen.update(shard.run.ranks)
            firsts.append(shard)
    return firsts


def runs_to_merge(group: Sequence[Shard]) -> list[Run]:
    """The group's runs, completed with what only the files together can tell."""
    runs = [shard.run for shard in group]
    if any(run.format in _BY_NODE and len(run["communicators"]) for run in runs):
        from reportgen.readers.formats.nsys.world_ranks import with_world_ranks

        return with_world_ranks(runs)
    return runs


def run_names(groups: Sequence[Sequence[Shard]]) -> list[str]:
    """Short, distinct names: a file's or folder's name, with as many parents as it takes."""
    places = [_group_path_parts(group) for group in groups]
    lengths = [1] * len(places)
    while True:
        names = ["/".join(place[-length:]) for place, length in zip(places, lengths, strict=True)]
        differing: dict[str, set[tuple[str, ...]]] = {}
        for name, place in zip(names, places, strict=True):
            differing.setdefault(name, set()).add(place)
        clashes = [index for index, name in enumerate(names) if len(differing[name]) > 1]
        if not clashes:
            break
        for index in clashes:
            lengths[index] += 1
    totals, seen = Counter(names), Counter[str]()
    for index, name in enumerate(names):
        if totals[name] > 1:
            seen[name] += 1
            names[index] = f"{name} ({seen[name]})"
    return names


def _group_path_parts(group: Sequence[Shard]) -> tuple[str, ...]:
    paths = [shard.path for shard in group if shard.path]
    place = common_path_parts(paths) if paths else (group[0].label,)
    if (variant := group[0].variant) and not {*variant.split("-")} <= {
        *re.findall(r"[^\W_]+", "/".join(place))
    }:
        return (*place, variant)
    return (*place, group[0].part) if len(group) == 1 and group[0].part else place


def common_path_parts(paths: Sequence[Path]) -> tuple[str, ...]:
    """The folders down to these files, and a single file's name without its suffixes."""
    parts = Path(os.path.commonpath(paths)).parts[1:] or ("merged",)
    while len(parts) > 1 and _FIXED_NAMES.fullmatch(parts[-1]):
        parts, paths = parts[:-1], []
    name = _SUFFIXES.sub("", parts[-1]) if len(paths) == 1 else parts[-1]
    return tuple(printable(part) for part in (*parts[:-1], name or parts[-1]))


def printable(path: object) -> str:
    """A file name as valid text, whatever bytes it holds."""
    return os.fsencode(str(path)).decode(errors="replace")
