"""Finds a model's rules in catalogue.toml. A name that is not there is never taken for another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from cachecast.core import wording
from cachecast.core.errors import InputError, either, nearest, shown
from cachecast.core.notes import Topic, noted
from cachecast.core.outlook import Range
from cachecast.providers import hosts, listings, names, price_list, tokenizers
from cachecast.providers.body_rules import BodyRules
from cachecast.providers.chance import ChanceMisses
from cachecast.providers.limits import RateLimit
from cachecast.providers.listings import Sale
from cachecast.providers.markers import Marker
from cachecast.providers.model import Identity, Model
from cachecast.providers.prices import Prices, Unlisted
from cachecast.providers.rules import Rules
from cachecast.providers.tables import Table, table
from cachecast.providers.tables import default_date as default_date
from cachecast.providers.tokenizers import Conversion, Tokenizer

_OWN_MODEL = """To describe your own, add:
  rules: {kind: blocks, min_tokens: 1024, lifetime: 5m}  # or kind: grid
  prices: {input: 3, output: 15, read_multiplier: 0.1, write_multiplier: 1.25}"""


class Use(NamedTuple):
    """What the requests ask for, which chooses among a provider's ways to cache."""

    markers: Sequence[Marker] = ()
    auto_cache: Marker | None = None
    batch: bool = False


class _Listed(NamedTuple):
    model: Model
    assumed_lifetime: str | None = None
    """What is assumed of the lifetime, unless the user states one."""


def _data() -> Table:
    return table("catalogue")


@cache
def _names_by_spelling() -> dict[str, str]:
    return {
        names.comparable(alias): name
        for name, row in _data()["models"].items()
        for alias in [name, *row.get("aliases", [])]
    }


def model_names() -> list[str]:
    """Returns the name of every listed model."""
    return list(_data()["models"])


def is_listed(name: str) -> bool:
    """Returns whether the name is a spelling of a listed model."""
    return _listed(name, auto_is_off=False, has_marker=False) is not None


def caches_only_at_markers(name: str) -> bool:
    """Returns whether the name is of a listed model that caches nothing unless it is asked to."""
    listed = _listed(name, auto_is_off=False, has_marker=False)
    return listed is not None and not listed.model.caches_unasked


def conversion(counted_by: Mapping[str, float], billed_by: Mapping[str, float]) -> Conversion:
    """Returns the conversion between two mixes of models, each given as their shares by name.

    There is none to a model of the user's own. Raises InputError if one that counted is not listed.
    """
    for name in counted_by:
        if not is_listed(name):
            raise InputError(f"{shown(name)} is not a listed model")
    if not all(map(is_listed, billed_by)):
        return Conversion()
    return tokenizers.conversion(_tokenizer_shares(counted_by), _tokenizer_shares(billed_by))


def _tokenizer_shares(models: Mapping[str, float]) -> dict[Tokenizer, float]:
    shares: dict[Tokenizer, float] = {}
    for name, share in models.items():
        used = resolve(name).tokenizer
        assert used
        shares[used] = shares.get(used, 0) + share
    return shares


def input_price(name: str) -> float:
    """Returns a listed model's dollars per million tokens of a short prompt, at `default_date`."""
    listing = resolve(name).listing
    assert listing
    return _short_prompt_prices(listing).input


def us_only_surcharge() -> float:
    """Returns what all prices are multiplied by when inference is kept in the US."""
    return float(_data()["us_only"]["surcharge"])


def resolve(
    name: str, rules: Rules | None = None, prices: Prices | None = None, use: Use | None = None
) -> Model:
    """Returns the model of that name under these overrides, or the one that they describe."""
    rules = rules or Rules()
    prices = prices or Prices()
    use = use or Use()
    listed = _listed(name, auto_is_off=use.auto_cache is False, has_marker=any(use.markers))
    if listed is None:
        listed = _Listed(_own_model(name, rules, prices))
    model = replace(
        listed.model,
        rules=_with_rented_lifetime(listed.model.rules.overridden(rules), use),
        prices=prices,
        assumed=_still_assumed(listed, rules),
    )
    if use.batch:
        model = in_batch(model)
    return as_stated(model, rules)


def as_stated(model: Model, overrides: Rules) -> Model:
    """Returns the model without the catalogue's chance misses, if the user's rules settle them."""
    if "miss_rate" in overrides.model_fields_set or model.rules.offer.is_rented:
        return model.without_chance_misses()
    if overrides.states_chance:  # a batch's misses do not depend on how long entries last
        of_batches = model.batch_misses and chance_misses("batch")
        return replace(model, live_misses=None, batch_misses=of_batches)
    return model


