"""A model as it is called: on a platform, in a tier, and under a user's overrides."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from cachecast.core.errors import InputError, either
from cachecast.core.outlook import Outlook
from cachecast.core.quantities import time_text
from cachecast.providers import hosts, price_list
from cachecast.providers.body_rules import BodyRules
from cachecast.providers.chance import ChanceMisses
from cachecast.providers.limits import RateLimit
from cachecast.providers.markers import LONG, NO_MARK, SHORT, Marker
from cachecast.providers.prices import Prices, ServiceTier, Unlisted
from cachecast.providers.rules import Rules
from cachecast.providers.tokenizers import Tokenizer

Api = Literal["anthropic", "openai", "gemini"]
# The providers' usual lifetimes in seconds, and whether each is a default one or a long one.
_GENERIC_MARKERS: dict[Marker, Marker] = {
    300.0: True,
    1800.0: True,
    3600.0: "long",
    43200.0: "long",
}


EXPLICIT = "(explicit)"
"""Follows the name of a model whose explicit cache is used."""
SHORTEST_OPENAI_REPLY = 16
"""The lowest limit on output tokens that OpenAI's APIs take."""


class Identity(NamedTuple):
    """What tells models apart. Requests to models of one identity share caches and prices."""

    listed_name: str
    platform: str | None = None
    """Its host, unless that is its maker."""
    region: str | None = None
    """The host's region, if that has prices of its own."""
    explicit: bool = False
    """It uses the second of two ways to cache that its provider has."""
    batch: bool = False
    priced_settings: tuple[tuple[str, str], ...] = ()
    """The settings for which the price list has other prices, in that list's terms."""
    us_only: bool = False

    def without_tier(self) -> "Identity":
        """Returns the identity of the same model at its standard prices."""
        return Identity(self.listed_name, self.platform, self.region, self.explicit)


