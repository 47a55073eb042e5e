"""Files as people save them: text, JSON Lines, tables and the times in them."""
