"""What a block of a prompt is there for."""

ROLES = ("user", "tools", "system", "assistant", "tool_use", "tool_result")
USER, TOOLS, SYSTEM, ASSISTANT, TOOL_USE, TOOL_RESULT = range(len(ROLES))
FRAMING = len(ROLES)  # the few tokens that a provider adds after the last block
