"""The tokens that a provider's chat template puts around the text of a request."""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class Overheads(NamedTuple):
    """Tokens for each of these things. Its defaults suit a template that writes tools as JSON."""

    framing: float = 3.0
    message: float = 3.0
    system: float = 3.0
    """For a system message, in place of `message`."""
    tools: float = 0.0
    """Once, beyond any published preamble."""
    tool: float = 5.0
    tool_key: float = 1.0
    """For each key in a tool's JSON. It is negative if the template writes tools more briefly."""
    tool_description: float = 0.0
    """For each description in it, beyond `tool_key`."""
    no_parameters: float = 0.0
    """For an empty schema in it, which some templates leave out."""
    call: float = 10.0
    argument: float = 3.0
    result: float = 5.0
    thinking: float = 0.0
    schema: float = 0.0
    schema_share: float = 1.0
    """The share of an output schema's JSON that is billed."""


@cache
def learnt_overheads() -> dict[str, Overheads]:
    """Returns the overheads of each template."""
    tables = json.loads(files(__package__).joinpath("overheads.json").read_bytes())
    return {"plain": Overheads()} | {name: Overheads(**table) for name, table in tables.items()}
