"""Where runs lie on the common axis."""

import pytest
from builders import event, messages, span, trace_text, write_file

import reportgen

EPOCH_US = 1_700_000_000 * 10**6


@pytest.fixture
def runs(tmp_path):
    def load(*starts, epoch=EPOCH_US):
        """Run n lasts 1000 n µs; its `ns::solve` starts 100 n µs in and lasts 10 n."""
        paths = []
        for n, start in enumerate(starts, 1):
            events = [
                span("all", epoch + start, 1000 * n),
                span("ns::solve", epoch + start + 100 * n, 10 * n),
            ]
            events += [
                span("ns::solve", epoch + start + 900, 1),
                event("i", f"only in {n}", epoch + start + 50),
            ]
            paths.append(write_file(tmp_path / f"r{n}.json", trace_text(events)))
        return reportgen.load(*paths)

    return load


def offsets_us(runs, **options):
    return [
        offset / 1000
        for offset in reportgen.analyse(runs, **options).tables["alignment"]["offset_ns"]
    ]


def notes(report, run):
    return messages(report.runs[run].analysis.run)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("starts", "options", "expected"),
    [
        ((0, 400), {}, [0, 400]),
        ((400, 0), {}, [0, -400]),
        ((0, 5000), {}, [0, 0]),
        ((0, 400, 9000), {}, [0, 0, 0]),
        ((0, 5000), {"align": "wall"}, [0, 5000]),
        ((0, 400), {"align": "start"}, [0, 0]),
        ((0, 400, 0), {"align": "end"}, [0, -1000, -2000]),
        ((0, 400), {"align_on": "ns::solve"}, [0, -100]),
        ((0, 400), {"align_on": "ns::solve:start"}, [0, -100]),
        ((0, 400), {"align_on": "ns::solve:end"}, [0, -110]),
        ((0, 400), {"offsets": {2: 7000}}, [0, 407]),
        ((0, 400), {"align": "start", "offsets": {"r2": -7000}}, [0, -7]),
        ((0, 400), {"align": "start", "offsets": {"1": 7000}}, [0, -7]),
        ((0, 400), {"align_on": "ns::solve", "offsets": {"2": 1000}}, [0, -99]),
    ],
)
def test_offsets(runs, starts, options, expected):
    assert offsets_us(runs(*starts), **options) == expected


@pytest.mark.slow
def test_auto_says_what_it_chose(runs):
    assert set(reportgen.analyse(runs(0, 400)).tables["alignment"]["method"]) == {"wall"}
    assert set(reportgen.analyse(runs(0, 5000)).tables["alignment"]["method"]) == {"start"}


@pytest.mark.slow
def test_clocks_that_start_with_the_recording_do_not_count_as_overlapping(runs):
    assert offsets_us(runs(0, 400, epoch=0)) == [0, 0]
    report = reportgen.analyse(runs(0, 400, epoch=0), align="wall")
    assert report.tables["alignment"]["offset_ns"].tolist() == [0, 400_000]
    assert "No input has wall-clock time" in notes(report, 1)


def test_a_run_without_the_event_stays_put(runs):
    report = reportgen.analyse(runs(0, 400), align_on="only in 1")
    assert report.tables["alignment"]["offset_ns"].tolist() == [0, 400_000]
    assert "has no event “only in 1”" in notes(report, 1)


@pytest.mark.slow
def test_if_the_first_run_lacks_the_event_its_own_edge_serves(runs):
    assert offsets_us(runs(0, 400), align_on="only in 2") == [0, -50]
    assert offsets_us(runs(0, 400), align_on="only in 2:end") == [0, 950]


def test_a_run_without_timestamps_has_no_offset(runs, tmp_path):
    mixed = [*reportgen.load(write_file(tmp_path / "stacks", "a;b 1\n")), *runs(0, 400)]
    offsets = reportgen.analyse(mixed).tables["alignment"]["offset_ns"]
    assert (offsets.isna().tolist(), offsets[1:].tolist()) == ([True, False, False], [0, 400_000])


def test_an_unknown_run_is_refused_with_the_known_ones(runs):
    with pytest.raises(reportgen.InputError, match=r"no run 3; the runs are 1 \(r1\), 2 \(r2\)"):
        reportgen.analyse(runs(0, 400), offsets={3: 1})
