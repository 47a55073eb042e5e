"""What can be told, and what can be changed, where a log has the bodies of its requests."""
