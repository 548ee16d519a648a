"""The side bar, first screens and table columns: nothing twice, nothing empty."""

import re

import pandas as pd
import pytest
from builders import write_file
from frame_builders import HEADER, presents
from memory_builders import three_phases

import reportgen
from reportgen.render.sidebar import group_sections
from reportgen.render.tables import note, recorded_columns, viewer_table
from reportgen.sections.blocks import Column, Section, Table
from reportgen.sections.labels import distinct_labels

LONG = "summary findings devices kernels hotspots functions own timeline files diagnostics"


def headings(ids):
    groups = group_sections([Section(id, id, "", []) for id in ids])
    return [(heading, len(members)) for heading, members in groups]


def page_of(folder, name, text):
    report = reportgen.analyse(reportgen.load(write_file(folder / name, text)))
    reportgen.write(report, html=folder / "report.html", max_size="1.5MB")
    return (folder / "report.html").read_text()


def test_only_a_long_side_bar_in_a_fitting_order_has_headings():
    ids = LONG.split()
    assert headings(ids) == [
        *(("", 2), ("Devices", 2), ("Code", 2)),
        *(("", 1), ("Explore", 1), ("Recording", 2)),
    ]
    on_cpus = LONG.replace("devices kernels", "steps collectives").split()
    assert headings(on_cpus)[1] == ("Parallel", 2)
    assert headings(ids[:9]) == [("", 9)]
    assert headings([*ids, "steps"]) == [("", 11)]


def test_columns_of_words_fit_them_and_blank_ones_go():
    columns = [Column(key, key, "", "word") for key in ("short", "long", "blank")]
    rows = pd.DataFrame({"short": ["a", "b"], "long": ["X" * 25, None], "blank": ["", None]})
    table = Table("t", "", columns, rows)
    assert recorded_columns(table) == columns[:2]
    assert [column["width"] for column in viewer_table(table)["columns"]] == [70, 25 * 9 + 20]


def test_instances_of_a_template_keep_the_word_that_tells_them_apart():
    kernel = "void grid::for_each<{}(Mesh &)::[lambda(int, int) (instance {})]>(grid::Range, T1)"
    names = [kernel.format(*one) for one in (("advect", 1), ("advect", 2), ("reflect", 1))]
    assert distinct_labels([*names, names[2], "main"], 36) == [
        *("for_each [advect]", "for_each [advect] #2", "for_each [reflect]"),
        *("for_each [reflect]", "main"),
    ]
    tiles = [
        f"sm80_xmma_gemm_f32f32_f32f32_{tile}_stage3_execute_kernel" for tile in ("t64", "t128")
    ]
    assert [label.split()[-1] for label in distinct_labels(tiles, 36)] == ["[t64]", "[t128]"]


def test_a_program_without_ranks_does_not_lack_them():
    columns = [Column(key, key.title(), "", "count") for key in ("rank", "calls", "bytes")]
    assert note(Table("t", "", columns, pd.DataFrame({"calls": [1]}))) == "Not recorded: Bytes."


def test_a_gap_that_the_note_explains_is_not_named_again():
    columns = [Column(key, key.title(), "", "count") for key in ("calls", "bytes", "rate")]
    rows = pd.DataFrame({"calls": [1]})
    table = Table("t", "", columns, rows, note="It has no sizes.", explained_gaps=["bytes"])
    assert note(table) == "It has no sizes. Not recorded: Rate."


def test_the_only_series_of_frames_is_described_once(tmp_path):
    page = page_of(tmp_path, "frames.csv", HEADER + presents([10] * 8))
    assert page.count("<dt>1 % low</dt>") == page.count("<h3>Frame rate</h3>") == 1


def test_a_memory_profile_opens_with_its_holders(tmp_path):
    page = page_of(tmp_path, "heaptrack.txt", three_phases())
    summary = re.search(r'id="run1-key-figures".*?</section>', page, re.DOTALL)[0]
    assert re.findall("<h3>(.*?)</h3>", summary) == ["Who held the memory", "Who allocated most"]
    assert page.count("<dt>Peak heap</dt>") == 1


@pytest.mark.slow
def test_commands_for_counters_suit_the_processor(tmp_path):
    counts = " Performance counter stats for './a':\n\n  1,000  {}\n\n  1.0 seconds time elapsed\n"
    unknown = page_of(tmp_path, "any.txt", counts.format("cycles"))
    assert re.findall("How to record more[^<]*", unknown) == ["How to record more on Intel"]
    assert "data-switch" in unknown
    kunpeng = page_of(tmp_path, "kunpeng.txt", counts.format("fetch_bubble"))
    assert "flux_rd,flux_wr" in kunpeng
    assert "uncore_imc" not in kunpeng
