"""What stands for a logged model that is not listed, so that its requests can go to another."""

from dataclasses import replace

from cachecast.cache.usage import LONG_WRITE, WRITE
from cachecast.logs.rows import LoggedRequests
from cachecast.providers import catalogue
from cachecast.providers.model import Identity, Model
from cachecast.providers.prices import Prices
from cachecast.providers.rules import Rules

_WITH_WRITES = {"kind": "blocks", "min_tokens": 1024, "lifetime": "5m", "long_lifetime": "1h"}
# With a shorter life, more misses would pass for expiries, which another model could seem to cure.
_WITHOUT_WRITES = {"kind": "grid", "min_tokens": 1024, "step": 128, "lifetime": "1h"}
# A simulation needs prices, though no bill uses these.
_NOMINAL_PRICES = Prices(
    input=1, output=1, read_multiplier=1, write_multiplier=1, long_write_multiplier=1
)


def unlisted_model(name: str, requests: LoggedRequests) -> Model:
    """Returns a model with no price or tokenizer, and the kind of cache that its usage shows."""
    has_writes = requests.usage[:, [WRITE, LONG_WRITE]].any()
    rules = Rules.parse(_WITH_WRITES if has_writes else _WITHOUT_WRITES)
    model = Model(
        Identity(name),
        rules,
        listed_rules=rules,
        spelling="unlisted-model",
        prices=_NOMINAL_PRICES,
        has_price=False,
    )
    if has_writes:
        return model
    return replace(model, live_misses=catalogue.chance_misses("openai"))