def in_batch(model: Model) -> Model:
    """Returns the model as its batch API serves it, or raises InputError if that has no price."""
    if not model.has_batch_price:
        raise InputError(
            f"{model.name} has no listed price for a batch; set prices.batch_multiplier", "batch"
        )
    model = replace(model, identity=model.identity._replace(batch=True))
    if model.rules.is_off:
        return model
    platform = _cache_of_host(model.identity.platform)
    if "uncached_batch" in platform:
        return _uncached(model, platform["uncached_batch"])
    row = _data()["models"].get(model.identity.listed_name, {})
    if model.listing and row.get("uncached_batch"):
        return _uncached(model, _data()["batch"]["uncached"])
    assumed = [*model.assumed, _data()["batch"]["assumed"]]
    if model.api == "gemini" and model.identity.platform == "vertex":
        assumed.append(_data()["batch"]["assumed_of_gemini_on_vertex"])
    return replace(model, assumed=tuple(assumed))


def _uncached(model: Model, reason: str) -> Model:
    model = model.without_chance_misses()
    return replace(model, rules=model.rules.switched_off(), assumed=(reason,))


def chance_misses(name: str) -> ChanceMisses:
    """Returns the chance misses that the catalogue lists under this name."""
    table = _data()["chance_misses"][name]
    lone = Range(**table["lone"])
    in_conversations = Range(**table.get("in_conversations", table["lone"]))
    return ChanceMisses(lone, in_conversations, table["evidence"], tuple(table["sources"]))


def tokenizer(key: str) -> Tokenizer:
    """Returns the tokenizer that the catalogue lists under this key."""
    table = _data()["tokenizers"][key]
    if "parent" not in table:
        return Tokenizer(key, table["name"])
    return Tokenizer(
        key, table["name"], Range(**table["factor"]), tokenizer(table["parent"]), table["source"]
    )


def _with_rented_lifetime(rules: Rules, use: Use) -> Rules:
    """Returns the rules with, on a rented cache, the first lifetime that the prompt asks for.

    Any lifetime can be rented, so the catalogue's is only a default.
    """
    asked = [marker for marker in use.markers if isinstance(marker, float)]
    if rules.offer.is_rented and asked:
        return rules.changed(lifetime=asked[0])
    return rules


def _still_assumed(listed: _Listed, overrides: Rules) -> tuple[str, ...]:
    """Returns the model's assumptions, without those about a rule that the user has set."""
    settled = [f"rules.{key}" for key in overrides.model_fields_set]
    assumed = [text for text in listed.model.assumed if not any(key in text for key in settled)]
    if listed.assumed_lifetime and not overrides.states_lifetime:
        is_guess = len(listed.model.rules.curve) > 1
        topic = Topic.GUESSED_LIFETIME if is_guess else Topic.PROMISED_LIFETIME
        assumed.insert(0, noted(listed.assumed_lifetime, topic))
    return tuple(assumed)


@cache
def _listed(typed: str, auto_is_off: bool, has_marker: bool) -> _Listed | None:
    """Returns the catalogue's model for a name as the user typed it, or None if it has none.

    The two flags choose between the two ways to cache that some families have.
    """
    spelling = names.spelling(typed)
    sale = listings.sale(spelling, _row_name(spelling.bare))
    if sale is None:
        return None
    row = _cache_row(sale, spelling)
    if row is None:
        return None
    family = _data()["families"][row["family"]]
    asks_for_explicit = auto_is_off or (has_marker and "explicit_when_marked" in family)
    explicit = "explicit" in family and asks_for_explicit
    if explicit:
        family = _data()["families"][family["explicit"]]
    layers = [family, row]
    if sale.has_makers_cache:
        layers.append(_cache_of_host(spelling.platform))
    rules = _layered_rules(layers, spelling)
    live_misses = _layered_chance_misses(layers)
    model = Model(
        identity=Identity(sale.name, spelling.platform, spelling.region, explicit),
        rules=rules,
        listed_rules=rules,
        spelling=spelling.of(sale.name),
        listing=sale.listing,
        unlisted=Unlisted(**family.get("prices", {}) | row.get("prices", {})),
        api=family["api"],
        body_rules=BodyRules(**row.get("body", {})),
        auto_cache=family.get("auto_cache", False),
        longest_prefix=family.get("longest_prefix"),
        takes_cache_key=family.get("takes_cache_key", False),
        rate_limit=_layered_rate_limit(layers),
        tokenizer=tokenizer(row.get("tokenizer") or family["tokenizer"]),
        live_misses=live_misses,
        batch_misses=chance_misses("batch").and_those_of(live_misses),
        sources=tuple(layer["source"] for layer in layers if "source" in layer),
        source_date=family["source_date"],
        assumed=_assumptions(layers, row, explicit),
        assumed_of_prices=tuple(
            noted(text, Topic.PRICES) for text in (*sale.assumed, *_assumed_of_name(row, sale))
        ),
    )
    if reason := _why_uncached(model, family):
        model = _uncached(model, reason)
        return _Listed(replace(model, listed_rules=model.rules))
    if model.rules.retention == "in_memory" and "assumed_in_memory" in family:
        return _Listed(model, family["assumed_in_memory"])
    return _Listed(model, family.get("assumed_lifetime"))


def _row_name(bare: str) -> str | None:
    """Returns the name of the row that a bare name is a spelling of, if there is one."""
    known = _names_by_spelling()
    return next((known[each] for each in names.readings(bare) if each in known), None)


