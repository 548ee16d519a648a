"""The section on file I/O."""
