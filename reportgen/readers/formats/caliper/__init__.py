"""Caliper's .cali and json-split profiles."""

from reportgen.readers.formats.caliper.reader import read

__all__ = ["read"]
