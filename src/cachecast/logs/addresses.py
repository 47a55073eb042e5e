"""Who serves the models at a URL."""

import re
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from cachecast.providers import hosts

_HOSTS = {
    r"bedrock.*\.(amazonaws\.com|api\.aws)$": "bedrock",
    r"aiplatform\.googleapis\.com$": "vertex",
    r"generativelanguage\.googleapis\.com$": "google",
    r"api\.x\.ai$": "xai",
    r"api\.z\.ai$": "zai",
    r"aliyuncs\.com$": "dashscope",
}
_REGION = re.compile(r"\b[a-z]+(-gov)?-[a-z]+-?\d+\b")
_OLLAMA_PORT = 11434
_LONGEST_NAME = 253


class Address(NamedTuple):
    """What a URL says."""

    path: str = ""
    known_host: str | None = None
    owner: str | None = None
    """The word before the domain's ending. An address in numbers, or the local one, has none."""
    region: str | None = None


def address_of(url: Any) -> Address:
    """Returns the parts of a URL, or none if it is no URL."""
    if url is None:
        return Address()
    try:
        parts = urlsplit(str(url))
        name, port = (parts.hostname or "")[-_LONGEST_NAME:], parts.port
    except ValueError:
        return Address()
    path = unquote(parts.path)
    if port == _OLLAMA_PORT:
        return Address(path, "ollama")
    for pattern, host in _HOSTS.items():
        if re.search(pattern, name):
            region = _REGION.search(name)
            return Address(path, host, region=region[0] if region else None)
    *_, owner, _ = ["", "", *name.split(".")]
    return Address(path, hosts.known_name(owner), owner) if owner.isalpha() else Address(path)
