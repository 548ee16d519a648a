"""OpenMP: regions, segments and where their threads lose time."""
