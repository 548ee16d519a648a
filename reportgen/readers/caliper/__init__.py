"""Caliper's .cali and json-split profiles."""

from reportgen.readers.caliper.reader import read

__all__ = ["read"]
