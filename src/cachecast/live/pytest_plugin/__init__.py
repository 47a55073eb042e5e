"""`pytest --cachecast`. The endpoint has a process of its own, out of reach of tests' patches."""
