"""Sections on parallel efficiency."""
