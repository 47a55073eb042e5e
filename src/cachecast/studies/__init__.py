"""The questions that users ask, each answered by one or many simulations."""
