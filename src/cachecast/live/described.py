"""Recovers the keywords that a client has moved into a schema's description.

Anthropic's SDK does so with those that the API does not enforce, and writes them on a last line
like "{minimum: 3, maxItems: 2}". It still checks the reply against them.
"""

import ast
import re
from contextlib import suppress

from cachecast.live.backend import Json

_LAST_LINE = re.compile(r"^\{(\w+: .*)\}\Z", re.MULTILINE)
# A pattern may hold commas too, but hardly one that a word and a colon follow.
_SEPARATOR = re.compile(r", (?=\w+: )")
_TEXTS = ("format", "pattern")
_LITERALS = {
    **dict.fromkeys(
        "exclusiveMaximum exclusiveMinimum maximum maxItems maxLength maxProperties minimum "
        "minItems minLength minProperties multipleOf".split(),
        (int, float),
    ),
    "prefixItems": (list,),
}
"""The keywords whose values are written as Python's literals, with the classes they may be of."""


def described_keywords(schema: Json) -> Json:
    """Returns the constraints that the schema's description lists, if it lists any."""
    listed = _LAST_LINE.search(str(schema.get("description", "")))
    if not listed:
        return {}
    keywords: Json = {}
    for entry in _SEPARATOR.split(listed[1]):
        keyword, _, text = entry.partition(": ")
        if keyword in _TEXTS:
            keywords[keyword] = text
        elif keyword in _LITERALS:
            with suppress(SyntaxError, ValueError):
                value = ast.literal_eval(text)
                if isinstance(value, _LITERALS[keyword]):
                    keywords[keyword] = value
    return keywords
