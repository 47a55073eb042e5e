"""Request bodies of plain sentences, and what a log of them comes to."""

import json
import random

import cachecast
from support.bodies import MARK, MODEL
from support.helpers import write_lines

_WORDS = "the a ship port rope crew deck watch north salt keeps leaves carries near under".split()


def prose(topic, sentences=250):
    """About 13 tokens a sentence. Texts on different topics have no sentence in common."""
    rng = random.Random(topic)
    return "".join(" ".join(rng.choices(_WORDS, k=12)) + ". " for _ in range(sentences))


RULES = prose("rules")


def text(words, marked=False):
    return {"type": "text", "text": words} | (MARK if marked else {})


def tool(name, **more):
    schema = {"type": "object", "properties": {"secret_field": {"type": "string"}}}
    return {"name": name, "description": prose(name, 10), "input_schema": schema} | more


def claude(system, *turns, **more):
    roles = ("user", "assistant")
    messages = [{"role": roles[n % 2], "content": turn} for n, turn in enumerate(turns)]
    return {"model": MODEL, "max_tokens": 9, "system": system, "messages": messages} | more


def stamp(number):
    return f"It is 2026-12-01T09:{number // 60:02}:{number % 60:02}Z today. "


def report_of(command, folder, bodies, changes=None, **options):
    log = write_lines(folder / "bodies.jsonl", bodies)
    return json.loads(getattr(cachecast, command)(log, changes, **options).to_json())


def replayed(folder, bodies, changes=None, **options):
    return report_of("replay", folder, bodies, changes, **options)["results"][0]
