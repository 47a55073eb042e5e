"""What to say about each kind of findings, in no particular medium."""
