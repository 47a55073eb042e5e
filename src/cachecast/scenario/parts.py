"""A scenario as the streams of requests that it holds: its workloads and their sub-agents."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from cachecast.core.errors import InputError, KeyPath
from cachecast.providers.prices import Prices
from cachecast.providers.rules import Rules
from cachecast.scenario.document import LocatedError
from cachecast.scenario.schema import Scenario
from cachecast.traffic.base import Traffic
from cachecast.traffic.client_settings import ModelMix
from cachecast.traffic.segment import Segment

_KEYS_OF_SUBAGENTS = ("prompt", "model", "output_tokens", "auto_cache", "keep_alive")


@dataclass(frozen=True)
class Part:
    """A workload, or one type of its sub-agents."""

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
        """Returns its traffic. A sub-agent's is its parent's."""
        assert self.settings.traffic is not None
        return self.settings.traffic

    @property
    def prompt(self) -> list[Segment]:
        """Returns the segments of its prompt."""
        return self.settings.prompt or []

    @property
    def models(self) -> dict[str, float]:
        """Returns the share of each model's name."""
        return _shares(self.settings.model)

    def path(self, key: str) -> KeyPath:
        """Returns where the value that this part has for a key is written."""
        return (*self.homes.get(key, ()), key)

    @contextmanager
    def locating(self, *path: str) -> Iterator[None]:
        """Gives errors their line. Within, they name a key as if the part were the scenario."""
        try:
            yield
        except LocatedError:
            raise
        except InputError as error:
            error = error.under(*path)
            if error.path:
                error = error.under(*self.homes.get(str(error.path[0]), ()))
            raise self.settings.document.located(error) from None


def parts_of(scenario: Scenario) -> list[Part]:
    """Returns the scenario's parts, each sub-agent after its parent."""
    whole = Part("", scenario, {})
    if not scenario.workloads:
        return [whole, *_subagents(whole)]
    parts = []
    for name, workload in scenario.workloads.items():
        part = _derived(whole, name, workload.given(), home=("workloads", name))
        parts += [part, *_subagents(part)]
    return parts


def _subagents(parent: Part) -> Iterator[Part]:
    thread = parent.traffic.thread
    if thread is None:
        return
    for role, child in thread.subagents.items():
        # A sub-agent never returns once it has ended, so it is not pinged unless it says so.
        own = {"keep_alive": None}
        own |= {key: value for key, value in child.given().items() if key in _KEYS_OF_SUBAGENTS}
        name = f"{parent.name}/{role}" if parent.name else role
        part = _derived(parent, name, own, home=(*parent.path("traffic"), "subagents", role))
        yield replace(part, parent=parent, role=role)


def _derived(part: Part, name: str, own: dict[str, Any], home: KeyPath) -> Part:
    """Returns a part that has these keys of its own, which are written at `home`."""
    if "model" in own and not _shares(own["model"]).keys() <= part.models.keys():
        # Overrides were given for the other model.
        own = {"rules": Rules(), "prices": Prices(as_of=part.settings.prices.as_of)} | own
    return Part(name, part.settings.model_copy(update=own), part.homes | dict.fromkeys(own, home))


def _shares(model: str | ModelMix | None) -> dict[str, float]:
    if model is None:
        return {}
    if isinstance(model, ModelMix):
        return dict(model.mix)
    return {model: 1.0}
