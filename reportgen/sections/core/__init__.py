"""Sections that any run can have."""
