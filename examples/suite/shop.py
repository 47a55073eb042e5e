"""A shop's support assistant. It knows nothing of cachecast."""

import os
from datetime import datetime
from itertools import product

import anthropic

GOODS = ("lamp", "kettle", "chair", "rug", "clock", "mirror", "shelf", "basket", "vase", "stool")
COLOURS = ("red", "green", "blue", "white", "black", "yellow", "grey", "brown", "pink", "orange")
CATALOGUE = "\n".join(
    f"The {colour} {good} costs ${20 + number}, ships within {1 + number % 5} working days, and "
    f"may be sent back within {14 + number % 3 * 7} days if it is unused and in its own box."
    for number, (good, colour) in enumerate(product(GOODS, COLOURS))
)
RULES = f"You answer a shop's customers in one sentence, from this catalogue.\n{CATALOGUE}"

client = anthropic.Anthropic()


def answer(question: str, rules: str = RULES) -> str:
    reply = client.messages.create(
        model="claude-sonnet-4-6",
        max_tokens=200,
        system=[{"type": "text", "text": rules, "cache_control": {"type": "ephemeral"}}],
        messages=[{"role": "user", "content": question}],
    )
    return reply.content[0].text


def answer_on_refund(question: str) -> str:
    # The line that breaks the cache. NO_CLOCK=1 stands for the branch from before it.
    clock = "" if os.environ.get("NO_CLOCK") else f"It is now {datetime.now().isoformat()}.\n"
    return answer(question, clock + RULES)
