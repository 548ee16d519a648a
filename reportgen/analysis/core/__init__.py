"""The analyses of any run: call tree, hotspots, activity and summary."""
