"""MPI: calls, traffic, wait states and the critical path."""
