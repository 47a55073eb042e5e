"""Closed forms. They share no code with the caches, so that each checks the other."""
