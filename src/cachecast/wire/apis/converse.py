"""Bedrock's Converse API."""

from cachecast.wire.shape import Shape

_MORE = "additionalModelRequestFields"
_EFFORTS = (f"{_MORE}.output_config.effort", "outputConfig.effort")
_THINKING = (f"{_MORE}.thinking", f"{_MORE}.reasoning_config")

SHAPE = Shape(
    messages=("messages",),
    message_parts=("content",),
    tools=("toolConfig.tools",),
    system=("system",),
    settings_before_system=(f"{_MORE}.output_config.format", "outputConfig.textFormat"),
    settings_before_messages=("toolConfig.toolChoice", *_THINKING, *_EFFORTS),
    defaults=(("toolConfig.toolChoice", {"auto": {}}),),
    efforts=_EFFORTS,
    thinking=_THINKING,
    marker_blocks=("cachePoint",),
    tool_use_types=("toolUse",),
    tool_result_types=("toolResult",),
    thinking_types=("reasoningContent",),
)
