"""The page that leads a comparison."""
