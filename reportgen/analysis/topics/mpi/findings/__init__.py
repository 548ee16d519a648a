"""The rules for runs that use MPI."""
