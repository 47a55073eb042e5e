"""What OpenAI's two APIs have in common, and with them the many that copy its Chat format."""

from cachecast.studies.optimize.examples.apis.api import Api
from cachecast.studies.optimize.examples.passages import Draft
from cachecast.wire.block import Json

OPTIONS = "prompt_cache_options"
"""OpenAI's Responses API refuses a lower limit."""
_RETENTION = (
    "The cost assumes 24-hour retention, so the request asks for it. That lets OpenAI keep the "
    "cached prompt for up to a day. If your data policy forbids that, set `rules.retention` to "
    "`in_memory`."
)


class OpenAiApi(Api):
    """An API with OpenAI's fields for the cache."""

    @property
    def has_automatic_breakpoint(self) -> bool:
        """Returns whether the model has an implicit mode."""
        return self.model.rules.offer.has_modes

    @property
    def notes(self) -> list[str]:
        """Returns also what 24-hour retention means, if the requests ask for it."""
        if not (self._chooses_retention and self.model.rules.retention == "24h"):
            return super().notes
        return [*super().notes, _RETENTION]

    def path(self, route: str) -> str:
        """Returns the path of a route like "responses"."""
        if self.platform in ("azure", "bedrock"):
            return f"/openai/v1/{route}"
        if self.platform is None and self.model.is_made_by("openai"):
            return f"/v1/{route}"
        return f"{{base URL}}/{route}"

    def cache_fields(self, draft: Draft) -> Json:
        """Returns the request's key, retention and mode, as far as the model has them."""
        fields: Json = {}
        if draft.cache_key and self.model.takes_cache_key:
            fields["prompt_cache_key"] = draft.cache_key
        if self._chooses_retention:
            fields["prompt_cache_retention"] = self.model.rules.retention
        if self.model.rules.offer.has_modes:
            fields |= self.mode(draft.auto)
        return fields

    def mode(self, auto: int) -> Json:
        """Returns the field that gives the automatic breakpoint this mark, or turns it off."""
        if not auto:
            return {OPTIONS: {"mode": "explicit"}}
        return {OPTIONS: {"mode": "implicit"} | self.ttl(auto)}

    def marker(self, mark: int) -> Json:
        """Returns the field by which a part of a message asks for this mark, if for any."""
        if mark and self.model.rules.offer.has_modes:
            return {"prompt_cache_breakpoint": {"mode": "explicit"} | self.ttl(mark)}
        return super().marker(mark)

    @property
    def _chooses_retention(self) -> bool:
        """Returns whether 24h is on offer. The default then depends on the organisation."""
        if self.model.rules.has_breakpoints or not self.model.is_made_by("openai"):
            return False
        return "24h" in (self.model.rules.retention, self.model.listed_rules.retention)
