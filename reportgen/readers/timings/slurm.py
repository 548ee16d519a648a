"""The output of Slurm's `sacct`, in which a job has a row and so has each of its steps."""

from dataclasses import replace

import pandas as pd

from reportgen.model.schema import Level
from reportgen.readers.tabular.rows import Table, texts
from reportgen.readers.timings import headings

# A job, with its index in an array or its part of a heterogeneous job, and a step of it.
_JOB_ID = r"^(?P<job>\d+(?:[_+][^.]*)?)(?:\.(?P<step>.+))?$"
# sacct offers these under two names.
_SYNONYMS = (("ncpus", "alloccpus"), ("nnodes", "allocnodes"), ("elapsed", "elapsedraw"))


def without_repeated_jobs(table: Table) -> Table:
    """The table with a row for each run. Any other table than sacct's is returned as it is."""
    columns = table.columns("jobid", "jobidraw")
    if not columns or table.rows.empty:
        return table
    ids = pd.Series(texts(columns[0]).to_pylist(), table.rows.index, "str").str.extract(_JOB_ID)
    if ids["job"].isna().all():
        return table
    runs = _find_runs(table, ids)
    message = "Rows of Slurm's jobs or steps that only repeat the time of others were left out."
    table.builder.note(Level.INFO, message, (~runs).sum())
    rows = table.rows[runs]
    for name, synonym in _SYNONYMS:
        if table.columns(name):
            rows = rows.drop(columns=[cells.name for cells in table.columns(synonym)])
    # Only steps have a number of tasks.
    empty = [one.name for one in table.columns("ntasks") if one[runs].isna().all()]
    return replace(table, rows=rows.drop(columns=empty))


def _find_runs(table: Table, ids: pd.DataFrame) -> "pd.Series[bool]":
    """The jobs, unless only their steps differ in size, as where one job holds a whole study."""
    is_job, is_launched = ids["step"].isna(), ids["step"].str.match(r"\d", na=False)
    sizes = table.rows[[cells.name for cells in table.columns(*sorted(headings.SIZES))]]
    if (sizes[is_job].nunique() <= 1).all() and (sizes[is_launched].nunique() > 1).any():
        return is_launched
    # Where rows were filtered away, the steps of `srun` stand for their job, or else its script.
    rank = pd.Series(3, ids.index).mask(ids["step"] == "batch", 2).mask(is_launched, 1)
    rank = rank.mask(is_job, 0)
    return is_job | (rank == rank.groupby(ids["job"]).transform("min"))
