"""Tokens, times, rates and shares, as people write them."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cachecast
from cachecast import InputError
from cachecast.core import quantities
from cachecast.core.random_fields import length, several


@pytest.mark.parametrize(
    ("read", "spellings", "value"),
    [
        (
            quantities.tokens,
            [20000, 2e4, "20k", "20K", "20,000", "20 000", "20_000", "20k tokens"],
            20_000,
        ),
        (quantities.tokens, ["1.5M", "1,5m", "1,500,000", "1.5 million"], 1_500_000),
        (
            quantities.seconds,
            ["270s", "4m30s", "4 min 30 s", "4.5 Minutes", "4,5m", "270000ms"],
            270,
        ),
        (quantities.seconds, [0, "0", "0s"], 0),
        (quantities.rate, ["1/s", "60 rpm", "60RPM", "3,600 / Hour", "3.6k per hour", "300/5m"], 1),
        (quantities.rate, ["1 req/s", "86400 requests a day", "2.592M/month", "1 qps"], 1),
        (quantities.rate, ["60 qpm", "3600 qph", "3.6k RPH", "86400qpd", "86,400 rpd"], 1),
        (quantities.share, ["10%", "10 %", 0.1, "0,1"], 0.1),
    ],
)
def test_spellings(read, spellings, value):
    assert [read(text) for text in spellings] == pytest.approx([value] * len(spellings))


@pytest.mark.parametrize(
    ("read", "value", "cause"),
    [
        (quantities.seconds, 300, "needs a unit"),
        (quantities.seconds, "4m30", "not a time"),
        (quantities.seconds, "-5m", "negative"),
        (quantities.seconds, "100y", "limit"),
        (quantities.rate, 5000, "needs a unit"),
        (quantities.rate, "5.000/month", "ambiguous"),
        (quantities.rate, "5/0s", "not a rate"),
        (quantities.tokens, "20.000", "ambiguous"),
        (quantities.tokens, 1.5, "not a number of tokens"),
        (quantities.tokens, float("nan"), "not a number of tokens"),
        (quantities.tokens, True, "not a number of tokens"),
        (quantities.share, 90, "more than 100%"),
        (quantities.moment, "2027-01-04T09:00+99:99", "not a date"),
        (quantities.moment, "2027-01-04T09:00+01:99", "not a date"),
        (quantities.moment, "2027-01-04T09:00-23:00", "not a date"),
        (length, {"normal": 5}, "unknown distribution"),
        (length, {"uniform": [5, 1]}, "smaller value first"),
        (several, 0, "at least 1"),
    ],
)
def test_refusals(read, value, cause):
    with pytest.raises(InputError, match=cause):
        read(value)


@settings(max_examples=500)
@given(st.text("0123456789.,-+e kmshdw/%$'_pr", max_size=12) | st.floats() | st.integers())
def test_quantities(value):
    for read in (quantities.tokens, quantities.seconds, quantities.rate, quantities.share):
        with suppress(cachecast.InputError):
            assert 0 <= read(value) < float("inf")
