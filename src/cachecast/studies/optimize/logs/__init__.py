"""What can be changed for a log, and how a change is told."""
