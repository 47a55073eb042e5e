"""A scenario's variants at any place on the axes of a sweep."""

from collections.abc import Iterable
from itertools import product

from cachecast.core.errors import InputError
from cachecast.scenario.document import Change
from cachecast.scenario.schema import Scenario
from cachecast.studies.sweep.axis import Axis
from cachecast.studies.sweep.findings import Place


class Space:
    """Makes the variants for any place, and notes those that do not follow a varied key."""

    def __init__(self, scenario: Scenario, axes: list[Axis]) -> None:
        self.scenario = scenario
        self.axes = axes
        self.kept_key_by_variant: dict[str, str] = {}
        """For each variant that was seen to keep its own value of a varied key, that key."""

    def places(self) -> list[Place]:
        """Returns every combination of the axes' values, with the first axis changing fastest."""
        slowest_first = [axis.values for axis in reversed(self.axes)]
        return [tuple(reversed(values)) for values in product(*slowest_first)]

    def variants_at(self, place: Place) -> dict[str, Scenario]:
        """Returns the baseline and each variant by name, with the keys set to these values."""
        changes = [axis.change(value) for axis, value in zip(self.axes, place, strict=True)]
        variants = self.scenario.changed(changes).each_variant()
        for name, own_keys in self.scenario.variants.items():
            for change in changes:
                if sets_key(own_keys, change.key):
                    self.kept_key_by_variant[name] = change.key
                elif any(_is_within(change.key, key) for key in own_keys):
                    variants[name] = self._reapplied(name, variants[name], change)
        return variants

    def _reapplied(self, name: str, variant: Scenario, change: Change) -> Scenario:
        """Returns the variant with a change that its own keys undid, if it can take the change.

        A variant that replaces all of `traffic` still follows `traffic.rate`, if it has one.
        """
        try:
            return variant.changed([change])
        except InputError:
            self.kept_key_by_variant[name] = change.key
            return variant


def sets_key(own_keys: Iterable[str], key: str) -> bool:
    """Returns whether a variant with these keys states this one, or a part of it."""
    return any(_is_within(own, key) for own in own_keys)


def _is_within(key: str, outer_key: str) -> bool:
    """Returns whether a dotted key is the outer key, or a part of it."""
    return key == outer_key or key.startswith(f"{outer_key}.")
