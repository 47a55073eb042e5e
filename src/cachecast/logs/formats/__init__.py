"""A file for each log format. Each reads its files into the same logged requests."""
