"""Qwen's explicit cache."""

from dataclasses import dataclass

from support.literal.claude import Claude


@dataclass
class Qwen(Claude):
    """It is Claude's cache with one lifetime, but only the Claude API merges runs of tools."""

    merge_tool_runs: bool = False

    def ready_time(self, request):
        """Return the end of the reply, since an entry appears only then."""
        return request.reply_end_time
