"""Data files as people save them: JSON Lines, tables and the times in them."""
