"""A module or package for each input format. Most are imported on first use."""
