import pytest
from profile_writers import by_name, by_path, load_files, messages, mpip
from pytest import approx

from reportgen import InputError

RANKS = ("MPI Time (seconds)", "Task AppTime MPITime MPI%", "0 10 3 30", "1 12 1 8", "* 22 4 18")
SITES = (
    "Callsites: 3",
    " ID Lev File/Address Line Parent_Funct MPI_Call",
    "1 0 a.cc 22 swap(int, double*) Send",
    "1 1 m.c 5 main",
    "2 0 a.cc 22 swap(int, double*) Send",
    "2 1 m.c 5 main",
    "3 0 0x2af1 mpi_file_read_ File_read",
    "3 1 0x4010 [unknown]",
)
TIMES = (
    "Callsite Time statistics (all, milliseconds): 3",
    "Name Site Rank Count Max Mean Min App% MPI%",
    "Send 1 0 10 300 200 100 20 66",
    "Send 1 * 10 300 200 100 9 50",
    "Send 2 1 4 300 250 100 8 100",
    "File_read 3 0 1 1e+03 1e+03 1e+03 10 33",
)
SIZES = "Name Site Rank Count Max Mean Min Sum"
SENT = ("Callsite Message Sent statistics (all, sent bytes)", SIZES, "Send 1 0 10 8 8 8 80")
READ = ("Callsite I/O statistics (all, I/O bytes)", SIZES, "File_read 3 0 1 64 64 64 64")
SEND = "main;swap(int, double*);MPI_Send"


def load(folder, text, name="app.mpiP"):
    return load_files(folder, {name: text})


def test_calls_lie_below_their_sites_and_ranks_keep_their_whole_time(tmp_path):
    unknown = ("Aggregate Collective Time (top twenty)", "Call MPI Time % Comm Size", "Bcast 1 - 2")
    run = load(tmp_path, mpip(RANKS, SITES, unknown, TIMES, (*SENT, "Send 1 * 10 8 8 8 80"), READ))
    read = "[unknown] 0x4010;MPI_File_read"
    assert by_path(run) == {SEND: 3e9, read: 1e9, "[outside MPI]": 18e9}
    assert by_name(run, "calls")["MPI_Send"] == 14
    assert by_path(run, "measures", "value", kind="bytes_sent") == {SEND: 80}
    assert by_path(run, "measures", "value", kind="bytes_read") == {read: 64}
    assert (run.ranks, run.elapsed_s, messages(run)) == ([0, 1], 12, "")
    assert ("a.cc", 22) in {(row["file"], row["line"]) for row in run["frames"].to_pylist()}


def test_a_cut_off_report_keeps_each_ranks_mpi_time(tmp_path):
    run = load(tmp_path, mpip(RANKS, SITES, TIMES[:3], end=False) + "Send 2 1 4 300 250 100 8 1")
    assert by_path(run) == {SEND: 2e9, "[unlisted MPI calls]": 2e9, "[outside MPI]": 18e9}
    assert "cut off" in messages(run)
    with pytest.raises(InputError, match="no rows under 'MPI Time'"):
        load(tmp_path, mpip(end=False))


def test_a_table_with_unknown_columns_is_skipped(tmp_path):
    run = load(tmp_path, mpip(RANKS, SITES, TIMES, (SENT[0], "Name Site Bytes", "Send 1 80")))
    assert (by_name(run)["MPI_Send"], len(run["measures"])) == (3, 0)
    assert "unknown columns" in messages(run)


def concise(mean, aggregate):
    return mpip(
        (
            "Task Time Statistics (seconds)",
            "AppTime MPITime MPI% App Task MPI Task",
            "Max 11 3 1 1",
            f"Mean {mean} 1",
            f"Aggregate {aggregate} 4 10",
        ),
        SITES,
        (
            "Callsite Time statistics (all callsites, milliseconds): 3",
            "Name Site Tasks Max Mean Min MaxRnk MinRnk",
            "Send 1 1 1500 1500 1500 0 0",
            "Send 2 1 500 500 500 1 1",
            "File_read 3 4 900 500 100 3 2",
        ),
    )


def test_the_concise_form_is_pooled(tmp_path):
    run = load(tmp_path, concise(10, 40))
    assert (run.is_pooled, run.world_size, run.elapsed_s) == (True, 4, 11)
    assert by_name(run)["MPI_Send"] == by_name(run)["MPI_File_read"] == 2
    assert by_name(run)["[outside MPI]"] == 36
    assert by_path(run, "spreads", "max")[SEND] == 1.5e9
    assert list(by_path(run, "spreads", "min").values()) == [approx(1e8)]
    assert run["profile"]["calls"].null_count == 3


def test_the_file_name_settles_the_size_of_a_very_short_concise_run(tmp_path):
    assert load(tmp_path, concise(0.000206, 0.2113), "app.1024.77.1.mpiP").world_size == 1024
