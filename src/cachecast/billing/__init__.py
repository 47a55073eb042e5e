"""From tokens to dollars: prices.py multiplies, and tariff.py says which prices hold when."""
