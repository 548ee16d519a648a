"""The section on a scaling study."""
