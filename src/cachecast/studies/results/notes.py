"""What a result rests on, in words: its prices and its assumptions."""

from collections.abc import Iterable

from cachecast.billing import Tariff
from cachecast.core.errors import either
from cachecast.providers.catalogue import Model

ASSUMED = "Assumed"


def basis_notes(priced: Iterable[tuple[Model, Tariff]]) -> list[str]:
    dates: dict[str, None] = {}
    assumers: dict[str, dict[str, None]] = {}
    names = set()
    for model, tariff in priced:
        names.add(model.name)
        own = model.prices.model_fields_set - {"as_of"}
        listed = f"list prices at {tariff.dated}{', with your overrides' if own else ''}"
        dates[listed if model.listing else "your own prices"] = None
        for text in model.assumed:
            assumers.setdefault(text, {})[model.name] = None
    notes = [f"Costs are in US dollars, from {either(dates, 'and')}."]
    for text, models in assumers.items():
        some = f" for {either(models, 'and')}" if len(models) < len(names) else ""
        notes.append(f"{ASSUMED}{some}: {text}.")
    return notes
