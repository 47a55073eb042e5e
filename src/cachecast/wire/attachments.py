"""Takes images, files and opaque strings out of a block, since base64 says little of tokens."""

import base64
import hashlib
import io
import re
from enum import Enum, auto
from typing import Any, NamedTuple

import imagesize

_IMAGE_TYPES = ("image", "image_url", "input_image", "computer_screenshot")
_FILE_TYPES = ("document", "document_url", "file", "input_file", "input_audio", "audio", "video")
_TEXT_FORMATS = ("txt", "md", "csv", "html")
_PAYLOAD_KEYS = ("data", "bytes", "file_data", "url", "image_url", "document_url")
_SOURCE_KEYS = frozenset(
    """source data image image_url document_url file file_data file_id file_url
    input_audio""".split()
)
_GEMINI_PAYLOAD_KEYS = frozenset(("data", "fileUri", "file_uri"))
_OPAQUE_KEYS = frozenset(
    "encrypted_content encrypted_index redactedContent thoughtSignature thought_signature".split()
)
_DIGEST = re.compile(r"<[0-9a-f]{14}>")

_HEADER_CHARACTERS = 200_000  # a JPEG states its size only after its metadata
_PDF_PAGE = re.compile(rb"/Type\s*/Page\b")
_PAGE_BYTES = 100_000


class _Kind(Enum):
    IMAGE = auto()
    TEXT_FILE = auto()
    OTHER_FILE = auto()


class Attachment(NamedTuple):
    """An image or a file, by what its tokens depend on."""

    is_image: bool = False
    size: tuple[int, int] | None = None
    """An image's width and height, if its bytes show them."""
    is_low_detail: bool = False
    pages: int = 0
    """The pages of a file that is not text, or a guess at as many as would weigh the same."""
    text: bytes = b""
    """The content of a text file that is sent as base64."""


def detached(block: dict[str, Any]) -> tuple[dict[str, Any], tuple[Attachment, ...]]:
    """Returns the block with digests for its base64 and opaque strings, and its attachments."""
    found: list[Attachment] = []
    content = _detached(block, found)
    return content, tuple(found)


def without_opaque(node: dict[str, Any]) -> dict[str, Any]:
    """Returns an object with a digest for each of its own signatures and encrypted strings."""
    keys = node.keys() & _OPAQUE_KEYS
    if node.get("type") == "redacted_thinking":
        keys.add("data")
    # Converse has a thought's signature beside `text`. Elsewhere the key may be the user's own.
    if node.get("type") == "thinking" or node.keys() == {"text", "signature"}:
        keys.add("signature")
    return node | {key: _digest(node[key]) for key in keys if isinstance(node.get(key), str)}


def is_digest(text: str) -> bool:
    """Returns whether a string stands for one that was taken out."""
    return _DIGEST.fullmatch(text) is not None


def _digest(text: str) -> str:
    digest = hashlib.sha1(text.encode(errors="replace"), usedforsecurity=False)
    return f"<{digest.hexdigest()[:14]}>"


def _detached(node: Any, found: list[Attachment]) -> Any:
    """Returns a copy of a JSON value with digests, and adds its attachments to `found`."""
    if isinstance(node, list):
        return [_detached(item, found) for item in node]
    if not isinstance(node, dict):
        return node
    kind = _kind_of(node)
    if kind is None:
        return without_opaque({key: _detached(value, found) for key, value in node.items()})
    payloads: list[str] = []
    kept = _without_payloads(node, payloads)
    payload = payloads[0] if payloads else ""
    if kind is _Kind.IMAGE:
        found.append(_image(node, payload))
    elif kind is _Kind.TEXT_FILE or payload.startswith("data:text/"):
        found.append(Attachment(text=_decoded(payload)))
    else:
        found.append(Attachment(pages=_pages(payload)))
    return kept


def _kind_of(node: dict[str, Any]) -> _Kind | None:
    """Returns the kind of attachment that an object is, or None if it is not one."""
    media_type = node.get("mimeType") or node.get("mime_type")  # as Gemini has it
    if isinstance(media_type, str) and node.keys() & _GEMINI_PAYLOAD_KEYS:
        return _kind_of_media(media_type)
    name = node.get("type")
    if name is None and len(node) == 1:  # Converse names a block by its only key
        ((key, inner),) = node.items()
        if isinstance(inner, dict) and "source" in inner:
            if inner.get("format") in _TEXT_FORMATS:
                return _Kind.TEXT_FILE
            name, node = key, inner
    if not node.keys() & _SOURCE_KEYS:  # such as {"type": "file"} in a tool's list of a folder
        return None
    if name in _IMAGE_TYPES:
        return _Kind.IMAGE
    if name in _FILE_TYPES and not _is_in_plain_sight(node.get("source")):
        return _Kind.OTHER_FILE
    return None


def _kind_of_media(media_type: str) -> _Kind:
    if media_type.startswith("image/"):
        return _Kind.IMAGE
    if media_type.startswith("text/") or media_type == "application/json":
        return _Kind.TEXT_FILE
    return _Kind.OTHER_FILE


def _is_in_plain_sight(source: Any) -> bool:
    """Returns whether a document's source is text or blocks, which are weighed like any others."""
    if not isinstance(source, dict):
        return False
    return "content" in source or "text" in source or source.get("type") == "text"


def _without_payloads(node: dict[str, Any], payloads: list[str]) -> dict[str, Any]:
    """Returns a copy of an attachment with digests for its base64, which goes to `payloads`."""
    kept = dict(node)
    for key, value in node.items():
        if isinstance(value, dict):
            kept[key] = _without_payloads(value, payloads)
        elif key in _PAYLOAD_KEYS and isinstance(value, str):
            is_link = key.endswith("url") and not value.startswith("data:")
            if not is_link:
                payloads.append(value)
                kept[key] = _digest(value)
    return kept


def _image(node: dict[str, Any], payload: str) -> Attachment:
    width, height = imagesize.get(io.BytesIO(_decoded(payload[:_HEADER_CHARACTERS])))
    link = node.get("image_url")  # Chat Completions has the detail in here
    detail = (link if isinstance(link, dict) else node).get("detail")
    size = (width, height) if width > 0 and height > 0 else None
    return Attachment(is_image=True, size=size, is_low_detail=detail == "low")


def _pages(payload: str) -> int:
    content = _decoded(payload)
    # A compressed PDF hides its pages, other files have none, and a link shows nothing.
    return len(_PDF_PAGE.findall(content)) or max(len(content) // _PAGE_BYTES, 1)


def _decoded(payload: str) -> bytes:
    """Returns the bytes of base64 or a data: URL, even one cut short, or none if it is neither."""
    encoded = payload.rpartition(",")[2]
    try:
        # Gemini's clients use the alphabet for URLs. Spare padding is ignored.
        return base64.urlsafe_b64decode(encoded + "==")
    except ValueError:
        pass
    try:
        return base64.urlsafe_b64decode(encoded[:-1])  # one character is no whole byte
    except ValueError:
        return b""
