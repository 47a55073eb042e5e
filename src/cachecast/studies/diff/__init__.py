"""The `diff` command: where two request bodies part, and what that costs."""
