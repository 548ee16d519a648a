"""Pure functions from runs to pandas tables and findings. Nothing here knows a file format."""
