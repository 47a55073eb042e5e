"""What a client can change: its breakpoints, their lifetimes, and its pings."""
