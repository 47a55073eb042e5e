"""The many spellings of a model's name."""

import re
from typing import NamedTuple
from urllib.parse import unquote

_MAKERS = (
    "anthropic|openai|google|gemini|deepseek|mistral(?:ai)?|x-?ai|qwen|dashscope|moonshot(?:ai)?"
)
_BEDROCK = re.compile(
    r"(?:arn:aws[^/]*/|bedrock(?:_converse)?/(?:converse/|invoke/)?)?"
    r"(?:(global|us|us-gov|eu|apac|au|jp|ca)\.)?(?:anthropic|openai)\.(.+)"
)
_PREFIXES = {
    "bedrock": r"bedrock(?:_converse)?/",
    "vertex": r"vertex(?:_ai)?/|(?:projects/[^/]+/locations/[^/]+/)?publishers/[^/]+/models/",
    "azure": r"azure(?:_ai)?/",
    "openrouter": r"openrouter/",
}


class Spelling(NamedTuple):
    bare: str
    """The maker's own name for it, with any snapshot date."""
    platform: str | None = None
    regional: bool = False

    def of(self, name: str, maker: str) -> str:
        """The plain way to name a model on this platform."""
        if self.platform == "bedrock" and maker in ("anthropic", "openai"):
            return f"{'' if self.regional else 'global.'}{maker}.{name}"
        return f"{self.platform}/{name}" if self.platform else name


def spelling(name: str) -> Spelling:
    text = unquote(name).strip().lower().removesuffix("[1m]")
    if match := _BEDROCK.fullmatch(text):
        return Spelling(re.sub(r"-v\d+(:\d+)?$", "", match[2]), "bedrock", match[1] != "global")
    platform = next((p for p, prefix in _PREFIXES.items() if re.match(prefix, text)), None)
    if platform:
        text = re.sub(f"^(?:{_PREFIXES[platform]})", "", text)
    text = re.sub(f"^(?:{_MAKERS}|models)[/:]", "", text)
    if "@" in text:
        text, platform = re.sub(r"(-v\d)?@", "-", text).removesuffix("-default"), "vertex"
    return Spelling(text, platform)


def comparable(bare: str) -> str:
    """The same text for every way to write one model, snapshots included."""
    text = re.sub(r"[._ ]", "-", bare)
    text = re.sub(r"-(latest|20\d{6}|20\d\d-\d\d-\d\d)$", "", text)
    text = re.sub(r"^claude-(\d(?:-\d)?)-([a-z]+)$", r"claude-\2-\1", text)
    return re.sub(r"^(claude-[a-z]+-\d)-0$", r"\1", text)
