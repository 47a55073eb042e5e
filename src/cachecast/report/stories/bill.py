"""The sentence that breaks a bill down."""

from cachecast.core.money import money
from cachecast.studies.results.findings import Row

_INPUT_PARTS = {
    "read_cost": "for reads",
    "write_cost": "for writes",
    "long_write_cost": "for long-lived writes",
    "uncached_cost": "uncached",
    "storage_cost": "for storage",
}
_OTHER_PARTS = {"output_cost": "output", "search_cost": "web searches"}


def bill_sentence(row: Row) -> str:
    """Returns a sentence like "Input costs $9 ($2 for reads, $7 for writes), and output $4."."""
    inputs = f"Input costs {money(row['input_cost'])}"
    parts = [f"{money(row[key])} {name}" for key, name in _INPUT_PARTS.items() if row[key]]
    if len(parts) > 1:
        inputs += f" ({', '.join(parts)})"
    others = [f"{name} {money(row[key])}" for key, name in _OTHER_PARTS.items() if row.get(key)]
    sentence = f"{inputs}, and {', and '.join(others)}." if others else f"{inputs}."
    return sentence if row["output_cost"] else f"{sentence} No output is counted."
