"""What to do about a miss in request bodies."""

from cachecast.prompts.spots import Spot

_MOVE = "after the last breakpoint, or to the end of the prompt"
BY_KIND = {
    "timestamp": f"Move the time {_MOVE}, or round it to the day.",
    "id": f"Move the id {_MOVE}, or into the request's metadata.",
    "tool order": "Sort the tools, so that every request lists them in the same order.",
    "tool set": "Send the same tools every time, and limit their use with tool_choice.",
    "key order": "Serialise it with sorted keys.",
    "item order": "Sort this list.",
    "whitespace": "Make the white space the same.",
    "setting": "Keep this setting the same from one request to the next.",
    "image": "Claude drops its cache of the messages at a first image. Mark the system prompt too.",
    "thinking": "Send thinking back as it came, to a model that keeps it across turns.",
    "model": "Each model and tier has its own cache; keep a conversation on one.",
    "structure": "Only append: leave the earlier blocks and messages as they were.",
    "text": f"Move what varies {_MOVE}.",
}
_BY_CAUSE = {
    "too_short": "A prefix is cached only from the model's minimum on, and in its steps.",
    "lookback": "Add a breakpoint nearer to the previous request's last one.",
    "race": "Send one request first, and the others once its reply has begun.",
    "routed": "Send the requests that share a prefix to the same cache.",
    "evicted": "This cache promises no hits. Nothing in the request is at fault.",
    "expired": "Ask for a longer lifetime, or send the requests that share it closer together.",
    "cold": "The first request has to write it. There is nothing to mend.",
}
_NOT_IN_THE_BODY = "The bodies show no difference, so the provider or a gateway changed something."


def advice_on(cause: str, spot: Spot, has_breakpoints: bool) -> str:
    """Returns a sentence or two on what would turn a miss into a hit."""
    difference = spot.difference
    if cause in _BY_CAUSE:
        return _BY_CAUSE[cause]
    if difference is None:
        return _NOT_IN_THE_BODY if cause == "changed" else _breakpoint_advice(spot)
    if not has_breakpoints:
        return BY_KIND[difference.kind]
    if not difference.spoils_rest:
        return _breakpoint_advice(spot)
    if difference.is_marked:
        return BY_KIND[difference.kind]
    return f"{BY_KIND[difference.kind]} Then put a breakpoint after what requests share."


def _breakpoint_advice(spot: Spot) -> str:
    end = spot.shared_end
    if end is None:
        return "Put what requests share first, and a breakpoint after it."
    if spot.ends_inside:
        return f"Split {end} where requests stop sharing it, and put a breakpoint there."
    return f"Put a breakpoint at the end of {end}."
