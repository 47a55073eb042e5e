"""A file for each API, which writes a draft as that API's request."""

from cachecast.providers.model import Model
from cachecast.studies.optimize.examples.apis.api import Api
from cachecast.studies.optimize.examples.apis.chat import Chat
from cachecast.studies.optimize.examples.apis.converse import Converse
from cachecast.studies.optimize.examples.apis.gemini import Gemini, RentedGemini
from cachecast.studies.optimize.examples.apis.messages import Messages
from cachecast.studies.optimize.examples.apis.responses import Responses


def api_for(model: Model) -> Api | None:
    """Returns the API through which the model is called, or None if that is not known."""
    if model.api is None or _has_invented_cache(model):
        return None
    platform = model.identity.platform
    if model.api == "anthropic":
        return Converse(model) if platform == "bedrock" else Messages(model)
    if model.rules.offer.is_rented:
        return RentedGemini(model)
    if model.api == "gemini" and platform in (None, "vertex"):
        return Gemini(model)
    if model.is_made_by("openai"):
        return Responses(model)
    return Chat(model)


def _has_invented_cache(model: Model) -> bool:
    """Returns whether the user's rules offer what no request to the real model can ask for."""
    rules, listed = model.rules, model.listed_rules
    if rules.kind != listed.kind or len(rules.lifetimes) > len(listed.lifetimes):
        return True
    return rules.has_breakpoints and rules.max_breakpoints > listed.max_breakpoints
