"""Logged request bodies. All that a row holds beside its body is read as a row of usage is."""

from collections.abc import Iterator

from cachecast.core.errors import InputError
from cachecast.io.batches import Batch, batched
from cachecast.io.inputs import InputFile
from cachecast.io.lines import NumberedRow
from cachecast.io.records import object_at, objects_in
from cachecast.logs.format import Format, Json, one_by_one
from cachecast.logs.models import LoggedModel
from cachecast.logs.reading import Reading
from cachecast.logs.replies import usage_in
from cachecast.logs.rows import Log
from cachecast.logs.sketches import Sketch, sketch_of
from cachecast.logs.usage.layout import Layout
from cachecast.logs.usage.table import log_of_table
from cachecast.logs.usage.table_files import table_of, usage_rows
from cachecast.wire.body import messages_in, request_in

LAYOUT = Layout(holds_to_totals=True)

_MODEL_KEYS = ("model", "modelId", "modelVersion", "model_version")
# Every message of a request has one of these, and none has one of the others.
_OF_A_REQUEST = ("role", "type", "content", "parts")
_OF_A_TRANSCRIPT = ("usage", "usage_metadata", "tokens", "metrics", "token_usage")


def recognises(row: Json) -> bool:
    """Returns whether the row holds a request with a prompt."""
    messages = messages_in(request_in(row) or {})
    if not isinstance(messages, list):
        return bool(messages)
    return bool(messages) and all(
        any(key in message for key in _OF_A_REQUEST) for message in objects_in(messages)
    )


def read(file: InputFile, reading: Reading) -> Log:
    """Returns the file's requests, with their prompts."""
    sketches: list[Sketch | None] = []
    batches = (
        sketched
        for batch in usage_rows(file, reading)
        for sketched in batched(_sketching(batch, file, reading, sketches))
    )
    return log_of_table(table_of(file, batches, LAYOUT, reading), LAYOUT, sketches, reading)


def _sketching(
    batch: Batch, file: InputFile, reading: Reading, sketches: list[Sketch | None]
) -> Iterator[NumberedRow]:
    """Yields the rows, and adds the sketch of each one's body, or None, to the list."""
    for number, row in batch:
        if "usage" not in row and "response" not in row:
            _refuse_transcript(row, f"{file}:{number}")
        sketches.append(sketch_in(row, f"{file}:{number}", reading))
        yield number, row


def sketch_in(row: Json, place: str, reading: Reading) -> Sketch | None:
    """Returns the sketch of a row's body, for the model that the body or its row names."""
    nodes = [request_in(row) or {}, row, object_at(row, "response")]
    names = (node.get(key) for node in nodes for key in _MODEL_KEYS)
    logged = LoggedModel(next((name for name in names if isinstance(name, str)), None))
    return sketch_of(row, logged, any(map(usage_in, nodes)), place, reading)


def _refuse_transcript(row: Json, place: str) -> None:
    """Raises InputError if the row is a whole conversation with usage, and not one request."""
    for message in objects_in(messages_in(request_in(row) or {})):
        for key in _OF_A_TRANSCRIPT:
            if isinstance(message.get(key), dict):
                raise InputError(
                    f"{place}: its messages have `{key}`, so it is no request body but the "
                    "transcript of a tool whose format is not known. docs/logs.md lists the formats"
                )


FORMAT = Format("bodies", recognises, one_by_one(read))
