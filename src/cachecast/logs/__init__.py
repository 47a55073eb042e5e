"""Real traffic: a file per log format, each read into the same recording."""
