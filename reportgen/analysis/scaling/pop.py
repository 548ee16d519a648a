"""The POP efficiencies across sizes, with the factors that need a reference run."""

import pandas as pd

from reportgen.analysis.scaling.laws import Reading
from reportgen.analysis.scaling.series import Series

OWN_FACTORS = (
    "parallel_efficiency",
    "mpi_parallel_efficiency",
    "load_balance",
    "communication_efficiency",
    "serialisation_efficiency",
    "transfer_efficiency",
    "omp_parallel_efficiency",
    "offload_efficiency",
)
_AMOUNTS = ("useful_s", "instructions", "cycles")


def pop_of(series: Series, reading: Reading | None) -> pd.DataFrame:
    """A row for each size, with the medians of its repetitions.

    What depends on the reading is NaN without one.
    """
    runs = pd.DataFrame(
        [[m.report.summary.get(key) for key in (*OWN_FACTORS, *_AMOUNTS)] for m in series.members],
        [member.size for member in series.members],
        [*OWN_FACTORS, *_AMOUNTS],
        dtype=float,
    )
    pop = runs.groupby(level=0).median().rename_axis("size")
    useful, instructions, cycles = (pop[key].where(pop[key] > 0) for key in _AMOUNTS)
    growth = {"strong": 1.0, "weak": pop.index / pop.index[0], None: float("nan")}[reading]

    def against_reference(values: "pd.Series[float]") -> "pd.Series[float]":
        return values / values.iloc[0]

    computation = growth / against_reference(useful)
    return pd.DataFrame(
        {
            "global_efficiency": pop["parallel_efficiency"] * computation,
            **{key: pop[key] for key in OWN_FACTORS},
            "computation_scalability": computation,
            "instruction_scalability": growth / against_reference(instructions),
            "ipc_scalability": against_reference(instructions / cycles),
            "frequency_scalability": against_reference(cycles / useful),
            "useful_s": useful,
        }
    )
