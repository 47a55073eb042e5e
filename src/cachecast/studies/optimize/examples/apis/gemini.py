"""Gemini's generateContent, and the objects of its explicit cache."""

from cachecast.core.quantities import exact_time_text
from cachecast.core.roles import SYSTEM, TOOL_RESULT, TOOL_USE, TOOLS, USER
from cachecast.studies.optimize.examples.apis.api import (
    CALLED_TOOL,
    PING,
    REQUEST,
    Api,
    arguments,
    tools_in,
    without_empty,
)
from cachecast.studies.optimize.examples.passages import (
    Draft,
    Passage,
    is_always_too_short,
    placeholder,
)
from cachecast.studies.optimize.examples.records import Request
from cachecast.studies.optimize.examples.turns import turns_of, with_role
from cachecast.wire.block import Json

VERTEX_LOCATION = "projects/{project}/locations/{location}"
_SHORTEST_REPLY = {"generationConfig": {"maxOutputTokens": 1}}


class Gemini(Api):
    """POST /v1beta/models/MODEL:generateContent."""

    name = "Gemini generateContent"

    def requests(self, draft: Draft) -> list[Request]:
        """Returns the one request."""
        return [self._generation(REQUEST, _prompt(draft.passages))]

    def ping(self, draft: Draft) -> Request:
        """Returns a request for one token."""
        return self._generation(PING, _prompt(draft.passages) | _SHORTEST_REPLY)

    @property
    def ping_field(self) -> Json:
        """Returns a limit of one token."""
        return _SHORTEST_REPLY

    def _generation(self, purpose: str, body: Json) -> Request:
        return Request(purpose, "POST", f"{self._version}/{self._resource}:generateContent", body)

    @property
    def _version(self) -> str:
        return "/v1" if self.platform == "vertex" else "/v1beta"

    @property
    def _resource(self) -> str:
        """Returns the model's name as a resource."""
        if self.platform == "vertex":
            return f"{VERTEX_LOCATION}/publishers/google/models/{self.model_id}"
        return f"models/{self.model_id}"


class RentedGemini(Gemini):
    """The same, with the prefix up to the breakpoint in a cachedContents object."""

    def requests(self, draft: Draft) -> list[Request]:
        """Returns the calls that make the object, use it and, if that is advised, extend it."""
        rented, rest = self._split(draft.passages)
        if not rented:
            return super().requests(draft)
        lifetime = self.model.rules.lifetimes[0]
        ttl = {"ttl": f"{lifetime:.0f}s"}
        creation = Request(
            purpose=f"If this prefix has no live object, rent one for {exact_time_text(lifetime)}",
            method="POST",
            path=self._collection,
            body={"model": self._resource, **ttl, **_prompt(rented)},
        )
        requests = [creation, self._generation("A request that names it", _naming(rest))]
        if self.model.rules.refresh:
            path = f"{self._collection}/{{id}}?updateMask=ttl"
            requests.append(Request("After each use, extend it", "PATCH", path, ttl))
        return requests

    def ping(self, draft: Draft) -> Request:
        """Returns a request that reads the object."""
        _, rest = self._split(draft.passages)
        return self._generation(PING, _naming(rest) | _SHORTEST_REPLY)

    @property
    def ping_notes(self) -> list[str]:
        """Returns that reading is not what extends an object."""
        return ["Extend the object after each ping. That alone keeps it, and saves the read."]

    @property
    def notes(self) -> list[str]:
        """Returns where the rest of a prompt goes."""
        rest = "A request that names an object may have no tools or `systemInstruction` of its own."
        return [rest, *super().notes]

    @property
    def _collection(self) -> str:
        if self.platform == "vertex":
            return f"{self._version}/{VERTEX_LOCATION}/cachedContents"
        return f"{self._version}/cachedContents"

    def _split(self, passages: list[Passage]) -> tuple[list[Passage], list[Passage]]:
        """Returns what the object holds and what follows. Google refuses one that is too short."""
        end = max((n for n, each in enumerate(passages, start=1) if each.mark), default=0)
        if is_always_too_short(passages[:end], self.model.rules):
            return [], passages
        return passages[:end], passages[end:]


def _naming(rest: list[Passage]) -> Json:
    """Returns a body that names the object. It must have contents, and no tools or instruction."""
    contents = [
        passage._replace(role=USER) if passage.role in (TOOLS, SYSTEM) else passage
        for passage in rest or [Passage("Go on.")]
    ]
    return {"cachedContent": placeholder("the object's name"), **_prompt(contents)}


def _prompt(passages: list[Passage]) -> Json:
    declarations = [tool for tool, _ in tools_in(passages)]
    instruction = [_part(passage) for passage in with_role(passages, SYSTEM)]
    contents = [
        {"role": "model" if is_models else "user", "parts": [_part(each) for each in turn]}
        for is_models, turn in turns_of(passages)
    ]
    prompt = {
        "tools": [{"functionDeclarations": declarations}] if declarations else None,
        "systemInstruction": without_empty({"parts": instruction}),
        "contents": contents,
    }
    return without_empty(prompt)


def _part(passage: Passage) -> Json:
    if passage.role == TOOL_USE:
        call = {"name": CALLED_TOOL, "args": arguments(passage)}
        return {"functionCall": call, "thoughtSignature": placeholder("as it came, if any")}
    if passage.role == TOOL_RESULT:
        return {"functionResponse": {"name": CALLED_TOOL, "response": {"output": passage.text}}}
    return {"text": passage.text}
