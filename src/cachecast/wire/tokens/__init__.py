"""Token counts, estimated offline for each family of tokenizers."""
