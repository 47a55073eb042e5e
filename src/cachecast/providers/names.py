"""The many spellings of a model's name."""

import re
from typing import Literal, NamedTuple
from urllib.parse import unquote

Platform = Literal["bedrock", "vertex", "azure", "openrouter"]

_MAKERS = (
    "anthropic|openai|google|gemini|deepseek|mistral(?:ai)?|x-?ai|qwen|dashscope|moonshot(?:ai)?"
)
_BEDROCK = re.compile(
    r"(?:arn:aws[^/]*/|bedrock(?:_converse)?/(?:converse/|invoke/)?)?"
    r"(?:(?P<region>global|us|us-gov|eu|apac|au|jp|ca)\.)?(?:anthropic|openai)\.(?P<model>.+)"
)
_PREFIXES: dict[Platform, str] = {
    "bedrock": r"bedrock(?:_converse)?/",
    "vertex": r"vertex(?:_ai)?/|(?:projects/[^/]+/locations/[^/]+/)?publishers/[^/]+/models/",
    "azure": r"azure(?:_ai)?/",
    "openrouter": r"openrouter/",
}


class Spelling(NamedTuple):
    """What a name says: the maker's own name with any snapshot date, and where it is served."""

    bare: str
    platform: Platform | None = None
    regional: bool = False

    def of(self, name: str, maker: str) -> str:
        """Returns the plain way to name a model on this platform."""
        if self.platform is None:
            return name
        if self.platform != "bedrock" or maker not in ("anthropic", "openai"):
            return f"{self.platform}/{name}"
        if self.regional:
            return f"{maker}.{name}"
        return f"global.{maker}.{name}"


def spelling(name: str) -> Spelling:
    """Returns what a name says, however a provider, gateway or tool has written it."""
    text = unquote(name).strip().lower().removesuffix("[1m]")
    if match := _BEDROCK.fullmatch(text):
        bare = re.sub(r"-v\d+(:\d+)?$", "", match["model"])
        return Spelling(bare, "bedrock", regional=match["region"] != "global")
    platform = None
    for candidate, prefix in _PREFIXES.items():
        if match := re.match(prefix, text):
            platform = candidate
            text = text[match.end() :]
            break
    text = re.sub(f"^(?:{_MAKERS}|models)[/:]", "", text)
    if "@" in text:  # only Vertex writes a version so, as in claude-sonnet-4@20250514
        return Spelling(re.sub(r"(-v\d)?@", "-", text).removesuffix("-default"), "vertex")
    return Spelling(text, platform)


def comparable(bare: str) -> str:
    """Returns the same text for every way to write one model, snapshots included."""
    text = re.sub(r"[._ ]", "-", bare)
    text = re.sub(r"-(latest|20\d{6}|20\d\d-\d\d-\d\d)$", "", text)
    # claude-3-5-sonnet becomes claude-sonnet-3-5, and then claude-opus-4-0 becomes claude-opus-4.
    text = re.sub(r"^claude-(\d(?:-\d)?)-([a-z]+)$", r"claude-\2-\1", text)
    return re.sub(r"^(claude-[a-z]+-\d)-0$", r"\1", text)
