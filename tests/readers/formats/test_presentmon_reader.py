"""PresentMon's three sets of columns, and files that a spreadsheet has saved."""

import pytest
from builders import analysed, load_one, messages
from frame_builders import HEADER, capture, presents

from reportgen.errors import InputError

MS = 1_000_000
START = "Application,ProcessID,SwapChainAddress,"
# Frames of 10, 20 and 10 ms, each presented 1 ms before its end. The second is never shown.
CURRENT = (
    f"\ufeff{START}TimeInQPC,MsBetweenPresents,MsInPresentAPI,MsUntilDisplayed,CPUStartQPC,"
    "MsBetweenAppStart,MsCPUBusy,MsGPULatency,MsGPUTime,MsGPUBusy\n"
    "a.exe,7,0xA1,5090000,10,1,6,5000000,10,9,2,5,4.5\n"
    "a.exe,7,0xA1,5290000,20,1,NA,5100000,20,19,2,5,4.5\n"
    "a.exe,7,0xA1,5390000,10,1,6,5300000,10,9,2,5,4.5\n"
)
V2 = (
    f"{START}CPUStartTime,FrameTime,CPUBusy,CPUWait,GPULatency,GPUTime,GPUBusy,DisplayLatency\n"
    "a.exe,7,0xA1,500,10,9,1,2,5,4.5,15\n"
    "a.exe,7,0xA1,510,20,19,1,2,5,4.5,NA\n"
    "a.exe,7,0xA1,530,10,9,1,2,5,4.5,15\n"
)
V1 = (
    f"{START}Dropped,TimeInSeconds,msInPresentAPI,msBetweenPresents,msUntilRenderComplete,"
    "msUntilDisplayed,msUntilRenderStart,msGPUActive\n"
    "a.exe,7,0x00A1,0,0.51,1,10,-3,5,-8,4.5\n"
    "a.exe,7,0x00A1,1,0.53,1,20,-13,0,-18,4.5\n"
    "a.exe,7,0x00A1,0,0.54,1,10,-3,5,-8,4.5\n"
)


def milliseconds(run, column):
    return [None if value is None else value / MS for value in run["presents"][column].to_pylist()]


def with_clock(heading, *readings):
    text = V2.replace("CPUStartTime", heading)
    for old, new in zip((500, 510, 530), readings, strict=True):
        text = text.replace(f",{old},", f",{new},")
    return text


FORMS = {
    "current": CURRENT,
    "v2": V2,
    "v1": V1,
    "semicolons": V1.replace(",", ";").replace("0.5", "0,5").replace("4.5", "4,5"),
    "utf-16 with tabs": V2.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "title": "My capture\n\n" + V2,
    "24 MHz": with_clock("CPUStartQPC", 1000, 241_000, 721_000),
    "seconds": with_clock("CPUStartTime", 0.5, 0.51, 0.53),
    "dates": with_clock(
        "CPUStartDateTime", *(f"2024-3-5 9:10:11.{n}0000000" for n in (50, 51, 53))
    ),
    "rounded ticks": with_clock("CPUStartQPC", *["2.07667E+11"] * 3),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_frames(tmp_path, form):
    run = load_one(tmp_path, FORMS[form])
    assert run.format == "presentmon"
    assert milliseconds(run, "time") == [0, 10, 30]
    assert milliseconds(run, "duration") == [10, 20, 10]
    assert milliseconds(run, "cpu_busy") == [9, 19, 9]
    assert milliseconds(run, "gpu_start") == [2, 12, 32]
    assert milliseconds(run, "gpu_duration") == [5, 5, 5]
    assert milliseconds(run, "gpu_busy") == [4.5, 4.5, 4.5]
    assert milliseconds(run, "displayed") == [15, None, 45]
    assert run["presents"]["dropped"].to_pylist() == [False, True, False]
    assert run["presents"]["series"].to_pylist() == ["swap chain 0xA1"] * 3
    assert ("laid end to end" in messages(run)) == (form == "rounded ticks")
    assert not messages(run, repairs=True)


def test_a_row_is_a_span_and_a_process_id_is_a_process(tmp_path):
    text = HEADER + presents([10] * 3) + presents([5] * 2, pid=8)
    summary = analysed(load_one(tmp_path, text)).summary
    assert (summary["spans"], summary["processes"], summary["elapsed_s"]) == (5, 2, 0.03)


def test_refreshes_are_marked_where_synchronised_frames_appeared(tmp_path):
    run = load_one(tmp_path, capture([10, 10, 10, 20, 10, 10, 10], sync=1))
    assert [time / MS for time in run["marks"]["time"].to_pylist()] == [10, 20, 30, 50, 60, 70, 80]
    assert set(milliseconds(run, "budget")) == {10}
    assert run["presents"]["late"].to_pylist() == [False] * 3 + [True] + [False] * 3


@pytest.mark.parametrize(("times", "sync"), [([10] * 8, 0), ([9, 13, 10, 15, 12, 8, 14, 11], 1)])
def test_without_a_fixed_rate_nothing_is_late_and_no_refresh_is_marked(tmp_path, times, sync):
    run = load_one(tmp_path, capture(times, sync=sync))
    assert len(run["marks"]) == 0
    assert run["presents"]["late"].null_count == run["presents"]["budget"].null_count == 8


def test_what_was_not_tracked_is_null(tmp_path):
    run = load_one(tmp_path, f"{START}TimeInSeconds,msBetweenPresents\na.exe,7,0x1,1,10\n")
    assert all(run["presents"][key].null_count for key in ("dropped", "gpu_busy", "cpu_busy"))
    assert analysed(run).summary["dropped_frame_share"] is None


def test_a_cut_last_line_is_no_dropped_frame(tmp_path):
    run = load_one(tmp_path, capture([10] * 4)[:-6])
    assert run["presents"]["dropped"].to_pylist() == [False] * 3
    assert "Line 5, the last, is cut off" in messages(run, repairs=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (V2.replace(",20,", ",slow,"), 'line 3, column "FrameTime": "slow" is not a number'),
        (f"{START}Dropped\na.exe,7,0x1,0\n", "no column holds the frame time"),
        (HEADER, "holds no presentmon events"),
    ],
)
def test_unusable_files_are_explained(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load_one(tmp_path, text)
