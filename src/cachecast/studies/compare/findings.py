"""What a comparison of models found."""

from dataclasses import dataclass
from typing import Any

from cachecast.providers.model import Model
from cachecast.studies.results.findings import Findings, Row


@dataclass(kw_only=True)
class Compared(Findings):
    """A row for each model, the cheapest first."""

    today: Row | None
    """The traffic as it is, unless it names no model."""
    contenders: list[str]
    """The other models that could be the cheapest, within what is not known."""
    models: list[Model]

    @property
    def extras(self) -> dict[str, Any]:
        """Returns what the rows are held against, and how sure the first one's place is."""
        return super().extras | {"baseline": self.today, "contenders": self.contenders}
