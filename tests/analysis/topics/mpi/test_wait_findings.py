import pytest
from builders import analysed, rows
from hpc_builders import Trace
from wait_builders import played, profile

from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.findings.waiting import costly_collectives, late_partner
from reportgen.model.schema import NONE
from reportgen.sections.blocks import Absent, Charts, Link, Table, Text
from reportgen.sections.colours import Colours
from reportgen.sections.context import Context
from reportgen.sections.topics.mpi.waits import section


def found(run):
    result = RunAnalysis(run)
    return {f.id: f for rule in (late_partner, costly_collectives) for f in rule(result)}


def rounds(sent, posted, name="MPI_Send"):
    """Five rounds of 100 ms with one message each."""
    trace = Trace(2)
    for time in range(0, 500, 100):
        arrived = time + max(sent, posted) + 1
        trace.call(0, "assemble", time, time + sent)
        trace.send(0, 1, time + sent, arrived, name)
        trace.call(1, "prepare", time, time + posted)
        trace.receive(1, 0, time + posted, arrived)
        for rank in range(2):
            trace.call(rank, "solve", arrived, time + 100)
    return trace.run()


def reductions(late, cost):
    trace = Trace(2)
    for time in range(0, 1000, 100):
        entries = [time + 100 - cost - late, time + 100 - cost]
        for rank, entry in enumerate(entries):
            trace.call(rank, "solve", time, entry)
        trace.collective("MPI_Allreduce", "allreduce", [(entry, time + 100) for entry in entries])
    return trace.run()


def test_late_sender_names_the_culprit_and_saves_wall_clock_time():
    (finding,) = found(rounds(sent=50, posted=10)).values()
    assert (finding.id, finding.gain_s) == ("late_sender", pytest.approx(5 * 0.04 / 2))
    assert to_plain_text(finding.title) == (
        "Ranks wait 20 % of their time in MPI_Recv for a late sender, rank 0"
    )
    assert "mostly in assemble" in to_plain_text(finding.measured)
    assert "MPI_Isend" in finding.sample


def test_late_receiver():
    (finding,) = found(rounds(sent=10, posted=40, name="MPI_Ssend")).values()
    assert (finding.id, finding.gain_s) == ("late_receiver", pytest.approx(5 * 0.03 / 2))
    assert "rank 1" in to_plain_text(finding.title)


def test_costly_collectives_count_only_their_own_cost():
    (finding,) = found(reductions(late=20, cost=40)).values()
    # The first of the ten is start-up.
    assert (finding.id, finding.gain_s) == ("costly_collectives", pytest.approx(9 * 0.04 / 2))
    assert finding.place == "MPI_Allreduce"


def test_healthy_runs_and_plain_imbalance_stay_silent():
    assert not found(rounds(sent=11, posted=10))
    assert not found(reductions(late=1, cost=1))
    assert not found(reductions(late=80, cost=1))


def test_start_up_drives_no_finding():
    trace = Trace(2)
    trace.call(0, "MPI_Init", 0, 400)
    trace.call(1, "MPI_Init", 0, 10)
    trace.receive(1, 0, 10, 401)
    trace.send(0, 1, 400, 401)
    trace.collective("MPI_Barrier", "barrier", [(401, 700)] * 2)
    for rank in range(2):
        trace.call(rank, "solve", 700, 800)
        trace.call(rank, "MPI_Finalize", 800, 1000)
    assert not found(trace.run())


def test_profiles_part_cost_from_waiting_as_far_as_they_can():
    uneven = [{"work": 10, "MPI_Allreduce": 90}, {"work": 99, "MPI_Allreduce": 1}]
    assert not found(profile(uneven))
    even = [{"work": 50, "MPI_Allreduce": 50}, {"work": 60, "MPI_Allreduce": 40}]
    assert found(profile(even))["costly_collectives"].gain_s == pytest.approx(0.04 / 2)
    stated = [("wait_at_nxn", 0, "MPI_Allreduce", 49), ("wait_at_nxn", 1, "MPI_Allreduce", 39)]
    assert not found(profile(even, stated))


def test_late_sender_from_a_profile_blames_nobody():
    times = [{"work": 40, "MPI_Recv": 60}, {"work": 100}]
    finding = found(profile(times, [("late_sender", 0, "MPI_Recv", 58)]))["late_sender"]
    assert finding.gain_s == pytest.approx(0.029)
    assert "MPI_Recv called from main. The profile does not say" in to_plain_text(finding.measured)


