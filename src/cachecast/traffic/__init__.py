"""Where requests come from: a file per kind of traffic, with its settings and its process."""
