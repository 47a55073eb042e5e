"""From logged requests to prompts: all that is inferred of a log is inferred here.

A log of content shows the blocks of its prompts, and a log of usage only their counts of tokens. A
lone request is part of no conversation. The `logged` models are those that the log names, and the
`serving` ones take their places in a replay.

The folder is not called `replay`, which would hide the function `cachecast.replay`.
"""
