"""OpenAI's Chat Completions and Responses APIs."""

from cachecast.wire.shape import Shape

SHAPE = Shape(
    messages=("messages",),
    text_or_messages=("input",),
    tools=("tools",),
    system=("instructions",),
    settings_before_tools=(
        "prompt_cache_key",
        "parallel_tool_calls",
        "response_format",
        "text",
        "reasoning",
        "reasoning_effort",
    ),
    marker_keys=("prompt_cache_breakpoint",),
    tool_use_types=("function_call", "custom_tool_call"),
    tool_result_types=("function_call_output",),
)
