"""The same traffic on several models, each at its own best."""