@dataclass(frozen=True)
class Model:
    """A model's rules and prices, and what they rest on."""

    identity: Identity
    rules: Rules
    listed_rules: Rules
    """The rules before any override."""
    spelling: str
    """A name that resolves to it, with nothing of the user's in it but the name of a host."""
    prices: Prices = field(default_factory=Prices)
    has_price: bool = True
    """False for a logged model that is not listed, whose `prices` are only nominal."""
    listing: price_list.Listing | None = None
    unlisted: Unlisted = field(default_factory=Unlisted)
    api: Api | None = None
    """The shape of its requests. That of a user's own model is not known."""
    body_rules: BodyRules = field(default_factory=BodyRules)
    auto_cache: bool = False
    """The provider sets a breakpoint of its own unless it is told not to."""
    takes_cache_key: bool = False
    """Its requests may have a `prompt_cache_key`."""
    longest_prefix: int | None = None
    """The most tokens that it caches, if that is less than it takes."""
    rate_limit: RateLimit = field(default_factory=RateLimit)
    tokenizer: Tokenizer | None = None
    live_misses: ChanceMisses | None = None
    batch_misses: ChanceMisses | None = None
    sources: tuple[str, ...] = ()
    source_date: str | None = None
    assumed: tuple[str, ...] = ()
    """What is assumed of its cache."""
    assumed_of_prices: tuple[str, ...] = ()
    """What is assumed of whose prices it has, which holds under any rules."""

    @property
    def name(self) -> str:
        """Returns the name that reports show. Nothing else may depend on it."""
        identity = self.identity
        words = [identity.listed_name]
        if identity.platform:
            words.append(f"on {identity.platform}")
        if identity.region:
            words.append(f"({identity.region})")
        if identity.explicit:
            words.append(EXPLICIT)
        if self.tiers:
            words.append(f"({', '.join(self.tiers)})")
        return " ".join(words)

    @property
    def tiers(self) -> list[str]:
        """Returns the names of what sets its prices apart from the standard ones."""
        names = [value for _, value in self.identity.priced_settings]
        if self.identity.batch:
            names.insert(0, "batch")
        if self.identity.us_only:
            names.append("us")
        return names

    def with_rules(self, rules: Rules) -> "Model":
        """Returns this model under other rules."""
        return replace(self, rules=rules)

    @property
    def chance_misses(self) -> ChanceMisses | None:
        """Returns None if its hits are promised, or if the user's rules say how often it misses."""
        if self.identity.batch:
            return self.batch_misses
        return self.live_misses

    @property
    def assumptions(self) -> tuple[str, ...]:
        """Returns all that is assumed of it. Prices and chance misses move a bill most."""
        if self.chance_misses is None:
            return (*self.assumed_of_prices, *self.assumed)
        return (*self.assumed_of_prices, self.chance_misses.words, *self.assumed)

    @property
    def caches_unasked(self) -> bool:
        """Returns whether it caches a request that has no marker."""
        return self.auto_cache or not self.rules.has_breakpoints

    @property
    def can_rent(self) -> bool:
        """Returns whether its user can rent an explicit cache, which only Google offers."""
        return self.unlisted.storage is not None and self.identity.platform in (None, "vertex")

    @property
    def ping_reply_tokens(self) -> int:
        """Returns the output that a ping is billed for. A reply of a single token is left out."""
        cannot_prewarm = self.is_made_by("openai") and not self.rules.offer.has_modes
        return SHORTEST_OPENAI_REPLY if cannot_prewarm else 0

    def is_made_by(self, name: str) -> bool:
        """Returns whether it is this maker's, wherever it is served."""
        maker = hosts.maker_of(self.identity.listed_name)
        return maker is not None and maker.name == name

    def check_prefix(self, tokens: float) -> None:
        """Raises InputError if it cannot cache so long a prefix."""
        if self.longest_prefix and tokens > self.longest_prefix:
            raise InputError(
                f"{self.name} caches at most {self.longest_prefix:,} tokens, and these prompts "
                "have longer prefixes. Put the last breakpoint within that"
            )

    def without_chance_misses(self) -> "Model":
        """Returns this model with no chance misses but those in its rules."""
        return replace(self, live_misses=None, batch_misses=None)

    def miss_rate(self, outlook: Outlook, in_conversation: bool = False) -> float:
        """Returns the share of requests that miss a live prefix, under this outlook."""
        if self.chance_misses is None:
            return self.rules.miss_rate
        if in_conversation:
            return self.chance_misses.in_conversations.at(outlook)
        return self.chance_misses.lone.at(outlook)

    def under(self, outlook: Outlook) -> "Model":
        """Returns this model with the miss rate of a lone request in its rules, as theory needs."""
        return self.with_rules(self.rules.changed(miss_rate=self.miss_rate(outlook)))

    def in_tier(self, tier: ServiceTier) -> "Model":
        """Returns this model at the prices of a tier, as far as the price list has them."""
        # A region's prices have its surcharge in them already.
        us_only = tier.inference_geo == "us" and self.identity.region is None
        identity = self.identity._replace(us_only=us_only)
        if self.listing:
            asked = {key: word for key, word in tier._asdict().items() if word != "batch"}
            settings = price_list.priced_settings(self.listing, asked)
            identity = identity._replace(priced_settings=tuple(settings.items()))
        if tier.service_tier == "batch" and self.has_batch_price:
            identity = identity._replace(batch=True)
        return replace(self, identity=identity)

    def unpriced_tiers(self, tier: ServiceTier) -> list[str]:
        """Returns the words of a tier that have no price here, and so are billed as standard."""
        priced = self.in_tier(tier).tiers
        if self.identity.region:
            priced.append(tier.inference_geo)
        return [word for word in dict.fromkeys(tier) if word and word not in priced]

    @property
    def search_price(self) -> float | None:
        """Returns the dollars for one search by the provider's web search tool, if known."""
        return self.listing.search_price if self.listing else None

    @property
    def has_batch_price(self) -> bool:
        """Returns whether the price list, or the user, says what a batch costs."""
        if self.prices.batch_multiplier:
            return True
        return bool(self.listing and price_list.priced_settings(self.listing, price_list.BATCH))

    def mark(self, wanted: Marker) -> int:
        """Returns the mark that a marker asks for, or raises InputError if that is not on offer.

        A listed lifetime, like 5m, still selects its mark when a scenario has changed its length. A
        cache without breakpoints takes no notice of markers.
        """
        mark = self.offered_mark(wanted)
        if mark is not None:
            return mark
        name = time_text(wanted) if isinstance(wanted, float) else "long"
        if self.rules.offer.is_rented and wanted != "long":
            raise InputError(
                f"all objects rented on {self.name} must have one lifetime, but {name} is asked "
                f"for after {time_text(self.rules.lifetimes[0])}; give them the same"
            )
        offered = either(map(time_text, self.rules.lifetimes))
        raise InputError(f"{self.name} has no {name} lifetime; use {offered}")

    def offered_mark(self, wanted: Marker) -> int | None:
        """Returns the same as `mark`, or None where that raises an error."""
        if wanted is False or not self.rules.has_breakpoints:
            return NO_MARK
        if wanted is True:
            return SHORT
        if wanted == "long":
            return LONG if self.rules.has_long_lifetime else None
        if self.rules.offer.is_rented:
            return SHORT if wanted in self.rules.lifetimes else None
        # A time may name a lifetime as the user has set it, or as the catalogue lists it.
        for rules in (self.rules, self.listed_rules):
            lifetimes = rules.lifetimes[: len(self.rules.lifetimes)]
            if wanted in lifetimes:
                return SHORT + lifetimes.index(wanted)
        return None

    def nearest_marker(self, wanted: Marker) -> Marker:
        """Returns this model's equivalent of a marker that was meant for another provider's.

        A default lifetime stays the default, and a long one stays long if one is on offer. A marker
        with no equivalent is returned as it is.
        """
        if self.offered_mark(wanted) is not None:
            return wanted
        if wanted == "long":
            return True
        if wanted in _GENERIC_MARKERS and not self.rules.offer.is_rented:
            return self.nearest_marker(_GENERIC_MARKERS[wanted])
        return wanted

    def auto_marker(self, stated: Marker | None) -> Marker:
        """Returns what `auto_cache` asks for, which is this model's default if it is not stated."""
        if stated is None:
            return self.auto_cache
        return stated
