"""The responses that OpenAI keeps, so that a request can refer to them by their ids."""

from collections import Counter, OrderedDict
from typing import NamedTuple

from cachecast.live.backend import DeclinedError, Json
from cachecast.live.json_text import decode, encode

_MOST_BYTES = 128 * 2**20
_BYTES_PER_POINTER = 8
_BYTES_PER_ENTRY = 300
"""Roughly what Python spends on keeping one item or one response, besides its text."""


class _Stored(NamedTuple):
    conversation: list[bytes]
    """All its input and then its output, item by item, as JSON."""
    output_ids: list[str]

    @property
    def size(self) -> int:
        return _BYTES_PER_ENTRY + _BYTES_PER_POINTER * len(self.conversation)


class StoredResponses:
    """Keeps each distinct item once, and forgets the responses unused for longest when full."""

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._most_bytes = most_bytes
        self._bytes = 0
        self._responses: OrderedDict[str, _Stored] = OrderedDict()
        self._outputs: dict[str, bytes] = {}
        self._items: dict[bytes, bytes] = {}
        self._uses: Counter[bytes] = Counter()

    def add(self, response_id: str, inputs: list[Json], outputs: list[Json]) -> None:
        """Stores a response, with all the input that it was given."""
        if response_id in self._responses:  # a script may give every reply the same id
            self._forget(response_id)
        conversation = [self._share(encode(item)) for item in (*inputs, *outputs)]
        stored = _Stored(conversation, [item["id"] for item in outputs])
        self._responses[response_id] = stored
        self._outputs.update(zip(stored.output_ids, conversation[len(inputs) :], strict=True))
        self._bytes += stored.size
        while self._bytes > self._most_bytes and len(self._responses) > 1:
            self._forget(next(iter(self._responses)))

    def conversation(self, response_id: str) -> list[Json]:
        """Returns a response's input and output, or raises DeclinedError."""
        if response_id not in self._responses:
            raise DeclinedError(
                400,
                f"Previous response with id '{response_id}' not found.",
                "an unknown previous_response_id",
                code="previous_response_not_found",
                param="previous_response_id",
            )
        self._responses.move_to_end(response_id)
        return [decode(item) for item in self._responses[response_id].conversation]

    def item(self, item_id: str) -> Json:
        """Returns an item of some response's output, or raises DeclinedError."""
        if item_id not in self._outputs:
            message = f"Item with id '{item_id}' not found."
            raise DeclinedError(404, message, "an unknown item_reference", param="input")
        item: Json = decode(self._outputs[item_id])
        return item

    def _share(self, item: bytes) -> bytes:
        """Returns the one copy of the item that all conversations use."""
        shared = self._items.setdefault(item, item)
        if shared not in self._uses:
            self._bytes += _BYTES_PER_ENTRY + len(shared)
        self._uses[shared] += 1
        return shared

    def _forget(self, response_id: str) -> None:
        stored = self._responses.pop(response_id)
        self._bytes -= stored.size
        for item_id in stored.output_ids:
            self._outputs.pop(item_id, None)
        for item in stored.conversation:
            self._uses[item] -= 1
            if self._uses[item] == 0:
                del self._uses[item], self._items[item]
                self._bytes -= _BYTES_PER_ENTRY + len(item)
