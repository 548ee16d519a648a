"""The phases, messages and counters behind a timeline, and its static picture."""

import random

import numpy as np
import pytest
from hpc_builders import Trace, ns
from phase_traces import late_sender, ring

from reportgen.analysis.core.call_tree import OPS
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.timeline.events import collect_events
from reportgen.analysis.timeline.phases import phase_shares
from reportgen.model.operations import Op
from reportgen.sections.colours import OPERATION_COLOURS, Colours
from reportgen.sections.timeline.coarsen import downsample_events
from reportgen.sections.timeline.picture import timeline_picture

CLASSES = {"solve": Op.COMPUTE, "MPI_Wait": Op.MPI_POINT_TO_POINT, "MPI_Barrier": Op.MPI_SYNC}


def events_of(run):
    return collect_events(RunAnalysis(run))


def picture_of(run):
    return timeline_picture([(events_of(run), 0)], Colours())


@pytest.mark.parametrize("seed", range(5))
def test_shares_are_those_of_painting_each_call_over_its_caller(seed):
    rng, trace, painted = random.Random(seed), Trace(1), [Op.COMPUTE] * 120

    def call(name, start, end):
        trace.call(0, name, start, end)
        painted[start:end] = [CLASSES[name]] * (end - start)
        if name == "solve" and end - start > 8:
            cuts = sorted(rng.sample(range(start + 1, end), 6))
            for first, last in zip(cuts[::2], cuts[1::2], strict=True):
                call(rng.choice(list(CLASSES)), first, last)

    call("solve", 0, 80)
    call("MPI_Wait", 100, 120)
    events = events_of(trace.run())
    rows = np.zeros(len(events.analysis.tracks), int) - 1
    rows[trace.thread(0)] = 0
    shares = phase_shares(events.analysis, events.tables, rows, np.arange(0, 121, 12) * ns(1))
    for op in set(painted):
        expected = [painted[first : first + 12].count(op) / 12 for first in range(0, 120, 12)]
        assert shares[list(OPS).index(op)][0] == pytest.approx(expected)


def test_the_picture_has_ranks_arrows_the_critical_path_and_counters():
    picture = picture_of(late_sender())
    labels = [row.label for row in picture.rows]
    assert labels[:3] == ["rank 0", "rank 1", "rank 2"]
    assert labels[3].endswith("1.50 kW")
    assert labels[4].endswith("60.0 MiB/s")
    assert picture.arrows == [(0.04, 0, 0.05, 1)]
    assert picture.path[:2] == [(0, 0, 0.04, 0), (0.04, 1, 0.08, 1)]
    receiving = dict(picture.rows[1].layers)[OPERATION_COLOURS[Op.MPI_POINT_TO_POINT]]
    assert np.mean(receiving) == pytest.approx(0.4)


def test_many_ranks_are_averaged_and_start_up_is_left_out():
    picture = picture_of(ring(128, 2, start_up=100))
    assert [row.label for row in picture.rows[:2]] == ["group 1: rank 0", "ranks 0–7"]
    assert (picture.start_s, picture.end_s) == pytest.approx((0.0996, 0.12))
    assert not picture.arrows
    assert "256 messages" in picture.caption
    assert "MPI_Init" in picture.caption


def test_a_running_total_becomes_a_rate():
    events = events_of(late_sender())
    units = [(counter["name"], counter["unit"]) for counter in events.counters]
    assert units == [("power", "W"), ("network (rate)", "bytes/s")]
    assert events.tables["readings"]["value"][2:] == pytest.approx([20 * 2**20, 60 * 2**20])


def test_coarsening_keeps_details_with_their_spans_and_thins_arrows():
    events = downsample_events(events_of(ring(4, 100)), 0.5)
    spans, messages = events.tables["spans"], events.tables["messages"]
    # The 4 outer spans and 400 solves are longest, so 198 of the 602 are receives.
    assert spans["duration"][messages["span"]].tolist() == [ns(3)] * 198
    assert len(events.tables["arrows"]["start"]) == 199
    assert "One in 2 message arrows is shown." in events.notes


def test_other_runs_carry_none_of_it():
    trace = Trace(0)
    trace.call(0, "main", 0, 10)
    events = events_of(trace.run())
    assert events.parallel is None
    assert "op" not in events.tables["spans"]
    assert not {"arrows", "messages", "critical", "teams", "counts"} & events.tables.keys()
