"""Runs plans as often as their intervals need, on as many cores as the work repays."""
