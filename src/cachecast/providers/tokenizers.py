"""How many tokens one model counts in a text that another has counted."""

import math
from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from cachecast.core.errors import either
from cachecast.core.notes import Topic, noted
from cachecast.core.outlook import ONE, Range


class Tokenizer(NamedTuple):
    """A way to count, by how many tokens it makes for each one of its parent's.

    The tokenizers form a tree, because factors are measured between pairs. Its root has no parent.
    """

    key: str
    """Its name in the catalogue."""
    name: str
    factor: Range = ONE
    parent: "Tokenizer | None" = None
    source: str = ""

    @property
    def lineage(self) -> list["Tokenizer"]:
        """Returns this tokenizer and all above it."""
        if self.parent is None:
            return [self]
        return [self, *self.parent.lineage]


class Conversion(NamedTuple):
    """What to multiply token counts by, and the sentences that tell the user so."""

    factor: Range = ONE
    notes: tuple[str, ...] = ()

    def times(self, known_factor: float) -> "Conversion":
        """Returns the conversion with its whole range multiplied."""
        return self._replace(factor=Range._make(end * known_factor for end in self.factor))


def conversion(
    counted_by: Mapping[Tokenizer, float], billed_by: Mapping[Tokenizer, float]
) -> Conversion:
    """Returns the conversion from one mix of tokenizers to another, each given by their shares."""
    if counted_by.keys() == billed_by.keys():
        return Conversion()
    means = np.zeros(len(Range._fields))
    sources = []
    for (old, old_share), (new, new_share) in product(counted_by.items(), billed_by.items()):
        up = [each for each in old.lineage if each not in new.lineage]
        down = [each for each in new.lineage if each not in old.lineage]
        factors = [_inverse(each.factor) for each in up] + [each.factor for each in down]
        means += old_share * new_share * np.array(product_of(factors))
        sources += [each.source for each in up + down]

    factor = Range._make(means.tolist())
    old_names, new_names = ([each.name for each in mix] for mix in (counted_by, billed_by))
    note = (
        f"Assumed: the same text has {factor.likely:.2f} times as many tokens "
        f"({factor.best:.2f} to {factor.worst:.2f}) on {either(new_names, 'and')} as on "
        f"{either(old_names, 'and')}. That is from {either(dict.fromkeys(sources), 'and')}."
    )
    return Conversion(factor, (noted(note, Topic.TOKEN_COUNTS),))


def _inverse(factor: Range) -> Range:
    return Range(best=1 / factor.worst, likely=1 / factor.likely, worst=1 / factor.best)


def product_of(factors: list[Range]) -> Range:
    """Returns the product of factors whose errors are independent."""
    likely = math.prod((each.likely for each in factors), start=1.0)
    below = math.hypot(*(math.log(each.likely / each.best) for each in factors))
    above = math.hypot(*(math.log(each.worst / each.likely) for each in factors))
    return Range(likely * math.exp(-below), likely, likely * math.exp(above))
