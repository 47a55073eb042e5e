"""The variables that send a program's requests to the endpoint, and keep its keys from it."""

from collections.abc import Mapping

ENDPOINT = "CACHECAST_ENDPOINT"
"""Holds the endpoint's address. The pytest plugin looks for it."""

_DUMMY_KEY = "cachecast-dummy-key"
_LOOPBACK = "127.0.0.1"
# Each with what its clients expect after the address. Clouds that are not simulated are here too,
# so that their clients get an error and no bill.
_BASE_URLS = {
    "ANTHROPIC_BASE_URL": "",
    "ANTHROPIC_API_URL": "",
    "ANTHROPIC_API_BASE": "",
    "OPENAI_BASE_URL": "/v1",
    "OPENAI_API_BASE": "/v1",
    "GOOGLE_GEMINI_BASE_URL": "",
    "GEMINI_API_BASE": "",
    "GOOGLE_VERTEX_BASE_URL": "",
    "ANTHROPIC_VERTEX_BASE_URL": "",
    "ANTHROPIC_BEDROCK_BASE_URL": "",
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "",
}
# A client may choose its provider by whether these are set, so they are only ever replaced.
_OTHER_BASE_URLS = ("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE")
_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY")
_PROVIDERS = tuple(
    """
    ANTHROPIC CLAUDE OPENAI AZURE_OPENAI AZURE_API AZURE_AI GEMINI GOOGLE_API GOOGLE_GENAI
    GOOGLE_GENERATIVE_AI OPENROUTER DEEPSEEK MISTRAL XAI GROK GROQ TOGETHER FIREWORKS COHERE CO_API
    DASHSCOPE MOONSHOT MINIMAX ZAI ZHIPU PERPLEXITY CEREBRAS DEEPINFRA AI_GATEWAY LITELLM
    AWS_BEARER_TOKEN_BEDROCK
    """.split()
)
_OF_SECRETS = ("KEY", "TOKEN", "SECRET")


def redirection(address: str, present: Mapping[str, str], worker: str = "") -> dict[str, str]:
    """Returns the variables to set, given those that are `present`.

    `worker` goes into the base URLs, so that the endpoint can tell whose request it has.
    """
    base = f"{address}/worker/{worker}" if worker else address
    variables = {ENDPOINT: address}
    variables |= {name: base + ending for name, ending in _BASE_URLS.items()}
    variables |= {name: base for name in _OTHER_BASE_URLS if name in present}
    variables |= dict.fromkeys([*_KEYS, *filter(_holds_key, present)], _DUMMY_KEY)
    # A proxy would get the prompts, and could not reach this machine's loopback.
    listed = (present.get("no_proxy") or present.get("NO_PROXY") or "").split(",")
    if "*" not in listed and _LOOPBACK not in listed:
        unproxied = ",".join(filter(None, [*listed, _LOOPBACK]))
        variables |= {"NO_PROXY": unproxied, "no_proxy": unproxied}
    return variables


def _holds_key(name: str) -> bool:
    """Returns whether a variable is named like a provider's key, as in TEST_OPENAI_API_KEY_2."""
    spaced = f"_{name.upper()}_"
    is_of_provider = any(f"_{provider}_" in spaced for provider in _PROVIDERS)
    return is_of_provider and any(f"_{word}_" in spaced for word in _OF_SECRETS)
