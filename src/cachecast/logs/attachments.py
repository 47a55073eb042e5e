"""Images and files in a prompt, whose base64 says little of their tokens."""

import base64
import hashlib
import re
from typing import Any

_IMAGE_TOKENS = 1500
_PAGE_TOKENS = 2500
_PAGE_BYTES = 100_000
_PAGE = re.compile(rb"/Type\s*/Page\b")
_IMAGES = ("image", "image_url", "input_image", "computer_screenshot")
_TEXT_FORMATS = ("txt", "md", "csv", "html")
_PAYLOADS = ("data", "bytes", "file_data", "url", "image_url")


def detached(block: dict[str, Any], per_token: float) -> tuple[dict[str, Any], float]:
    """The block with a digest in place of each attachment's bytes, and the tokens of those.
    `per_token` is the characters in a token of text."""
    tokens = 0.0

    def walk(node: Any, kind: str | None) -> Any:
        nonlocal tokens
        if isinstance(node, list):
            return [walk(item, kind) for item in node]
        if not isinstance(node, dict):
            return node
        if not kind and (kind := _kind(node)) == "image":
            tokens += _IMAGE_TOKENS
        kept = {key: walk(value, kind) for key, value in node.items()}
        for key in _PAYLOADS if kind else ():
            if isinstance(payload := node.get(key), str) and _is_encoded(key, node):
                tokens += 0 if kind == "image" else _file_tokens(payload, kind == "text", per_token)
                digest = hashlib.sha1(payload.encode(errors="replace"), usedforsecurity=False)
                kept[key] = f"<{digest.hexdigest()[:14]}>"
        return kept

    return walk(block, None), tokens


def _kind(node: dict[str, Any]) -> str | None:
    """Bedrock's Converse names a block by its only key, and the others by its type."""
    named = node.get("type")
    if named is None and len(node) == 1:
        ((key, inner),) = node.items()
        if isinstance(inner, dict) and "source" in inner:
            named = "text file" if inner.get("format") in _TEXT_FORMATS else key
    if named in _IMAGES:
        return "image"
    if named == "text file":
        return "text"
    # A document may also be made of blocks, which are weighed one by one.
    source = node.get("source")
    made_of_blocks = isinstance(source, dict) and "content" in source
    files = ("document", "file", "input_file", "input_audio", "audio", "video")
    return "file" if named in files and not made_of_blocks else None


def _is_encoded(key: str, node: dict[str, Any]) -> bool:
    return node[key].startswith("data:") if key.endswith("url") else node.get("type") != "text"


def _file_tokens(payload: str, is_text: bool, per_token: float) -> float:
    encoded = payload.rpartition(",")[2]
    size = len(encoded) * 3 / 4
    if is_text or payload.startswith("data:text/"):
        return size / per_token
    try:
        pages = len(_PAGE.findall(base64.b64decode(encoded)))
    except ValueError:  # the log cut it short
        pages = 0
    # A compressed PDF hides its pages, and other files have none.
    return _PAGE_TOKENS * (pages or max(size // _PAGE_BYTES, 1))
