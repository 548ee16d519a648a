"""Scaling studies written as timings tables."""

import pandas as pd
from builders import write_file

import reportgen

# Amdahl's law with a serial share of 0.2.
AMDAHL = "size,time\n1,1600\n2,960\n4,640\n8,480\n"
# The same in regions: `setup` is the serial part.
REGIONS = "size,region,time\n" + "".join(
    f"{size},solve,{1280 / size}\n{size},setup,320\n" for size in (1, 2, 4, 8)
)


def table_runs(folder, text, **options):
    return reportgen.load(write_file(folder / "times.csv", text), **options)


def table_study(folder, text, scaling="strong", **options):
    return reportgen.analyse(table_runs(folder, text), scaling=scaling, **options)


def cells(report, table, column, **where):
    """One column of a cross-run table, with None for what is missing."""
    rows = report.tables[table]
    for key, value in where.items():
        rows = rows[rows[key] == value]
    return [None if pd.isna(value) else value for value in rows[column]]
