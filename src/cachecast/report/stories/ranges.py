"""How far a cost can be off, and whether that could change a decision."""

from collections.abc import Iterable

from cachecast.core.errors import either
from cachecast.core.money import money
from cachecast.core.outlook import Doubt
from cachecast.providers.model import EXPLICIT
from cachecast.studies.results import findings
from cachecast.studies.results.findings import Row

RANGE_HEADER = "best to worst"
ENDS = {"best": "cost_best", "worst": "cost_worst"}

# A narrower range, as a share of the cost, is not worth showing.
_NARROW = 0.002
# A gain that is known within this share of itself needs no word of doubt.
_CLOSE_GAINS = 0.05


def has_range(row: Row) -> bool:
    """Returns whether the row's cost has a range that is wide enough to show."""
    return bool(row["cost_worst"] - row["cost_best"] > _NARROW * row["cost"])


def cost_range(row: Row) -> str:
    """Returns the row's range, like "$3.10 to $4.50", or "" if it has none."""
    if not has_range(row):
        return ""
    return f"{money(row['cost_best'])} to {money(row['cost_worst'])}"


def with_range(row: Row) -> str:
    """Returns the row's cost, with any range after it in brackets."""
    if not has_range(row):
        return money(row["cost"])
    return f"{money(row['cost'])} ({cost_range(row)})"


def saving_columns(variant: str, rows: list[Row]) -> dict[str, str]:
    """Returns the columns of a variant's saving that are worth showing, by their titles."""
    columns = {variant: "saving"}
    if any(map(has_range, rows)):
        columns |= {f"{variant} at {end}": f"saving_{end}" for end in ENDS}
    return columns


def doubts_words(doubts: Iterable[Doubt]) -> str:
    """Returns what is not known, like "chance misses and token counts"."""
    return either([doubt.value for doubt in Doubt if doubt in set(doubts)], "and")


def range_sentence(rows: list[Row], doubts: set[Doubt]) -> str | None:
    """Returns a sentence on what the ranges of these rows stand for, if any has one."""
    if not any(map(has_range, rows)):
        return None
    return f'"Best to worst" is the range of a cost, depending on {doubts_words(doubts)}.'


def gains(row: Row, baseline: Row) -> tuple[float, float]:
    """Returns the least and the most by which the row can be cheaper than the baseline."""
    return findings.gains(row, baseline, are_alike=_models(row) == _models(baseline))


def _models(row: Row) -> str:
    return str(row["model"]).replace(f" {EXPLICIT}", "")


def gain_range(row: Row, baseline: Row, doubts: set[Doubt]) -> str | None:
    """Returns a sentence on how far off the row's gain can be, or None if that is not far."""
    least, most = gains(row, baseline)
    if most - least <= max(_NARROW * baseline["cost"], _CLOSE_GAINS * most):
        return None
    depending = f"Depending on {doubts_words(doubts)}"
    if least < 0:
        return f"{depending}, it could save {money(most)} or lose {money(-least)}."
    return f"{depending}, the saving is {money(least)} to {money(most)}."
