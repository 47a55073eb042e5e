"""The simulated endpoint, and what runs a program or pytest against it."""
