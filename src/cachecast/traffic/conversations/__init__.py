"""Traffic that comes in conversations, with turns, tool loops and sub-agents."""
