"""The schema of a scenario, and how one is loaded and varied."""
