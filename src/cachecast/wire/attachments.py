"""Images and files in a prompt, whose base64 says little of their tokens."""

import base64
import hashlib
import re
from enum import Enum, auto
from typing import Any, NamedTuple

_IMAGE_TOKENS = 1500
_PAGE_TOKENS = 2500
_PAGE_BYTES = 100_000
_PDF_PAGE = re.compile(rb"/Type\s*/Page\b")
_IMAGE_TYPES = ("image", "image_url", "input_image", "computer_screenshot")
_FILE_TYPES = ("document", "file", "input_file", "input_audio", "audio", "video")
_TEXT_FORMATS = ("txt", "md", "csv", "html")
_PAYLOAD_KEYS = ("data", "bytes", "file_data", "url", "image_url")


class _Kind(Enum):
    IMAGE = auto()
    TEXT_FILE = auto()
    OTHER_FILE = auto()


class Attachment(NamedTuple):
    """An image or a file."""

    tokens: float
    is_image: bool = False


def detached(block: dict[str, Any]) -> tuple[dict[str, Any], tuple[Attachment, ...]]:
    """Returns the block with a digest in place of each attachment's bytes, and their tokens."""
    tokens: list[float] = []
    content = _detached(block, None, tokens)
    return content, tuple(Attachment(each, each == _IMAGE_TOKENS) for each in tokens)


def _detached(node: Any, within: _Kind | None, tokens: list[float]) -> Any:
    """Returns a copy of a JSON value with digests for its attachments, and adds to `tokens`.

    `within` is the kind of the attachment that the value is a part of, if any.
    """
    if isinstance(node, list):
        return [_detached(item, within, tokens) for item in node]
    if not isinstance(node, dict):
        return node
    kind = within or _kind_of(node)
    if kind is _Kind.IMAGE and within is None:
        tokens.append(_IMAGE_TOKENS)
    kept = {key: _detached(value, kind, tokens) for key, value in node.items()}
    if kind is not None:
        for key in _encoded_keys(node):
            tokens.append(_payload_tokens(node[key], kind))
            digest = hashlib.sha1(node[key].encode(errors="replace"), usedforsecurity=False)
            kept[key] = f"<{digest.hexdigest()[:14]}>"
    return kept


def _kind_of(node: dict[str, Any]) -> _Kind | None:
    """Returns the kind of attachment that an object is, or None if it is not one."""
    name = node.get("type")
    if name is None and len(node) == 1:  # Converse names a block by its only key
        ((key, inner),) = node.items()
        if isinstance(inner, dict) and "source" in inner:
            if inner.get("format") in _TEXT_FORMATS:
                return _Kind.TEXT_FILE
            name = key
    if name in _IMAGE_TYPES:
        return _Kind.IMAGE
    # A document may also be made of blocks, which are weighed one by one.
    source = node.get("source")
    is_made_of_blocks = isinstance(source, dict) and "content" in source
    if name in _FILE_TYPES and not is_made_of_blocks:
        return _Kind.OTHER_FILE
    return None


def _encoded_keys(node: dict[str, Any]) -> list[str]:
    """Returns the object's keys that hold base64, as opposed to a link or plain text."""
    keys = []
    for key in _PAYLOAD_KEYS:
        if not isinstance(node.get(key), str):
            continue
        if key.endswith("url"):
            is_encoded = node[key].startswith("data:")
        else:
            is_encoded = node.get("type") != "text"
        if is_encoded:
            keys.append(key)
    return keys


def _payload_tokens(payload: str, kind: _Kind) -> float:
    """Returns roughly how many tokens an attachment's base64 stands for."""
    if kind is _Kind.IMAGE:
        return 0  # an image counts once, with or without its bytes
    encoded = payload.rpartition(",")[2]  # without the start of a data: URL
    decoded_bytes = len(encoded) * 3 / 4
    if kind is _Kind.TEXT_FILE or payload.startswith("data:text/"):
        return decoded_bytes / 4
    try:
        pages = len(_PDF_PAGE.findall(base64.b64decode(encoded)))
    except ValueError:  # the log cut it short
        pages = 0
    # A compressed PDF hides its pages, and other files have none.
    return _PAGE_TOKENS * (pages or max(decoded_bytes // _PAGE_BYTES, 1))
