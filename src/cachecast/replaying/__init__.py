"""From logged requests to prompts: all that is inferred of a log is inferred here.

The folder is not called `replay`, which would hide the function `cachecast.replay`.
"""
