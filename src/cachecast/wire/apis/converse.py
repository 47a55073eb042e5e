"""Bedrock's Converse API."""

from cachecast.wire.shape import Shape

SHAPE = Shape(
    messages=("messages",),
    tools=("toolConfig.tools",),
    system=("system",),
    settings_before_messages=(
        "toolConfig.toolChoice",
        "additionalModelRequestFields.thinking",
        "additionalModelRequestFields.reasoning_config",
        "additionalModelRequestFields.output_config",
    ),
    marker_blocks=("cachePoint",),
    tool_use_types=("toolUse",),
    tool_result_types=("toolResult",),
)
