"""The providers' prefix caches, as compiled loops over columns of requests."""
