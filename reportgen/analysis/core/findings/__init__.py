"""Rules that apply to any profile."""
