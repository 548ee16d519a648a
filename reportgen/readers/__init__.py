"""From files to runs: a reader per format, found by content through a registry."""
