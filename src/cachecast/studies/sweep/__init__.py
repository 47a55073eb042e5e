"""The `sweep` command: results along one key or two, and where choices cross."""
