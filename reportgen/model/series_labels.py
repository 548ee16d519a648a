"""Labels that tell which runs belong together."""

# Runs with this label are comparable exactly when it is equal.
SERIES = "series"
# What tells a run's path from those of other runs of its size, as "old" in old/np4 and new/np4.
PATH_VARIANT = "path"
# On an archived run in a comparison: the position of the candidate's run that it was chosen for.
BASELINE_OF = "baseline_of"
