"""What providers and tracing tools call the fields of a usage row, as plain names."""

import re
from functools import cache

# What may stand before a field's own name in a nested row.
_WRAPPERS = (
    "usage|usagemetadata|usageobject|metadata|response|responsebody|body|message|result|data|"
    "attributes|span|genai|llm|request|input|output|details|tokens|prompt|cachecreation|"
    "cachewrite|outputbodyjson|modelresponse|additionalusagevalues|tokencount|tokendetails"
)
FIELDS = {
    # Whether these hold the cached tokens depends on who wrote them.
    "input": "inputtokens|inputtokencount|tokensin|contexttokens",
    "whole_input": "prompttokens|prompttokencount|totalinputtokens|genaiusageinputtokens|"
    "usagemetadatainputtokens",
    # Anthropic and Bedrock count these apart from the input.
    "read_apart": "cachereadinputtokens|cachereadinputtokencount",
    "write_apart": "cachecreationinputtokens|cachewriteinputtokencount|cachewriteinputtokens",
    "read_within": "cachedtokens|cachedinputtokens|cachedcontenttokencount|promptcachehittokens|"
    "totalcachedtokens|inputtokendetails(?:priority|flex)?cacheread",
    "write_within": "tokensdetailscachewritetokens|tokensdetailscachecreationtokens|"
    "inputtokendetailscachecreation",
    "read": "cachereadtokens|cacheread|readtokens",
    "write": "cachewritetokens|cachecreationtokens|cachewrite|writetokens",
    "short_write": "ephemeral5minputtokens|ttl30mtokens",
    "long_write": "ephemeral1hinputtokens|ttl12htokens",
    "write_details": "cachedetails",
    "output": "outputtokens|outputtokencount|completiontokens|candidatestokencount|tokensout|"
    "generatedtokens|totaloutputtokens",
    "thoughts": "thoughtstokencount",
    "tool_input": "tooluseprompttokencount",
    "model": "model|modelid|modelname|modelversion",
    "conversation": "conversationid|conversation|sessionid|session|threadid|thread|chatid",
    "id": "id|requestid|responseid|spanid",
    "service_tier": "servicetier",
    "speed": "speed",
    "inference_geo": "inferencegeo",
    "iterations": "iterations",
    "operation": "operationname|calltype",
    "cache_hit": "cachehit",
    "parent_span": "parentspanid",
}
# A row's number is not an id: it comes again in the next file.
ROW_NUMBER = r"\d{0,9}"
_PATTERNS = {role: re.compile(f"(?:{_WRAPPERS})*?({names})") for role, names in FIELDS.items()}
# Fields that an export may write as JSON text. A reply is not one: its JSON is the model's own.
_PACKED = re.compile(
    f"(?:{_WRAPPERS})*?(?:metadata|usage|usageobject|attributes|tokens?details|cachecreation)"
)


def is_packed(name: str) -> bool:
    return len(name) < 100 and bool(_PACKED.fullmatch(name))


@cache
def role_of(name: str) -> str | None:
    """The longest name that fits decides: cache_read_input_tokens is not input_tokens."""
    fits = {
        role: len(m[1])
        for role, p in _PATTERNS.items()
        if len(name) < 100 and (m := p.fullmatch(name))
    }
    return max(fits, key=lambda role: fits[role], default=None)
