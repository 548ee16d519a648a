"""Where OpenMP teams lose time."""
