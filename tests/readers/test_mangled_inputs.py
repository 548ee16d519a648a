"""Damaged input gives a report or an InputError. scripts/fuzz.py does the same for longer."""

import random

import pytest
from fuzzing import ANALYSE, LOAD, RENDER, TARGETS, damaged
from seed_inputs import SEEDS, WITHOUT_PARSER

from reportgen.readers.registry import BUNDLE, READERS, RECORDING

# Each round of these starts a process or builds a report.
SLOW = ("memray", "torch-memory", "configuration", "budgets", "archive")
RENDERED = ("chrome-trace", "perf-script", "pstats", "table")


def test_every_format_has_a_seed():
    formats = {reader.name for reader in (*READERS, BUNDLE, RECORDING)}
    assert {name.split()[0] for name in SEEDS} == formats - WITHOUT_PARSER


@pytest.mark.slow
@pytest.mark.parametrize("name", TARGETS)
def test_damage_gives_a_report_or_a_message(tmp_path, name):
    (write, use), folder = TARGETS[name], tmp_path / "seed"
    folder.mkdir()
    write(folder)
    sound = use(folder, LOAD)
    if name in SEEDS:
        assert sound[0].format == name.split()[0] or name.startswith(("bundle", "recording"))
    # The first damaged input that is read at all also goes through the later stages.
    stage = RENDER if name in RENDERED else ANALYSE
    for seed in range(2 if name.startswith(SLOW) else 8):
        with damaged(folder, random.Random(f"{name} {seed}")):
            use(folder, stage)
            stage = LOAD
