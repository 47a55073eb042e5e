"""Gemini's generateContent, which takes each key in two spellings."""

from cachecast.wire.shape import Shape

_SCHEMAS = ("responseSchema", "responseJsonSchema", "response_schema", "response_json_schema")

SHAPE = Shape(
    messages=("contents",),
    message_parts=("parts",),
    tools=("tools",),
    tool_groups=("functionDeclarations", "function_declarations"),
    system=("systemInstruction.parts", "system_instruction.parts"),
    settings_before_tools=("cachedContent", "cached_content"),
    # Google does not say where a schema goes. Here it leaves the instruction's entry alone.
    settings_before_messages=tuple(
        f"{config}.{schema}"
        for config in ("generationConfig", "generation_config")
        for schema in _SCHEMAS
    ),
    tool_use_types=("functionCall", "function_call"),
    tool_result_types=("functionResponse", "function_response"),
    kept_elsewhere=("cachedContent", "cached_content"),
)
