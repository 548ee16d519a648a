"""What the page shows first, and keeps longest, of a run with many ranks."""

import numpy as np
import pandas as pd
import pytest
from rank_builders import job, planted, profile

import reportgen
from reportgen.render.size_limit import TimelinePacker
from reportgen.sections import build_pages
from reportgen.sections.blocks import Charts, Table
from reportgen.sections.core.information import diagnostics_block
from reportgen.sections.timeline.coarsen import downsample_events, keep_representative_ranks

pytestmark = pytest.mark.slow

# The two representatives, then the two outliers.
LEADING = [1, 32, 100, 0]


def page_of(run):
    return build_pages(reportgen.analyse([run]))[0]


@pytest.fixture(scope="module")
def page():
    return page_of(job(*planted(), steps=2, calls=10))


def blocks(page, section_id, kind=object):
    (section,) = (one for one in page.sections if one.id == section_id)
    return [block for block in section.blocks if isinstance(block, kind)]


def spans_by_rank(events):
    ranks = events.analysis.tracks["rank"].to_numpy(int, na_value=-1)
    return np.bincount(ranks[events.tables["spans"]["track"]], minlength=160)


def test_the_section_names_the_outlier_and_links_to_it(page):
    assert "".join(blocks(page, "ranks")[0].prose).startswith(
        "The 160 ranks fall into 2 groups and 2 outliers. The largest has 79 % of them. "
        "Rank 100 stands out most, with 20.0 ms more in solve (40.0 ms against 20.0 ms)"
    )
    link = blocks(page, "ranks", Table)[1].rows["link"].iat[0]
    assert (link.section, link.settings) == ("timeline", {"tl.rank": "100"})


def test_a_profile_links_to_the_function_view():
    page = page_of(profile({"solve": [10] * 39 + [20]}))
    link = blocks(page, "ranks", Table)[1].rows["link"].iat[0]
    assert (link.section, link.settings) == ("functions", {"scope": "p39"})


def test_the_static_timeline_leads_with_them_and_has_all_others(page):
    (picture,) = blocks(page, "timeline")[0].fallback
    labels = [row.label for row in picture.rows]
    assert labels[:5] == [
        *("group 1: rank 1", "group 2: rank 32", "outlier: rank 100", "outlier: rank 0"),
        "ranks 0\N{EN DASH}7",
    ]
    assert (len(labels), labels[-1]) == (24, "ranks 152\N{EN DASH}159")


def test_tables_of_ranks_lead_with_them_and_keep_the_others(page):
    for table in blocks(page, "information", Table)[:2]:
        assert table.rows["rank"].tolist()[:4] == LEADING
        assert sorted(table.rows["rank"]) == list(range(160))


def test_a_chart_across_ranks_has_them_among_fewer_columns(page):
    panel = blocks(page, "charts", Charts)[0].panels[-1]
    assert {f"rank {rank}" for rank in LEADING} <= set(panel.default.labels)
    assert len(panel.default.labels) < 64


def test_they_keep_their_spans_when_the_timeline_is_coarsened(page):
    coarse = downsample_events(page.timeline.events, 0.05)
    kept = spans_by_rank(coarse)
    # Two steps of ten calls and a reduction; rank 0 also writes.
    assert kept[LEADING].tolist() == [22, 22, 22, 24]
    assert np.delete(kept, LEADING).max() <= 2
    assert "Representatives and outliers keep all of their spans." in coarse.notes[0]


def test_they_alone_stay_where_a_row_for_each_rank_does_not_fit(page):
    few = keep_representative_ranks(page.timeline.events)
    assert np.flatnonzero(spans_by_rank(few)).tolist() == sorted(LEADING)
    assert few.tables["collectives"]["span"].max() < 90
    timelines = TimelinePacker({"run1": page.timeline}, 10**7)
    notes = (timelines.pack_within(room)["run1"].note for room in range(3000, 8000, 400))
    assert any("Only representatives and outliers have rows." in note for note in notes)


def test_a_diagnostic_of_every_rank_stands_once():
    each = [("warning", f"rank-{n}.json", None, 50.0 - n, "cut short", 2) for n in range(50)]
    columns = ["level", "source", "process", "time_s", "message", "count"]
    rows = pd.DataFrame([*each, ("info", "a.json", None, 7.0, "guessed", 1)], columns=columns)
    assert diagnostics_block(rows).rows[["source", "time_s", "count"]].to_numpy().tolist() == [
        ["rank-0.json and 49 more", 1.0, 100],
        ["a.json", 7.0, 1],
    ]
