"""Traffic in which each sender waits for its reply before it sends again."""