def blocks_of(run, kind):
    blocks = section(Context(analysed(run), "sum", Colours())).blocks
    return [block for block in blocks if isinstance(block, kind)]


@pytest.mark.slow
def test_the_section_says_who_waits_for_whom_and_links_the_timeline():
    opening, path = blocks_of(rounds(sent=50, posted=10), Text)
    assert "20 % of their time" in to_plain_text(opening.prose)
    assert "MPI_Recv, where rank 1 waits for rank 0." in to_plain_text(opening.prose)
    (link,) = (part for part in path.prose if isinstance(part, Link))
    assert (link.section, link.settings) == ("timeline", {"critical": "1"})


@pytest.mark.slow
def test_the_share_of_waiting_leaves_start_up_out_of_the_whole_too():
    trace = Trace(2)
    for rank in range(2):
        trace.call(rank, "MPI_Init", 0, 9000)
        trace.call(rank, "MPI_Finalize", 9100, 10_000)
    trace.collective("MPI_Barrier", "barrier", [(9079, 9100), (9099, 9100)])
    opening = to_plain_text(blocks_of(trace.run(), Text)[0].prose)
    assert "spend 10 % of their time between start-up and shut-down waiting" in opening


@pytest.mark.slow
def test_unknown_waits_are_not_called_absent():
    trace = Trace(2)
    trace.collective("MPI_Barrier", "barrier", [(0, 1)] * 2)
    trace.send(0, 1, 1, 2, "MPI_Isend", NONE)
    trace.call(0, "MPI_Wait", 2, 50)
    text = " ".join(to_plain_text(block.prose) for block in blocks_of(trace.run(), Text))
    assert "in the calls that could be analysed" in text
    assert "48.0 ms of MPI calls, above all MPI_Wait, are unknown" in text


@pytest.mark.slow
def test_ranks_that_poll_are_not_said_never_to_wait():
    trace = Trace(2)
    trace.collective("MPI_Barrier", "barrier", [(0, 1)] * 2)
    for time in range(1, 41):
        trace.call(0, "MPI_Test", time, time + 1)
    text = " ".join(to_plain_text(block.prose) for block in blocks_of(trace.run(), Text))
    assert "40.0 ms of MPI calls, above all MPI_Test, are unknown" in text


@pytest.mark.slow
def test_start_up_skew_is_counted_but_blames_nobody():
    trace = Trace(2)
    trace.collective("MPI_Barrier", "barrier", [(0, 101), (100, 101)])
    trace.collective("MPI_Allreduce", "allreduce", [(111, 112), (101, 112)])
    run = trace.run()
    report = analysed(run)
    assert rows(report, "wait_states", "time_s", "startup_s") == [(0.1, 0.1), (0.01, 0)]
    assert rows(report, "wait_causes", "rank", "time_s") == [(0, 0.01)]
    opening, note, _ = (to_plain_text(block.prose) for block in blocks_of(run, Text))
    assert "MPI_Allreduce, where rank 1 waits for rank 0" in opening
    assert "A further 100 ms" in note


@pytest.mark.slow
def test_stated_waits_get_the_section_without_causes():
    measures = [("late_sender", 0, "MPI_Recv", 20), ("critical_path", 1, "work", 80)]
    run = profile([{"work": 60, "MPI_Recv": 20}, {"work": 80}], measures)
    assert "rank 0 waits for late senders" in to_plain_text(blocks_of(run, Text)[0].prose)
    tables = [table.id for table in blocks_of(run, Table)]
    assert tables == ["wait-places", "critical-path", "critical-ranks"]


@pytest.mark.slow
def test_many_ranks_are_binned():
    (charts,) = blocks_of(played(0, ranks=65, steps=2, kinds=("barrier",)), Charts)
    labels = charts.panels[0].default.labels
    assert (labels[0], labels[-1], len(labels)) == ("0–1", "64", 33)


def test_a_profile_without_waits_has_no_section():
    report = analysed(profile([{"work": 9, "MPI_Recv": 1}, {"work": 10}]))
    assert "wait_states" not in report.tables
    assert isinstance(section(Context(report, "sum", Colours())), Absent)
