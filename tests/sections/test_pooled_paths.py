"""The function view's data where a row for each rank and call path is too much."""

from importlib import import_module

import pytest
from pytest import approx
from rank_builders import profile

import reportgen
from reportgen.sections import build_pages

pytestmark = pytest.mark.slow


def test_smaller_paths_stay_for_the_whole_run_and_for_outliers(monkeypatch):
    # Room for one path on all 40 ranks, and for ten on two ranks and the rest.
    for limit in ("MAX_PATH_ROWS", "MAX_FUNCTION_ROWS"):
        monkeypatch.setattr(import_module("reportgen.sections.core.profile_data"), limit, 60)
    run = profile({"solve": [50] * 40, "pack": [2] * 39 + [20], "log": [1] * 40})
    data = build_pages(reportgen.analyse([run]))[0].data["profile"]
    assert data["roles"] == [["rank 0", "group 1"], ["rank 39", "outlier"]]
    assert (data["pathsPooled"], data["pathsLeftOut"]) == (2, 0)
    flat, pack = data["metrics"][0]["flat"], data["functions"]["name"].index("pack")
    rows = zip(flat["item"], flat["thread"], flat["self"], strict=True)
    assert {thread: own for item, thread, own in rows if item == pack} == approx(
        {0: 0.002, 39: 0.020, -1: 38 * 0.002}
    )
