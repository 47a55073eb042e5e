"""A scenario as the streams of requests that it holds: its workloads and their sub-agents."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cachecast.core.errors import InputError, KeyPath
from cachecast.core.outlook import Outlook
from cachecast.core.random_fields import length
from cachecast.providers import catalogue
from cachecast.providers.prices import Prices
from cachecast.providers.rules import Rules
from cachecast.providers.tokenizers import Conversion
from cachecast.scenario.document import LocatedError
from cachecast.traffic.base import Traffic
from cachecast.traffic.client_settings import ModelMix
from cachecast.traffic.segment import Segment

if TYPE_CHECKING:
    from cachecast.scenario.schema import Scenario

_KEYS_OF_SUBAGENTS = (
    "prompt",
    "model",
    "written_for",
    "output_tokens",
    "auto_cache",
    "keep_alive",
    "rules",
)


@dataclass(frozen=True)
class Part:
    """A workload, or one type of its sub-agents."""

    name: str
    """Empty for a scenario without workloads."""
    settings: "Scenario"
    """The scenario, with this part's own keys in place of the defaults."""
    homes: dict[str, KeyPath]
    """For each key that it does not take from the top, the path of the mapping that holds it."""
    parent: "Part | None" = None
    role: str | None = None
    """Its name among its parent's sub-agents."""

    @property
    def traffic(self) -> Traffic:
        """Returns its traffic, after `scale`. A sub-agent's is its parent's."""
        stated = self.settings.traffic
        assert stated is not None
        if self.settings.scale == 1:
            return stated
        return stated.scaled(self.settings.scale) or stated

    @property
    def has_rate(self) -> bool:
        """Returns whether its traffic has a rate, on which `scale` acts."""
        return self.traffic.scaled(1) is not None

    @property
    def prompt(self) -> list[Segment]:
        """Returns the segments of its prompt, each with its tokens."""
        return self.prompt_under(Outlook.LIKELY)

    def prompt_under(self, outlook: Outlook) -> list[Segment]:
        """Returns its segments, with the count that an outlook has for each that is a file."""
        prompt = list(self.settings.prompt or [])
        for index, path in self.texts.items():
            from cachecast.scenario.texts import tokens_in

            with self.locating("prompt", index, "file"):
                tokens = tokens_in(path, self.models).at(outlook.on_tokens)
            # It is counted for the model itself, so the conversion that follows is taken out.
            tokens /= self.conversion.factor.at(outlook.on_tokens)
            prompt[index] = prompt[index].model_copy(update={"tokens": length(round(tokens))})
        return prompt

    @property
    def texts(self) -> dict[int, Path]:
        """Returns the file of each segment that has one, by the segment's position."""
        segments = enumerate(self.settings.prompt or [])
        return {index: self.settings.folder / each.file for index, each in segments if each.file}

    @property
    def models(self) -> dict[str, float]:
        """Returns the share of its traffic that goes to each model, by the model's name."""
        return _shares(self.settings.model)

    @property
    def conversion(self) -> Conversion:
        """Returns what turns its sizes into its models' tokens, unless `token_scale` does that."""
        settings = self.settings
        if "token_scale" in settings.model_fields_set:
            return Conversion()
        found = Conversion()
        if settings.written_for is not None:
            with self.locating("written_for"):
                found = catalogue.conversion(self.written_for, self._shares_of_the_bill)
        return found.times(settings.written_scale)

    @property
    def written_for(self) -> dict[str, float]:
        """Returns the share of each model that its sizes were counted on: its own by default."""
        return _shares(self.settings.written_for) or self.models

    @property
    def _shares_of_the_bill(self) -> dict[str, float]:
        """Returns its models' shares by price, since a mix has one factor for all of them."""
        models = self.models
        if len(models) == 1 or not all(map(catalogue.is_listed, models)):
            return models
        costs = {name: share * catalogue.input_price(name) for name, share in models.items()}
        return {name: cost / sum(costs.values()) for name, cost in costs.items()}

    def token_scale(self, outlook: Outlook = Outlook.LIKELY) -> float:
        """Returns what all its sizes are multiplied by."""
        return self.settings.token_scale * self.conversion.factor.at(outlook.on_tokens)

    def path(self, key: str) -> KeyPath:
        """Returns where the value that this part has for a key is written."""
        return (*self.homes.get(key, ()), key)

    @property
    def home(self) -> tuple[str, ...]:
        """Returns the path under which a setting is written to apply to this part alone."""
        if self.role:
            return (*map(str, self.path("traffic")), "subagents", self.role)
        if self.name:
            return ("workloads", self.name)
        return ()

    def dotted(self, key: str) -> str:
        """Returns the same place as a change names it, like "workloads.chat.prompt"."""
        return ".".join(map(str, self.path(key)))

    @contextmanager
    def locating(self, *path: str | int) -> Iterator[None]:
        """Adds the file and line to an InputError raised within. Its path is relative to `path`.

        Paths are given as if the part were the whole scenario: "prompt" leads to this part's
        prompt, wherever that is written.
        """
        try:
            yield
        except LocatedError:
            raise
        except InputError as error:
            error = error.under(*path)
            if error.path:
                error = error.under(*self.homes.get(str(error.path[0]), ()))
            raise self.settings.document.located(error) from None


def parts_of(scenario: "Scenario") -> list[Part]:
    """Returns the scenario's parts, each sub-agent after its parent."""
    whole = Part(name="", settings=scenario, homes={})
    if not scenario.workloads:
        return [whole, *_subagents(whole)]
    parts = []
    for name, workload in scenario.workloads.items():
        part = _derived(whole, name, workload.given(), home=("workloads", name))
        parts += [part, *_subagents(part)]
    return parts


def _subagents(parent: Part) -> Iterator[Part]:
    """Yields a part for each type of the parent's sub-agents."""
    thread = parent.traffic.thread
    if thread is None:
        return
    for role, child in thread.subagents.items():
        # A sub-agent never returns once it has ended, so it is not pinged unless it says so.
        stated = {key: value for key, value in child.given().items() if key in _KEYS_OF_SUBAGENTS}
        overrides = {"keep_alive": None} | stated
        name = f"{parent.name}/{role}" if parent.name else role
        part = _derived(parent, name, overrides, home=(*parent.path("traffic"), "subagents", role))
        yield replace(part, parent=parent, role=role)


def _derived(base: Part, name: str, overrides: dict[str, Any], home: KeyPath) -> Part:
    """Returns a part that is like `base` but for the `overrides`, which are written at `home`."""
    new_models = _shares(overrides.get("model")).keys() - base.models.keys()
    if new_models:
        # The base's rules and prices were meant for its own models, so they are not inherited.
        prices = Prices(as_of=base.settings.prices.as_of)
        defaults = {"rules": Rules(), "prices": prices}
        overrides = defaults | overrides
    if "routing" in overrides:
        # The caches are the scenario's, so a workload need not count them again.
        routing = base.settings.routing.model_copy(update=overrides["routing"].given())
        overrides = overrides | {"routing": routing}
    homes = base.homes | dict.fromkeys(overrides, home)
    return Part(name, base.settings.model_copy(update=overrides), homes)


def _shares(model: str | ModelMix | None) -> dict[str, float]:
    """Returns the share of the traffic that goes to each model, by its name."""
    if model is None:
        return {}
    if isinstance(model, ModelMix):
        return dict(model.mix)
    return {model: 1.0}
