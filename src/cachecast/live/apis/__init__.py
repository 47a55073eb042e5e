"""A file for each simulated API, which reads its requests and writes its replies."""

from cachecast.live.apis.api import Api
from cachecast.live.apis.chat import Chat
from cachecast.live.apis.gemini import Gemini
from cachecast.live.apis.messages import Messages
from cachecast.live.apis.responses import Responses


def new_apis() -> dict[str, Api]:
    """Returns the APIs by the names that routes have for them, with nothing stored yet."""
    return {"messages": Messages(), "chat": Chat(), "responses": Responses(), "gemini": Gemini()}
