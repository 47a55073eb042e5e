"""Real traffic: logs of any format, read into one kind of row."""
