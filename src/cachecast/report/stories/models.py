"""What the screen says of the models."""

from cachecast.core.errors import either
from cachecast.core.quantities import figure, time_text
from cachecast.core.wording import command
from cachecast.providers.kinds import OFFERS
from cachecast.report.story import Story, Table
from cachecast.report.words import paragraph, percent, reads_words
from cachecast.studies.results.findings import Findings, Row

_PRICE_HEADERS = {
    "input_price": "input",
    "read_price": "read",
    "write_price": "write",
    "long_write_price": "long",
    "output_price": "output",
}
_PRICE_DIGITS = 5


def models_story(findings: Findings) -> Story:
    """Returns a table of all the models, or everything that is known of a single one."""
    if len(findings.rows) > 1:
        return _overview(findings.rows)
    return _one_model(findings.rows[0])


def _overview(models: list[Row]) -> Story:
    lines = [
        [model["model"], _minimum(model), _lifetimes(model), *_price_cells(model)]
        for model in models
    ]
    headers = ["model", "minimum", "lasts", *_PRICE_HEADERS.values()]
    return Story(
        title=f"{len(models)} models, in {_price_unit(models[0])}",
        answer=f"{command('models')} with a name gives one model's rules, sources and assumptions.",
        parts=[Table(headers, lines, text_columns=(0, 2))],
    )


def _one_model(model: Row) -> Story:
    answer = "Caches nothing by itself."
    if model["kind"]:
        minimum = f"A prefix needs at least {_minimum(model)} tokens."
        answer = paragraph(_how_it_caches(model), minimum, _how_long_it_lasts(model))
    story = Story(model["model"], answer)
    story.add(_prices_table(model))
    if model["peak_hours"]:
        story.add(f"These are off-peak prices. {model['peak_hours']}")
    if model["storage_price"]:
        rent = f"${model['storage_price']:.2f} per million tokens an hour"
        story.add(f"With `auto_cache: false` it uses an explicit cache, which rents at {rent}.")
    if model["kind"]:
        verb = reads_words(model["reads_count_toward_limits"])
        dated = f", as of {model['limits_as_of']}" if model["limits_as_of"] else ""
        story.add(f"Tokens read from the cache {verb} toward its rate limit{dated}.")
    for assumption in model["assumed"]:
        story.add(f"Assumed: {assumption}.")
    if model["sources"]:
        story.add(f"Rules as of {model['rules_as_of']}, from {either(model['sources'], 'and')}")
    return story


def _minimum(model: Row) -> str:
    if model["kind"] is None:
        return "no cache"
    return f"{model['min_tokens']:,}"


def _how_it_caches(model: Row) -> str:
    if model["step"] in (None, 1):
        steps = "to the token"
    else:
        steps = f"in steps of {model['step']:,} tokens"
    return OFFERS[model["kind"]].summary.format(lookback=model["lookback"], steps=steps)


def _how_long_it_lasts(model: Row) -> str:
    if not model["survival"]:
        return f"An entry lasts {either(map(time_text, model['lifetimes']))}."
    alive = [f"{percent(share, 0)} after {time_text(age)}" for age, share in model["survival"]]
    return f"Of idle entries, these shares are still there: {either(alive, 'and')}."


def _lifetimes(model: Row) -> str:
    """Returns the lifetimes on offer, or the range of ages over which entries die off."""
    if not model["survival"]:
        return ", ".join(map(time_text, model["lifetimes"]))
    ages = [age for age, _ in model["survival"]]
    return f"{time_text(ages[0])}-{time_text(ages[-1])}"


def _prices_table(model: Row) -> Table:
    """Returns the usual prices, and then those for each size of a long prompt."""
    lines = [["any", *_price_cells(model)]]
    for prices in model["long_context"]:
        lines.append([f"over {prices['above']:,}", *_price_cells(prices)])
    return Table(
        headers=["prompt", *_PRICE_HEADERS.values()],
        rows=lines,
        caption=f"Prices in {_price_unit(model)}, from {either(model['prices_from'], 'and')}",
    ).without_empty_columns()


def _price_unit(model: Row) -> str:
    return f"dollars per million tokens on {model['prices_as_of']}"


def _price_cells(prices: Row) -> list[str]:
    return [_price_cell(prices[column]) for column in _PRICE_HEADERS]


def _price_cell(price: float | None) -> str:
    if price is None:
        return ""
    return figure(price, _PRICE_DIGITS)
