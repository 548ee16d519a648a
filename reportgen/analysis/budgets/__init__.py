"""Limits that a run must keep, such as `elapsed_s<12`."""
