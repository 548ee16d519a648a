"""What changed from a baseline to a candidate, and whether that is a regression."""
