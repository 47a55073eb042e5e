"""A file for each API, which says what it calls the parts of a request."""

from cachecast.wire.apis import anthropic, converse, gemini, openai

ANY_API = anthropic.SHAPE | openai.SHAPE | converse.SHAPE | gemini.SHAPE
"""Gateways pass one API's fields in another's body, so a body is read with the names of all."""
