"""The `optimize` command: one search for scenarios and for logs, judged by the simulator."""
