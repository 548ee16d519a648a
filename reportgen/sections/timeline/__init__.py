"""The timeline: its events for the viewer, and a picture for paper."""
