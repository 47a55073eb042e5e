"""Anthropic's Messages API."""

from cachecast.wire.shape import Shape

SHAPE = Shape(
    messages=("messages",),
    tools=("tools",),
    system=("system",),
    settings_before_system=("speed",),
    settings_before_messages=("tool_choice", "thinking", "output_config"),
    marker_keys=("cache_control",),
    tool_use_types=("tool_use",),
    tool_result_types=("tool_result",),
)
