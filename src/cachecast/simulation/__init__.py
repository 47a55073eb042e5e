"""Runs traffic against the caches on SimPy's clock, as often as the intervals need."""
