"""The section on OpenMP."""
