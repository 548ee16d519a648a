"""Kinds of data that only some runs have. Their analyses are imported on first use."""
