"""The providers' APIs: from a request body to the blocks that are cached, in their order."""
