"""Tells apart the side calls and the parallel threads that share one id in rows of usage."""
