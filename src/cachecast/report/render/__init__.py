"""Stories and results as terminal text, Markdown, a page, JSON or CSV."""
