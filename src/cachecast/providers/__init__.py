"""Each model's caching rules, as dated and sourced data, and its prices."""
