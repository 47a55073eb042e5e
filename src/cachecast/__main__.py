"""Runs the command line, as `python -m cachecast`."""

from cachecast.cli.main import program

program()
