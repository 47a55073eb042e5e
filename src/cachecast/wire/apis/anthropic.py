"""Anthropic's Messages API."""

from cachecast.wire.shape import Shape

SHAPE = Shape(
    messages=("messages",),
    message_parts=("content",),
    tools=("tools",),
    system=("system",),
    settings_before_system=("speed", "output_config.format", "output_format"),
    settings_before_messages=("tool_choice", "thinking", "output_config.effort"),
    defaults=(
        ("speed", "standard"),
        ("tool_choice", {"type": "auto"}),
        ("tool_choice", {"type": "auto", "disable_parallel_tool_use": False}),
    ),
    efforts=("output_config.effort",),
    thinking=("thinking",),
    marker_keys=("cache_control",),
    tool_use_types=("tool_use",),
    tool_result_types=("tool_result",),
    thinking_types=("thinking", "redacted_thinking"),
    kept_elsewhere=("context_management", "thread", "mcp_servers"),
)
