"""Numbers as the screen shows them."""

from cachecast.core.quantities import DAY, HOUR, MINUTE, MONTH, counted, figure, time_text


def money(dollars: float, exact: bool = False) -> str:
    """`exact` keeps the cents of a large sum."""
    size = abs(dollars) * (1 + 1e-12)  # a half rounds up
    cents = 0.1 <= size < 99.995 or (exact and size >= 0.1 and round(size, 2) % 1)
    text = f"{size:,.2f}" if cents else f"{size:,.0f}" if size >= 0.1 else figure(size, 2)
    return f"{'-' if dollars < 0 else ''}${text}"


def percent(share: float, places: int = 1) -> str:
    """With more places where rounding would claim all or nothing."""
    for more in range(places, 3):
        text = f"{share:.{more}%}"
        if share in (0, 1) or float(text[:-1]) not in (0, 100):
            return text
    return ">99.99%" if share > 0.5 else "<0.01%"


def change(saving: float) -> str:
    """The cost against no cache."""
    if abs(saving) < 0.0005:
        return "0%"
    return f"{'+' if saving < 0 else '-' if saving > 0 else ''}{percent(abs(saving), 0)}"


def span(seconds: float) -> str:
    for unit, size in [("day", DAY), ("hour", HOUR), ("minute", MINUTE)]:
        if seconds >= 2 * size or seconds == size:
            return counted(seconds / size, unit)
    return counted(seconds, "second")


def time_unit(seconds: float) -> tuple[str, float]:
    """For an axis of this length: a unit's name, and its seconds."""
    units = [("days", DAY), ("hours", HOUR), ("minutes", MINUTE)]
    return next((unit for unit in units if seconds > 3 * unit[1]), ("seconds", 1))


def per_period(period: float | None) -> str:
    """What follows a sum of money."""
    names = {
        MONTH: " a month",
        7 * DAY: " a week",
        DAY: " a day",
        HOUR: " an hour",
        365 * DAY: " a year",
    }
    return "" if period is None else names.get(period, f" in {time_text(period)}")


def amount(value: float) -> str:
    """A mean count, without false precision."""
    return f"{value:,.0f}" if value >= 10 else figure(value, 2)


def quoted(name: str) -> str:
    return f'"{name}"'
