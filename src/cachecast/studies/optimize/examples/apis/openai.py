"""What OpenAI's two APIs have in common, and with them the many that copy its Chat format."""

from cachecast.studies.optimize.examples.apis.api import Api, is_made_by
from cachecast.studies.optimize.examples.passages import Draft
from cachecast.wire.block import Json

OPTIONS = "prompt_cache_options"
FEWEST_OUTPUT_TOKENS = 16
"""OpenAI's Responses API refuses a lower limit."""


class OpenAiApi(Api):
    """An API with OpenAI's fields for the cache."""

    @property
    def has_automatic_breakpoint(self) -> bool:
        """Returns whether the model has an implicit mode."""
        return self.model.rules.offer.has_modes

    def path(self, route: str) -> str:
        """Returns the path of a route like "responses"."""
        if self.platform in ("azure", "bedrock"):
            return f"/openai/v1/{route}"
        if self.platform is None and is_made_by(self.model, "openai"):
            return f"/v1/{route}"
        return f"{{base URL}}/{route}"

    def cache_fields(self, draft: Draft) -> Json:
        """Returns the request's key, retention and mode, as far as the model has them."""
        fields: Json = {}
        if draft.cache_key and self.model.takes_cache_key:
            fields["prompt_cache_key"] = draft.cache_key
        if self._chooses_retention:
            fields["prompt_cache_retention"] = self.model.rules.retention
        if draft.auto:
            fields[OPTIONS] = {"mode": "implicit"} | self.ttl(draft.auto)
        elif self.model.rules.offer.has_modes:
            fields[OPTIONS] = {"mode": "explicit"}
        return fields

    def marker(self, mark: int) -> Json:
        """Returns the field by which a part of a message asks for this mark, if for any."""
        if mark and self.model.rules.offer.has_modes:
            return {"prompt_cache_breakpoint": {"mode": "explicit"} | self.ttl(mark)}
        return self.cache_control(mark)

    @property
    def _chooses_retention(self) -> bool:
        """Returns whether 24h is on offer. The default then depends on the organisation."""
        if self.model.rules.has_breakpoints or not is_made_by(self.model, "openai"):
            return False
        return "24h" in (self.model.rules.retention, self.model.listed_rules.retention)
