"""Numbers as the screen shows them, and small pieces of sentences."""

from cachecast.core.quantities import (
    DAY,
    HOUR,
    MINUTE,
    MONTH,
    WEEK,
    YEAR,
    counted,
    figure,
)
from cachecast.scenario.schema import BASELINE, NO_CACHE

# A smaller share would show as 0.0%, so it counts as no difference.
NEGLIGIBLE_SHARE = 0.0005

_MOST_PERCENT_PLACES = 2
_WHOLE_AMOUNTS_FROM = 10
_TIME_UNITS = {"day": DAY, "hour": HOUR, "minute": MINUTE}
_FEWEST_UNITS_ON_AXIS = 3
_PERIOD_NAMES = {HOUR: "an hour", DAY: "a day", WEEK: "a week", MONTH: "a month", YEAR: "a year"}


def percent(share: float, places: int = 1) -> str:
    """Returns a share in percent, with more places where rounding would claim all or nothing."""
    for shown_places in range(places, _MOST_PERCENT_PLACES + 1):
        text = f"{share:.{shown_places}%}"
        claims_all_or_nothing = float(text.removesuffix("%")) in (0, 100)
        if share in (0, 1) or not claims_all_or_nothing:
            return text
    if share > 0.5:
        return ">99.99%"
    return "<0.01%"


def change(saving: float) -> str:
    """Returns the cost against no cache: a saving of 0.4 is "-40%"."""
    if abs(saving) < NEGLIGIBLE_SHARE:
        return "0%"
    if saving < 0:
        return f"+{percent(-saving, 0)}"
    return f"-{percent(saving, 0)}"


def more_or_less(excess: float) -> str:
    """Returns a relative difference in words: -0.02 is "2.0% less"."""
    if excess > 0:
        return f"{percent(excess)} more"
    return f"{percent(abs(excess))} less"


def span(seconds: float) -> str:
    """Returns a length of time in words, like "30 days" or "90 minutes"."""
    for unit, size in _TIME_UNITS.items():
        if seconds >= 2 * size or seconds == size:  # 90 minutes reads better than 1.5 hours
            return counted(seconds / size, unit)
    return counted(seconds, "second")


def time_unit(seconds: float) -> tuple[str, float]:
    """Returns the unit for an axis of this length: its name in the plural, and its seconds."""
    for unit, size in _TIME_UNITS.items():
        if seconds > _FEWEST_UNITS_ON_AXIS * size:
            return f"{unit}s", size
    return "seconds", 1


def per_period(period: float | None) -> str:
    """Returns what follows a sum of money, like " a month". It is empty if there is no period."""
    if period is None:
        return ""
    if period in _PERIOD_NAMES:
        return f" {_PERIOD_NAMES[period]}"
    return f" in {span(period)}"


def period_noun(period: float | None) -> str:
    """Returns what one replication stands for, like "week", or else "run"."""
    if period is None or period not in _PERIOD_NAMES:
        return "run"
    return _PERIOD_NAMES[period].split()[-1]


def amount(value: float) -> str:
    """Returns a mean count, without false precision."""
    if value >= _WHOLE_AMOUNTS_FROM:
        return f"{value:,.0f}"
    return figure(value, 2)


def amount_or_blank(value: float) -> str:
    """Returns a mean count for a table, in which zero is an empty cell."""
    if not value:
        return ""
    return amount(value)


def quoted(name: str) -> str:
    """Returns a name in double quotes."""
    return f'"{name}"'


def name_words(variant: str) -> str:
    """Returns a variant's name as a sentence holds it."""
    if variant == NO_CACHE:
        return variant
    return "the baseline" if variant == BASELINE else quoted(variant)


def reads_words(are_counted: bool | None) -> str:
    """Returns whether reads count toward a rate limit, as a verb. None is that it is not known."""
    if are_counted is None:
        return "are assumed to count"
    return "count" if are_counted else "do not count"


def paragraph(*sentences: str | None) -> str:
    """Returns the sentences joined by spaces, without those that are None or empty."""
    return " ".join(sentence for sentence in sentences if sentence)
