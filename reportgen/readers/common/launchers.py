"""A process's place in its job, from the variables that its launcher set."""

from collections.abc import Mapping

from reportgen.model.numbers import as_whole_number

MAX_RANKS = 1 << 20
# A launcher that runs inside another comes first.
_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("RANK", "WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
)


def rank_and_size(environment: Mapping[str, object]) -> tuple[int | None, int | None]:
    """Of the first launcher that states both, or else the first that states a rank."""
    found = [
        (rank, as_whole_number(environment.get(size), 0, MAX_RANKS + 1))
        for name, size in _VARIABLES
        if (rank := as_whole_number(environment.get(name), 0, MAX_RANKS)) is not None
    ]
    return min(found, key=lambda pair: pair[1] is None, default=(None, None))
