"""The sections on MPI."""
