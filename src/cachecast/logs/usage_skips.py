"""Rows of usage that are not requests to a model that caches prompts."""

import polars as pl

c = pl.col


def _sums_its_children() -> pl.Expr:
    """A span that only has children may be a call too, so the counts must agree."""
    given = pl.coalesce("whole_input", "input")
    children = pl.struct(span=c("parent_span"), tokens=given.sum().over("parent_span"))
    own = pl.struct(span=c("span"), tokens=given)
    return c("span").is_not_null() & own.is_in(children.implode())


NOT_REQUESTS = {
    "span(s) with the sum of other spans": _sums_its_children()
    | c("operation").is_in(["invoke_agent", "invoke_workflow"]),
    # Outside LiteLLM, cache_hit may mean the prompt cache, and such a request is billed.
    "row(s) answered from a gateway's response cache": (
        c("cache_hit").str.contains("(?i)^(true|t|1)$")
        & (
            c("operation").str.contains("completion|responses|messages|content|embed")
            | c("id").str.contains("_cache_hit")
        )
    ),
    "embedding row(s)": c("operation").str.contains("(?i)embed")
    | c("model").str.contains(r"(?i)\bembed(ding)?s?\b"),
}
