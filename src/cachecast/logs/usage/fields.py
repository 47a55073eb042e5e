"""What providers and tracing tools call the fields of a row of usage, as plain names.

A role is what a field holds, whatever it is called: a key of COUNTS or of TEXTS.
"""

import re
from functools import cache

# What may stand before a field's own name in a nested row.
_WRAPPERS = (
    "usage|usagemetadata|usageobject|metadata|response|responsebody|body|message|result|data|"
    "attributes|span|genai|llm|request|input|output|details|tokens|prompt|cachecreation|"
    "cachewrite|inputbodyjson|outputbodyjson|modelresponse|additionalusagevalues|tokencount|"
    "tokendetails"
)
_LONGEST_NAME = 100

COUNTS = {
    # Whether `input` holds the cached tokens depends on who wrote it. `whole_input` always does.
    "input": "inputtokens|inputtokencount|tokensin|contexttokens",
    "whole_input": "prompttokens|prompttokencount|totalinputtokens|genaiusageinputtokens|"
    "usagemetadatainputtokens",
    # Anthropic and Bedrock count these apart from the input.
    "read_apart": "cachereadinputtokens|cachereadinputtokencount",
    "write_apart": "cachecreationinputtokens|cachewriteinputtokencount|cachewriteinputtokens",
    # These are part of the input.
    "read_within": "cachedtokens|cachedinputtokens|cachedcontenttokencount|promptcachehittokens|"
    "totalcachedtokens|inputtokendetails(?:priority|flex)?cacheread",
    "write_within": "tokensdetailscachewritetokens|tokensdetailscachecreationtokens|"
    "inputtokendetailscachecreation",
    # These names do not say whether they are part of the input.
    "read": "cachereadtokens|cacheread|readtokens",
    "write": "cachewritetokens|cachecreationtokens|cachewrite|writetokens",
    "short_write": "ephemeral5minputtokens|ttl30mtokens",
    "long_write": "ephemeral1hinputtokens|ttl12htokens",
    "output": "outputtokens|outputtokencount|completiontokens|candidatestokencount|tokensout|"
    "generatedtokens|totaloutputtokens",
    "thoughts": "thoughtstokencount",
    "tool_input": "tooluseprompttokencount",
}
"""The spellings of each field of `ReportedUsage`."""

TEXTS = {
    "write_details": "cachedetails",
    "iterations": "iterations",
    "model": "model|modelid|modelname|modelversion",
    "conversation": "conversationid|conversation|sessionid|session|threadid|thread|chatid",
    # A stored prompt's id is not the request's.
    "id": "(?<!prompt)id|requestid|responseid|spanid",
    "service_tier": "servicetier",
    "speed": "speed",
    "inference_geo": "inferencegeo",
    "operation": "operationname|calltype",
    "cache_hit": "cachehit",
    "parent_span": "parentspanid",
    "status": "(?:http)?status(?:code)?",
    "error": "error(?:code|type)?(?:message)?",
}
"""The spellings of the other fields."""

_PATTERNS = {
    role: re.compile(f"(?:{_WRAPPERS})*?({names})") for role, names in (COUNTS | TEXTS).items()
}
# A reply is not among these: its JSON is the model's own.
_PACKED = re.compile(
    f"(?:{_WRAPPERS})*?(?:metadata|usage|usageobject|attributes|tokens?details|cachecreation)"
)


def is_packed(name: str) -> bool:
    """Returns whether an export may write this field's own fields as JSON text."""
    return len(name) < _LONGEST_NAME and bool(_PACKED.fullmatch(name))


@cache
def role_of(name: str) -> str | None:
    """Returns what a field of this plain name holds, or None if it is not known.

    The longest spelling that fits decides: cache_read_input_tokens is not input_tokens.
    """
    if len(name) >= _LONGEST_NAME:
        return None
    spelling_lengths = {}
    for role, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(name):
            spelling_lengths[role] = len(match[1])
    return max(spelling_lengths, key=spelling_lengths.__getitem__, default=None)
