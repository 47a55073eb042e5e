"""What a result rests on, in words: its prices and its assumptions."""

from collections.abc import Sequence

from cachecast.billing.peaks import peak_hours
from cachecast.billing.tariff import Tariff
from cachecast.core.errors import either
from cachecast.core.notes import ASSUMED, noted, topic_of
from cachecast.core.quantities import figure
from cachecast.providers.model import Model


def prices_notes(priced: Sequence[tuple[Model, Tariff]], at_mean_hour: bool = False) -> list[str]:
    """Returns where the prices come from, and at what hours any of them are higher.

    `at_mean_hour` is for a result that has no time of day, and so takes the mean over the week.
    """
    notes = [_prices_note(priced)]
    for model, _ in priced:
        if sentence := peak_hours_sentence(model):
            if at_mean_hour:
                sentence += " These costs are at the mean over all hours of the week."
            notes.append(sentence)
    return list(dict.fromkeys(notes))


def peak_hours_sentence(model: Model) -> str | None:
    """Returns a sentence on when the model costs more, or None if its prices ignore the hour."""
    peak = peak_hours(model)
    if peak is None:
        return None
    spans = either([f"{start:02}:00 to {end:02}:00" for start, end in peak.spans], "and")
    days = "every day" if peak.at_weekends else "on weekdays"
    return f"{model.name} costs {figure(peak.factor, 2)} times as much from {spans} UTC, {days}."


def _prices_note(priced: Sequence[tuple[Model, Tariff]]) -> str:
    """Returns a sentence on where the prices of these models come from."""
    listed = [(model, tariff) for model, tariff in priced if model.listing]
    origins = []
    if listed:
        dates = either(dict.fromkeys(str(tariff.dated) for _, tariff in listed), "and")
        is_overridden = any(model.prices.model_fields_set - {"as_of"} for model, _ in listed)
        origins.append(f"list prices at {dates}{', with your overrides' if is_overridden else ''}")
    if len(listed) < len(priced):
        origins.append("your own prices")
    note = f"Costs are in US dollars, from {either(origins, 'and')}."
    if any(tariff.assumes_tier for _, tariff in priced):
        note += (
            " The list has the prices of a batch or tier only from a later date. They are assumed "
            "to have been the same share of the standard ones before."
        )
    return note


def assumption_notes(models: Sequence[Model]) -> list[str]:
    """Returns a sentence for each assumption, which names its models unless it holds for all."""
    names_by_text: dict[str, dict[str, None]] = {}
    for model in models:
        for text in model.assumptions:
            names_by_text.setdefault(text, {})[model.name] = None
    notes = []
    for text, names in names_by_text.items():
        whose = ""
        if len(names) < len({model.name for model in models}):
            whose = f" for {either(names, 'and')}"
        notes.append(noted(f"{ASSUMED}{whose}: {text}.", topic_of(text)))
    return notes
