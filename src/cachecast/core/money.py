"""Sums of dollars, as sentences and tables show them."""

from cachecast.core.quantities import figure

# Multiplying by this makes a half round up, even where its float is a hair below the half.
_HALF_UP = 1 + 1e-12
_ROUNDS_TO_TEN_CENTS = 0.0995
_ROUNDS_TO_100 = 99.995


def money(dollars: float, exact: bool = False) -> str:
    """Returns a sum like $0.0042, $3.50 or $1,200. `exact` keeps the cents of a large sum."""
    size = abs(dollars) * _HALF_UP
    has_cents = round(size, 2) % 1 != 0
    if size < _ROUNDS_TO_TEN_CENTS:  # two significant digits, as cents would say too little
        digits = figure(size, 2)
    elif size < _ROUNDS_TO_100 or (exact and has_cents):
        digits = f"{size:,.2f}"
    else:
        digits = f"{size:,.0f}"
    if dollars < 0:
        return f"-${digits}"
    return f"${digits}"
