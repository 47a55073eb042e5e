"""Traffic whose times do not depend on replies: a file for each kind."""
