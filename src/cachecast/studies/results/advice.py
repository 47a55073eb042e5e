"""What to do about a miss in request bodies."""

from collections.abc import Sequence

from cachecast.prompts.spots import End, Spot
from cachecast.providers.model import Model
from cachecast.wire.apis import ANY_API

_MOVE = "after the last breakpoint, or "
_BY_KIND = {
    "timestamp": "Move the time {}to the end of the prompt.",
    "id": "Move the id {}to the end of the prompt, or into the request's metadata.",
    "tool order": "Sort the tools, so that every request lists them in the same order.",
    "tool set": "Send the same tools every time, and limit their use with tool_choice.",
    "key order": "Serialise it with sorted keys.",
    "item order": "Keep this list in one order.",
    "whitespace": "Make the white space the same.",
    "setting": "Keep this setting the same from one request to the next.",
    "image": "Claude drops its cache of the messages at a first image. Mark the system prompt too.",
    "thinking": "Send thinking back as it came, to a model that keeps it across turns.",
    "model": "Each model and tier has its own cache; keep a conversation on one.",
    "structure": "Only append to a conversation, and trim it seldom and in large steps.",
    "text": "Move what varies {}to the end of the prompt.",
}
_BY_CAUSE = {
    "lookback": "Add a breakpoint nearer to the previous request's last one.",
    "race": "Send one request first, and the others once its reply has begun.",
    "routed": "Send the requests that share a prefix to the same cache.",
    "evicted": "This cache promises no hits. Nothing in the request is at fault.",
    "expired": "Ask for a longer lifetime, or send the requests that share it closer together.",
    "cold": "The first request has to write it. There is nothing to mend.",
}
_NOT_IN_THE_BODY = "The bodies show no difference, so the provider or a gateway changed something."


def advice_on_kind(kind: str, has_breakpoints: bool) -> str:
    """Returns a sentence on what to do about a kind of difference."""
    return _BY_KIND[kind].format(_MOVE if has_breakpoints else "")


def advice_on(cause: str, spot: Spot, models: Sequence[Model]) -> str:
    """Returns a sentence or two on what would turn a miss on these models into a hit."""
    difference = spot.difference
    has_breakpoints = any(model.rules.has_breakpoints for model in models)
    has_modes = any(model.rules.offer.has_modes for model in models)
    if cause == "too_short":
        return _on_minimum(models)
    if cause in _BY_CAUSE:
        return _BY_CAUSE[cause]
    if difference is None and cause == "changed":
        return _NOT_IN_THE_BODY
    if difference is None or (cause == "unmarked" and not difference.spoils_rest):
        return _on_breakpoint(spot.shared_end, has_modes)
    if has_breakpoints and not difference.spoils_rest:
        return _on_breakpoint(difference.follows, has_modes)
    advice = advice_on_kind(difference.kind, has_breakpoints)
    if has_breakpoints and not difference.is_marked:
        return f"{advice} Then put a breakpoint after what requests share."
    return advice


def _on_minimum(models: Sequence[Model]) -> str:
    model = max(models, key=lambda model: model.rules.min_tokens)
    if model.rules.is_off:
        return f"{model.name} caches nothing here."
    steps = f", in steps of {model.rules.step:,}" if model.rules.step > 1 else ""
    return f"{model.name} caches only prefixes of {model.rules.min_tokens:,} tokens or more{steps}."


def _on_breakpoint(end: End | None, has_modes: bool) -> str:
    if end is None:
        return "Put what requests share first, and a breakpoint after it."
    is_tool = end.path.startswith(ANY_API.tools)
    if "*" in end.path and not is_tool:
        return "Put a breakpoint on the last block that the next request has too."
    if end.is_inside and not is_tool:
        block = path_words(end.path)
        return f"Split {block} where requests stop sharing it, and put a breakpoint there."
    return f"Put a breakpoint on {markable_words(end.path, has_modes)}."


def path_words(path: str) -> str:
    """Returns a path as a sentence can hold it, where a bare key would read as a word."""
    return path if "[" in path else f"`{path}`"


def markable_words(path: str, has_modes: bool) -> str:
    """Returns the words for a block that is to have a breakpoint, with what that takes."""
    if has_modes and path.startswith(ANY_API.tools):  # OpenAI's tools take no breakpoint
        return "a short developer message that you add right after the tools"
    if path == "instructions":
        return "the text of `instructions` (sent as a developer message)"
    if path.endswith(("system", "content", "input")):
        return f"{path_words(path)} (sent as a list of blocks)"
    return path_words(path)
