"""A scenario as the streams of requests that it holds: its workloads and their sub-agents."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from cachecast.core.errors import InputError, KeyPath
from cachecast.providers.prices import Prices
from cachecast.providers.rules import Rules
from cachecast.scenario.document import LocatedError
from cachecast.scenario.schema import Scenario
from cachecast.traffic.base import Traffic
from cachecast.traffic.calling import ModelMix
from cachecast.traffic.conversations.dialogue import Dialogue
from cachecast.traffic.segment import Segment

_OF_SUBAGENTS = ("prompt", "model", "output_tokens", "auto_cache", "keep_alive")


@dataclass(frozen=True)
class Part:
    name: str
    """Empty for a scenario without workloads."""
    settings: Scenario
    """The scenario, with this part's own keys in place of the defaults."""
    homes: dict[str, KeyPath]
    """Where its own keys are written."""
    parent: "Part | None" = None
    role: str | None = None
    """Its name among its parent's sub-agents."""

    @property
    def traffic(self) -> Traffic:
        assert self.settings.traffic is not None
        return self.settings.traffic

    @property
    def prompt(self) -> list[Segment]:
        return self.settings.prompt or []

    @property
    def models(self) -> dict[str, float]:
        return _shares(self.settings.model)

    def path(self, key: str) -> KeyPath:
        return (*self.homes.get(key, ()), key)

    @contextmanager
    def locating(self, *path: str) -> Iterator[None]:
        """Errors within name a key as if the part were the whole scenario."""
        try:
            yield
        except LocatedError:
            raise
        except InputError as error:
            error = error.under(*path)
            home = self.homes.get(str(error.path[0]), ()) if error.path else ()
            raise self.settings.document.located(error.under(*home)) from None


def _shares(model: str | ModelMix | None) -> dict[str, float]:
    return dict(model.mix) if isinstance(model, ModelMix) else {model: 1.0} if model else {}


def _with(part: Part, name: str, own: dict[str, Any], home: KeyPath) -> Part:
    if "model" in own and not _shares(own["model"]).keys() <= part.models.keys():
        # Overrides were given for the other model.
        own = {"rules": Rules(), "prices": Prices(as_of=part.settings.prices.as_of)} | own
    return Part(name, part.settings.model_copy(update=own), part.homes | dict.fromkeys(own, home))


def parts_of(scenario: Scenario) -> list[Part]:
    """Each sub-agent follows its parent."""
    whole, parts = Part("", scenario, {}), []
    workloads = scenario.workloads.items()
    for part in [_with(whole, n, w.given(), ("workloads", n)) for n, w in workloads] or [whole]:
        parts.append(part)
        thread = part.traffic.thread
        for role, child in thread.subagents.items() if isinstance(thread, Dialogue) else []:
            own = {key: value for key, value in child.given().items() if key in _OF_SUBAGENTS}
            home = (*part.path("traffic"), "subagents", role)
            name = f"{part.name}/{role}" if part.name else role
            # A sub-agent never returns once it has ended, so it is not pinged unless it says so.
            made = _with(part, name, {"keep_alive": None} | own, home)
            parts.append(Part(name, made.settings, made.homes, part, role))
    return parts
