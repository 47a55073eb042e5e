"""What the screen says of rate limits, of the busiest cache, and of the time to a first token."""

from collections.abc import Iterable

from cachecast.core.errors import either
from cachecast.core.quantities import counted, time_text, tokens_text
from cachecast.providers.model import Model
from cachecast.report.story import Evidence, Table
from cachecast.report.words import amount, name_words, paragraph, percent, period_noun, reads_words
from cachecast.scenario.schema import NO_CACHE
from cachecast.studies.results.findings import Row

_REQUESTS = "peak_requests_per_minute"
_INPUT = "peak_input_tokens_per_minute"
_OUTPUT = "peak_output_tokens_per_minute"
# A busy period that is within this factor of a typical one needs no word.
_CLEARLY_BUSIER = 1.1


def capacity_evidence(
    rows: list[Row], models: Iterable[Model], period: float | None, noun: str = "variant"
) -> list[Evidence | None]:
    """Returns the busiest minute of these rows, of which the first is the one to go by."""
    rows = [row for row in rows if row[_REQUESTS]]
    if not rows:
        return []
    first = rows[0]
    if len({(row["model"], *_cells(row)) for row in rows}) == 1:
        rows = [first]
    is_typical = first["replications"] > 1
    minute = "busiest minute" + (f" of a typical {period_noun(period)}" if is_typical else "")
    remarks = paragraph(
        _busier(first, period, len(rows) > 1), _how_counted(rows, models), _left_out(first)
    )
    if len(rows) > 1:
        return [
            _peaks_table(rows, f"For rate limits, the requests and tokens in the {minute}", noun),
            remarks,
        ]
    needs = f"For rate limits: the {minute} has {_load_words(first, 'peak')}."
    return [paragraph(needs, busiest_cache_sentence(first), remarks)]


def _left_out(row: Row) -> str | None:
    """Returns a sentence on the logged calls that are not simulated, and so are in no peak."""
    parts = []
    if row.get("unpriced_requests"):
        parts.append(f"{counted(round(row['unpriced_requests']), 'request')} without a price")
    if row.get("summed_cost"):
        parts.append("the calls that the log only sums")
    return f"This leaves out {either(parts, 'and')}." if parts else None


def _load_words(row: Row, prefix: str, suffix: str = "") -> str:
    """Returns words like "5 requests and 10k input tokens", of the columns that are so named."""
    parts = [counted(round(row[f"{prefix}_requests_per_minute{suffix}"]), "request")]
    for kind in ("input", "output"):
        if tokens := row[f"{prefix}_{kind}_tokens_per_minute{suffix}"]:
            parts.append(f"{tokens_text(tokens)} {kind} tokens")
    return either(parts, "and")


def busiest_cache_sentence(row: Row, before: Row | None = None) -> str | None:
    """Returns sentences on the load of the busiest of several caches, and on its share `before`."""
    if not row["busiest_cache_share"]:
        return None
    share = f"{percent(row['busiest_cache_share'], 0)} of the requests"
    if before and before["busiest_cache_share"]:
        share += f", against {percent(before['busiest_cache_share'], 0)} now"
    peak = _load_words(row, "busiest_cache")
    return f"The busiest cache gets {share}. No one cache has a peak above {peak} a minute."


def _peaks_table(rows: list[Row], caption: str, noun: str) -> Table:
    lines = [[row["variant"], *_cells(row)] for row in rows]
    headers = [noun, "requests", "input", "output", "on the busiest cache"]
    return Table(headers, lines, caption=caption).without_empty_columns()


def _cells(row: Row) -> list[str]:
    cells = [amount(round(row[_REQUESTS])), tokens_text(row[_INPUT])]
    cells.append(tokens_text(row[_OUTPUT]) if row[_OUTPUT] else "")
    if not row["busiest_cache_share"]:
        return [*cells, ""]
    requests = counted(round(row["busiest_cache_requests_per_minute"]), "request")
    return [
        *cells,
        f"{requests}, {tokens_text(row['busiest_cache_input_tokens_per_minute'])} input",
    ]


def _busier(row: Row, period: float | None, is_named: bool) -> str | None:
    """Returns a sentence on the busiest minute of a busy period, if that is clearly busier."""
    if row[f"{_REQUESTS}_p95"] is None:
        return None
    peaks = (_REQUESTS, _INPUT, _OUTPUT)
    if all(row[f"{peak}_p95"] <= _CLEARLY_BUSIER * row[peak] for peak in peaks):
        return None
    whose = f" for {name_words(row['variant'])}" if is_named else ""
    of_one_cache = None
    if row["busiest_cache_requests_per_minute_p95"]:
        of_one_cache = f"Any one cache needs at most {_load_words(row, 'busiest_cache', '_p95')}."
    return paragraph(
        f"Some {period_noun(period)}s are busier. Limits of {_load_words(row, 'peak', '_p95')} a "
        f"minute would be enough{whose} in 19 of 20.",
        of_one_cache,
    )


def _how_counted(rows: list[Row], models: Iterable[Model]) -> str:
    """Returns sentences on whether reads count toward these models' limits."""
    live = [model for model in models if not model.identity.batch]
    limits = {model.identity.listed_name: model.rate_limit for model in live}
    ways: dict[str, list[str]] = {}
    for name, limit in limits.items():
        ways.setdefault(reads_words(limit.counts_reads), []).append(name)
    clauses = [f"{verb} on {either(names, 'and')}" for verb, names in ways.items()]
    if len(ways) == 1:
        clauses = [f"{verb} toward the limit" for verb in ways]
    sentences = [f"Tokens read from the cache {'; they '.join(clauses)}."]
    sentences += [f"{limit.remark}." for limit in set(limits.values()) if limit.remark]
    live_names = {model.name for model in live}
    if any(len(live_names.intersection(row["model"].split(", "))) > 1 for row in rows):
        sentences.append("That is for all models together, though each has limits of its own.")
    return paragraph(*sentences)


def first_token_table(rows: list[Row], baseline: Row | None, noun: str = "variant") -> Table | None:
    """Returns the time to the first token, in these rows and in the baseline with no cache."""
    named = [(row["variant"], row, "") for row in rows]
    if baseline:
        named.append((NO_CACHE, baseline, "_without_cache"))
    lines = [
        [name, *(time_text(row[f"first_token_p{each}{suffix}"]) for each in (50, 95))]
        for name, row, suffix in named
        if row["first_token_p50"] is not None
    ]
    if not lines:
        return None
    return Table([noun, "median", "95th percentile"], lines, caption="Time to the first token")
