"""OpenAI's Chat Completions and Responses APIs."""

from cachecast.wire.shape import Shape

_CALLS = tuple(
    f"{tool}_call" for tool in "function custom_tool shell local_shell apply_patch computer".split()
)

SHAPE = Shape(
    messages=("messages",),
    text_or_messages=("input",),
    message_parts=("content",),
    message_calls=("tool_calls", "function_call"),
    tools=("tools", "functions"),
    system=("instructions",),
    settings_before_tools=(
        "prompt_cache_key",
        "parallel_tool_calls",
        "response_format",
        "text.format",
        "text.verbosity",
        "verbosity",
        "reasoning.effort",
        "reasoning_effort",
    ),
    defaults=(
        ("parallel_tool_calls", True),
        ("response_format", {"type": "text"}),
        ("text.format", {"type": "text"}),
        ("text.verbosity", "medium"),
        ("verbosity", "medium"),
        ("tool_choice", "auto"),
    ),
    efforts=("reasoning.effort", "reasoning_effort"),
    marker_keys=("prompt_cache_breakpoint",),
    tool_use_types=(*_CALLS, "tool_search_call"),
    tool_result_types=(*(f"{call}_output" for call in _CALLS), "tool_search_output"),
    kept_elsewhere=("context_management", "conversation", "prompt"),
)
