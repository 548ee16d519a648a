"""Sections for the kinds of data that only some runs have."""
