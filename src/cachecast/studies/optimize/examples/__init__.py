"""The advice as something to apply: whole requests and pings, in the provider's own format.

A passage is a stretch of a prompt that an example shows as one block, with a placeholder for its
text. `scenarios.py` and `logs.py` make passages, and `apis/` writes them as bodies.
"""
