"""What every API's writer must do, and the names that they all use."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

from cachecast.core.quantities import exact_time_text
from cachecast.core.roles import TOOLS
from cachecast.providers.markers import LONG
from cachecast.providers.model import Model
from cachecast.studies.optimize.examples.passages import Draft, Passage, placeholder
from cachecast.studies.optimize.examples.records import Request
from cachecast.studies.optimize.examples.turns import with_role
from cachecast.wire.block import Json

REQUEST, PING = "A request", "A ping"
CALLED_TOOL = "tool_1"
# Their formats have been held against their own SDKs.
_CHECKED_MAKERS = ("anthropic", "openai", "google")
ANY_ARGUMENTS = {"type": "object"}


class Api(ABC):
    """Writes the requests of one model. Its drafts have been made to fit by `turns.py`."""

    name: str
    takes_late_system = False
    """A system message may follow the user's."""
    needs_last_message = True
    """A request must end with a turn of the user's."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.platform = model.identity.platform

    @abstractmethod
    def requests(self, draft: Draft) -> list[Request]:
        """Returns the calls that send this draft."""

    @abstractmethod
    def ping(self, draft: Draft) -> Request:
        """Returns the call that reads this draft's prefix, with as short a reply as can be."""

    @property
    @abstractmethod
    def ping_field(self) -> Json:
        """Returns the field that makes a request a ping."""

    @property
    def ping_notes(self) -> list[str]:
        """Returns what the user must know of its pings, and what is only assumed of them."""
        return [
            "Assumed: a request with so short a reply keeps the entry alive. The reply is billed."
        ]

    @property
    def has_automatic_breakpoint(self) -> bool:
        """Returns whether a request can ask the provider to place a breakpoint."""
        return False

    @property
    def unmarkable_roles(self) -> Collection[int]:
        """Returns the roles of the blocks that take no marker."""
        return ()

    @property
    def notes(self) -> list[str]:
        """Returns what is only assumed of its requests."""
        if self.platform not in (None, "bedrock", "vertex", "azure"):
            return [f"Assumed: {self.platform} takes this format, and passes its fields on."]
        if not any(self.model.is_made_by(maker) for maker in _CHECKED_MAKERS):
            return ["Assumed: this is the vendor's format. Check it against their documents."]
        return []

    @property
    def model_id(self) -> str:
        """Returns what a body calls the model. A host's own name for it is not known."""
        name = self.model.identity.listed_name
        if name.startswith("ft:"):
            return placeholder("your fine-tuned model")
        if self.platform in (None, "vertex"):
            return name
        return placeholder(f"your name for {name} on {self.platform}")

    def ttl(self, mark: int) -> Json:
        """Returns the field for a mark's lifetime, which is empty where there is no choice."""
        listed = self.model.listed_rules
        if not listed.has_long_lifetime:
            return {}
        lifetime = listed.long_lifetime if mark == LONG else listed.lifetime
        assert lifetime
        return {"ttl": exact_time_text(lifetime)}

    def marker(self, mark: int) -> Json:
        """Returns Anthropic's marker, which Qwen and MiniMax use too, or nothing for no mark."""
        if not mark:
            return {}
        return {"cache_control": {"type": "ephemeral"} | self.ttl(mark)}


def tools_in(passages: Sequence[Passage]) -> list[tuple[Json, int]]:
    """Returns each tool's name and description, as all APIs spell them, with its mark."""
    tools = enumerate(with_role(passages, TOOLS), start=1)
    return [({"name": f"tool_{n}", "description": tool.text}, tool.mark) for n, tool in tools]


def call_id(passage: Passage) -> str:
    """Returns the id of a tool's call. Mistral takes only nine letters and digits."""
    return f"call{passage.call:05}"


def arguments(passage: Passage) -> Json:
    """Returns the arguments of a tool's call."""
    return {"input": passage.text}


def without_empty(body: Json) -> Json:
    """Returns the body without the fields that have nothing in them."""
    return {key: value for key, value in body.items() if value not in (None, [], {})}
