"""`fit`: the scenario that describes a log."""
