"""A literal model of each cache, written from docs/model.md with no thought for speed.

It imports nothing from cachecast, so each checks the other. Start with `prompts` and `entries`.
Every other file holds one cache, whose `serve` takes a request and returns its usage, except for
`pings`, which adds requests to a trace.
"""