def _cache_row(sale: Sale, spelling: names.Spelling) -> Table | None:
    """Returns the row that says how the model caches where it is sold, if that can be said."""
    if sale.has_makers_cache:
        row: Table = _data()["models"][sale.name]
        return row
    prices = _short_prompt_prices(sale.listing)
    # A host that charges for writes has rules of its own, without which no bill would be right.
    if prices.write and prices.write > prices.input:
        return None
    assert spelling.maker
    return {"family": "hosted", "tokenizer": spelling.maker.tokenizer}


def _cache_of_host(platform: str | None) -> Table:
    """Returns what a host changes in a model's cache."""
    return hosts.host(platform).cache if platform else {}


def _short_prompt_prices(listing: price_list.Listing) -> price_list.Step:
    return price_list.steps(listing, default_date(), settings={})[0]


def _why_uncached(model: Model, family: Table) -> str | None:
    """Returns why the model caches nothing, or None if it has a cache."""
    assert model.listing
    unlisted = model.unlisted
    listed = _short_prompt_prices(model.listing).read
    if not (listed or unlisted.read_multiplier or unlisted.usual_read_multiplier):
        return str(_data()["no_read_price"])
    return family.get("uncached")


def _layered_rules(layers: list[Table], spelling: names.Spelling) -> Rules:
    """Returns the rules that the catalogue's tables state together.

    Later layers overrule earlier ones, and what any says of this platform overrules them all. The
    value "none" takes a rule out.
    """
    stated: Table = {}
    for layer in layers:
        stated |= layer.get("rules", {})
    for layer in layers:
        stated |= layer.get("on", {}).get(spelling.platform, {})
    return Rules.parse({key: value for key, value in stated.items() if value != "none"})


def _layered_chance_misses(layers: list[Table]) -> ChanceMisses | None:
    """Returns the chance misses that the first of the catalogue's tables names, if any does."""
    for layer in layers:
        if "chance_misses" in layer:
            return chance_misses(layer["chance_misses"])
    return None


def _layered_rate_limit(layers: list[Table]) -> RateLimit:
    """Returns the way of counting that the last of the catalogue's tables names, if any does."""
    for layer in reversed(layers):
        if "rate_limit" in layer:
            return RateLimit(**_data()["rate_limits"][layer["rate_limit"]])
    return RateLimit()


def _assumptions(layers: list[Table], row: Table, explicit: bool) -> tuple[str, ...]:
    """Returns what is assumed of the model's cache."""
    details = [text for layer in layers for text in layer.get("assumed", [])]
    assumed = [noted(text, Topic.BACKGROUND) for text in details]
    guesses = _data()["guesses"]
    for key in row.get("guessed", []):
        if explicit or key != "storage":  # only an explicit cache pays rent
            assumed.append(guesses[key])
    return tuple(assumed)


def _assumed_of_name(row: Table, sale: Sale) -> list[str]:
    """Returns what is assumed of which model a name is billed as."""
    assumed = list(row.get("assumed_of_prices", []))
    if "rerouted" in row and sale.listing.until is None:
        moved = row["rerouted"]
        assumed.append(
            f"the older model's caching rules hold, though from {moved['on']} the Gemini API bills "
            f"this name as {moved['to']}"
        )
    return assumed


def _own_model(name: str, rules: Rules, prices: Prices) -> Model:
    """Returns the unlisted model that the user describes, or raises InputError for missing keys."""
    if prices.input is None or not rules.model_fields_set:
        raise InputError(_unknown_model(name), "model")
    # The default kind is `blocks`, so the keys that are idle there are those of a grid.
    looks_like_grid = rules.idle_keys(rules) or rules.survival
    if "kind" not in rules.model_fields_set and looks_like_grid:
        rules = rules.changed(kind="grid")
    if missing := _missing_keys(rules, prices):
        raise InputError(
            f"{shown(name)} is not a listed model, so it also needs {either(missing, 'and')}",
            "model",
        )
    return Model(Identity(name), rules, listed_rules=rules, spelling="own-model", prices=prices)


def _unknown_model(name: str) -> str:
    sentences = [f"unknown model {shown(name)}."]
    spelling = names.spelling(name)
    listed = _row_name(spelling.bare)
    if listed and spelling.platform:
        sentences.append(f"{listed} is listed, but its price on that host is not known.")
    elif close := nearest(names.undated(names.comparable(spelling.bare)), model_names(), 3):
        sentences.append(f"Did you mean {either(close)}?")
    return " ".join([*sentences, f"{wording.command('models')} lists them.", _OWN_MODEL])


def _missing_keys(rules: Rules, prices: Prices) -> list[str]:
    """Returns the keys that an unlisted model needs and that the user has not stated."""
    needed = ["output", "read_multiplier"]
    if rules.has_breakpoints:
        needed.append("write_multiplier")
    if rules.long_lifetime:
        needed.append("long_write_multiplier")
    missing = [f"prices.{key}" for key in needed if getattr(prices, key) is None]
    if not rules.states_lifetime:
        missing.append("rules.lifetime")
    return missing
