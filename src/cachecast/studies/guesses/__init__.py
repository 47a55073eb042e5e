"""The inputs of a scenario that are guesses, and where they turn the best choice."""
