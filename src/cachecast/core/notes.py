"""Notes are plain sentences. Some carry a topic, by which a report tells if they matter to it."""

from enum import Enum, auto

ASSUMED = "Assumed"
"""Begins every note that states an assumption."""


class Topic(Enum):
    """What a note bears on."""

    BACKGROUND = auto()
    """Nothing that could change an answer."""
    PRICES = auto()
    CHANCE_MISSES = auto()
    TOKEN_COUNTS = auto()
    HIDDEN_EDITS = auto()
    GUESSED_LIFETIME = auto()
    PROMISED_LIFETIME = auto()
    PINGS = auto()


class _Note(str):
    topic: Topic | None


def noted(text: str, topic: Topic | None) -> str:
    """Returns the same text, which remembers its topic."""
    note = _Note(text)
    note.topic = topic
    return note


def topic_of(note: str) -> Topic | None:
    """Returns the topic that a note was given, if any."""
    return note.topic if isinstance(note, _Note) else None
