"""Pictures of findings, as Altair charts."""
