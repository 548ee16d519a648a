"""Real recordings, whole and damaged. Expected values follow from their C sources or otf2-print."""

import random
import shutil
from collections import Counter
from pathlib import Path

import pytest
from builders import ROOT
from otf2_writer import rows, span_names, spans

import reportgen
from reportgen.errors import InputError
from reportgen.model.messages import match_messages

DATA = ROOT / "tests" / "data" / "otf2"


def read(name, **options):
    [run] = reportgen.load(next((DATA / name).glob("*.otf2")), **options)
    return run


def notes(run):
    return " ".join(run["diagnostics"]["message"].to_pylist())


@pytest.fixture
def halo(tmp_path):
    return Path(shutil.copytree(DATA / "scorep-halo-mpiio", tmp_path / "halo"))


def test_scorep_mpi():
    run = read("scorep-halo-mpiio", strict=True)
    sent = Counter()
    for kind, rank, peer, size in rows(run, "messages", "kind", "rank", "peer", "bytes"):
        sent[rank, peer] += size * (kind == "send")
    assert [sent[0, 1], sent[1, 0], sent[2, 0], sent[3, 1]] == [81920, 40960, 400, 400]
    assert len(match_messages(run["messages"])[0]) == 82
    assert Counter(rows(run, "messages", "span", "done"))["MPI_Irecv", "MPI_Waitall"] == 80
    assert Counter(rows(run, "file_operations", "span", "layer", "mode", "bytes")) == {
        ("MPI_File_write", "MPI-IO", "write", 8192): 4,
        ("MPI_File_write_all", "MPI-IO", "write", 8192): 4,
    }
    assert run.elapsed_s == pytest.approx(1470766584 / 2445446551)


@pytest.mark.parametrize(
    ("name", "instances", "first"),
    [
        ("scorep-omp", 6, "!$omp parallel @omp.c:12"),
        ("eztrace-omp-opari", 6, "OpenMP Parallel"),
        ("eztrace-omp-ompt", 6, "OpenMP parallel"),
        ("eztrace-omp-gomp", 5, "OpenMP Parallel"),
    ],
)
def test_teams_lie_inside_their_regions(name, instances, first):
    run = read(name, strict=True)
    regions = run["regions"].to_pylist()
    assert (len(regions), regions[0]["name"], run.ranks) == (instances, first, [])
    assert regions[0]["duration"] == pytest.approx(80e6, rel=0.03)
    assert set(Counter(run["teams"]["region"].to_pylist()).values()) == {4}
    for region, start, duration in rows(run, "teams", "region", "start", "duration"):
        offset = start - regions[region]["start"]
        assert 0 <= offset <= offset + duration <= regions[region]["duration"]


def test_eztrace_shows_only_real_work():
    run = read("eztrace-omp-ompt")
    calls = Counter(span_names(run))
    assert (calls["Working (untraced code)"], calls["EZTrace finalize"]) == (1, 0)
    assert (calls["OpenMP task"], calls["OpenMP implicit task"]) == (8, 24)
    last_join = max(start + length for start, length in rows(run, "regions", "start", "duration"))
    assert max(end for name, _, end in spans(run) if "OpenMP" in name) == last_join


def test_eztrace_communicators_and_gaps():
    run = read("eztrace-communicators", strict=True)
    broadcasts = [r for r in rows(run, "collectives", "span", "rank", "root") if "Bcast" in r[0]]
    assert [root for *_, root in broadcasts] == [2, 3, 2, 3]
    assert "MPI_Wait" not in {span for (span,) in rows(run, "collectives", "span")}
    sends = [
        r[2:] for r in rows(run, "messages", "kind", "tag", "rank", "peer") if r[:2] == ("send", 1)
    ]
    assert sends == [(0, 1), (1, 2), (2, 3)]
    # The program sends tag 4 from rank 2 to rank 1, which the archive gives as rank 0.
    assert (4,) not in rows(run, "messages", "tag")
    assert "inter-communicator" in notes(run)


def test_eztrace_memory_and_files():
    run = read("eztrace-memory-posixio", strict=True)
    sizes = Counter(run["allocations"]["bytes"].to_pylist())
    assert (sizes[1000], sizes[-1000]) == (10, 7)
    operations = rows(run, "file_operations", "file", "layer", "mode", "bytes")
    assert operations == [("out.bin", "POSIX", "write", 4096)] * 5


@pytest.mark.parametrize("name", ["2.evt", "2.def"])
def test_a_missing_rank_gives_a_partial_run(halo, name):
    (halo / "traces" / name).unlink()
    [run] = reportgen.load(halo)
    assert (run.ranks, run.world_size) == ([0, 1, 3], 4)
    assert f"traces/{name} is missing" in notes(run)
    with pytest.raises(InputError, match="needs a repair"):
        reportgen.load(halo / "traces.otf2", strict=True)


def test_a_cut_file_leaves_its_open_calls_unfinished(halo):
    file = halo / "traces" / "1.evt"
    file.write_bytes(file.read_bytes()[:2000])
    [run] = reportgen.load(halo)
    flags = zip(span_names(run), run["spans"]["unfinished"].to_pylist(), strict=True)
    assert next(name for name, unfinished in flags if unfinished) == "main"
    assert "traces/1.evt is cut off at byte" in notes(run)


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("traces.otf2", 30, "anchor is cut off at byte 30"),
        ("traces.def", 500, "traces.def is cut off at byte"),
        ("traces.def", None, "traces.def is missing"),
    ],
)
def test_damaged_definitions_are_refused(halo, name, size, cause):
    content = (halo / name).read_bytes()
    (halo / name).unlink()
    if size:
        (halo / name).write_bytes(content[:size])
    with pytest.raises(InputError, match=cause):
        reportgen.load(halo / "traces.otf2")


def mutations_are_read_or_refused(folder, seed, rounds):
    generator, readable = random.Random(seed), 0
    files = sorted(p for p in folder.rglob("*") if p.suffix in (".otf2", ".def", ".evt"))
    for _ in range(rounds):
        file = generator.choices(files, [p.stat().st_size ** 0.5 for p in files])[0]
        original = file.read_bytes()
        data = bytearray(original)
        for _ in range(generator.choice([1, 1, 4])):
            data[generator.randrange(len(data))] = generator.choice(
                [0, 1, 5, 8, 12, 13, 128, 255, generator.randrange(256)]
            )
        file.write_bytes(data)
        try:
            readable += len(reportgen.load(next(folder.glob("*.otf2"))))
        except InputError as error:
            assert ".otf2" in str(error)
        file.write_bytes(original)
    return readable


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.name for path in DATA.iterdir() if path.is_dir()))
def test_mutated_archives_never_crash(tmp_path, name):
    folder = Path(shutil.copytree(DATA / name, tmp_path / name))
    assert mutations_are_read_or_refused(folder, seed=1, rounds=12) > 6
