"""An archive that is read in groups of ranks gives the report of one that is read whole."""

import json

import pytest
from shard_builders import cut_small, halo_archive, json_of

import reportgen
from reportgen.readers.formats.otf2 import rank_groups


def _in_any_order(result):
    """Rows come in another order, which decides that of ties and the last digits of means."""
    run = json.loads(json.dumps(result), parse_float=lambda text: round(float(text), 12))["runs"][0]
    return run["summary"], {name: sorted(rows, key=str) for name, rows in run["tables"].items()}


@pytest.mark.parametrize("lost", [(), (1, 2, 3, 4, 6, 7, 9)])
def test_groups_add_up_to_the_whole(tmp_path, monkeypatch, lost):
    archive = halo_archive(tmp_path, ranks=10, steps=16)
    for rank in lost:
        (tmp_path / f"traces/{rank}.evt").unlink()
    whole = json_of(reportgen.load(archive))
    cut_small(monkeypatch)
    read, counts = rank_groups.read_group, []
    monkeypatch.setattr(rank_groups, "read_group", lambda *a: counts.append(a[2]) or read(*a))
    assert _in_any_order(json_of(reportgen.load(archive))) == _in_any_order(whole)
    assert len(counts) == counts[0] > 1


def test_strict_refuses_damage_in_any_group(tmp_path, monkeypatch):
    archive = halo_archive(tmp_path)
    (tmp_path / "traces/3.evt").unlink()
    cut_small(monkeypatch)
    with pytest.raises(reportgen.InputError, match=r"--strict refuses: traces/3\.evt is missing"):
        reportgen.load(archive, strict=True)


def test_damaged_definitions_name_the_archive(tmp_path, monkeypatch):
    archive = halo_archive(tmp_path)
    (tmp_path / "traces.def").unlink()
    cut_small(monkeypatch)
    with pytest.raises(
        reportgen.InputError, match=r"traces\.otf2: its definitions file .* missing"
    ):
        reportgen.load(archive)
