"""Prompts that can be edited and then written as the request body of any API."""

import random
from dataclasses import dataclass, replace
from typing import NamedTuple

from hypothesis import strategies as st

MODELS = {
    "anthropic": ("claude-sonnet-4-6", "claude-haiku-4-5", "us.anthropic.claude-sonnet-4-6"),
    "chat": ("gpt-4o", "gpt-5.6-sol", "deepseek-flash", "gemini-4-neon", "gemini-2.5-flash"),
    "responses": ("gpt-5.6-sol", "gpt-5.1"),
}
LONG = {"anthropic": "1h", "chat": "12h", "responses": "12h"}


class Prose(NamedTuple):
    """Words that are all as long. Texts on different topics have no run of them in common."""

    topic: int | str
    words: int
    typo_at: float | None = None
    """One word is changed, this share of the way through."""

    def text(self):
        numbers = random.Random(self.topic).choices(range(1000), k=self.words)
        words = [f"word{number:03} " for number in numbers]
        if self.typo_at is not None:
            words[round(self.typo_at * (self.words - 1))] = "mistake "
        return "".join(words)


@dataclass(frozen=True)
class Draft:
    """`texts` are a tool's description, the system prompt, and then the messages in turn.

    `marked` are the places in `texts` that have a breakpoint, of which the first `long` ask for
    the long lifetime. `tool_calls` are made in parallel, after the last message.
    """

    api: str
    model: str
    texts: tuple[Prose, ...]
    marked: tuple[int, ...]
    long: int
    automatic: bool
    tool_calls: int = 0
    tool_choice: str = "auto"

    def with_text(self, place, prose):
        return replace(self, texts=(*self.texts[:place], prose, *self.texts[place + 1 :]))

    def with_typo(self, place, share):
        return self.with_text(place, self.texts[place]._replace(typo_at=share))

    def with_turns(self, count):
        """Add so many replies and questions, and move the last breakpoint to the end."""
        texts = self.texts + tuple(Prose(f"later {index}", 40) for index in range(2 * count))
        marked = (*self.marked[:-1], len(texts) - 1) if self.marked else ()
        # Claude refuses a last block that asks for two lifetimes.
        long = min(self.long, len(marked[:-1])) if self.automatic else self.long
        return replace(self, texts=texts, marked=marked, long=long)

    def body(self):
        if self.api == "anthropic":
            return self.anthropic_body()
        return self.openai_body()

    def marker(self, place):
        if place not in self.marked:
            return {}
        lifetime = {"ttl": LONG[self.api]} if place in self.marked[: self.long] else {}
        if self.api == "anthropic":
            return {"cache_control": {"type": "ephemeral"} | lifetime}
        return {"prompt_cache_breakpoint": {"mode": "explicit"} | lifetime}

    def content(self, place):
        kind = "input_text" if self.api == "responses" else "text"
        return [{"type": kind, "text": self.texts[place].text()} | self.marker(place)]

    def messages(self):
        return [
            {"role": "assistant" if place % 2 else "user", "content": self.content(place)}
            for place in range(2, len(self.texts))
        ]

    def anthropic_body(self):
        tool = {"name": "search", "description": self.texts[0].text(), "input_schema": {}}
        body = {
            "model": self.model,
            "tools": [tool | self.marker(0)],
            "tool_choice": {"type": self.tool_choice},
            "system": self.content(1),
            "messages": self.messages(),
        }
        if self.tool_calls:
            ids = [f"call {number}" for number in range(self.tool_calls)]
            uses = [{"type": "tool_use", "id": id, "name": "search", "input": {}} for id in ids]
            results = [{"type": "tool_result", "tool_use_id": id, "content": "ok"} for id in ids]
            body["messages"].append({"role": "assistant", "content": uses})
            body["messages"].append({"role": "user", "content": results})
        if self.automatic:
            body["cache_control"] = {"type": "ephemeral"}
        return body

    def openai_body(self):
        tool = {"type": "function", "name": "search", "description": self.texts[0].text()}
        messages = [{"role": "developer", "content": self.content(1)}, *self.messages()]
        body = {
            "model": self.model,
            "tools": [tool | self.marker(0)],
            "tool_choice": self.tool_choice,
            "messages" if self.api == "chat" else "input": messages,
        }
        if not self.automatic:
            body["prompt_cache_options"] = {"mode": "explicit"}
        return body


@st.composite
def drafts(draw, words=(30, 400, 1500), models=None):
    choices = [(api, m) for api in MODELS for m in MODELS[api] if models is None or m in models]
    api, model = draw(st.sampled_from(choices))
    count = draw(st.sampled_from([3, 5, 7]))
    texts = tuple(Prose(place, draw(st.sampled_from(words))) for place in range(count))
    marked = ()
    if api == "anthropic" or model == "gpt-5.6-sol":
        marked = tuple(sorted(draw(st.sets(st.integers(0, count - 1), max_size=3))))
    long = draw(st.integers(0, len(marked)))
    # Claude refuses a last block that asks for two lifetimes.
    automatic = draw(st.booleans()) and count - 1 not in marked[:long]
    return Draft(api, model, texts, marked, long, automatic)
