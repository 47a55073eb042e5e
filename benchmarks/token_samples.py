"""Cuts texts into samples, and prints each as a line of JSON with its counts by real tokenizers.

    python benchmarks/token_samples.py TEXTS GEMMA_TOKENIZER_JSON >samples.jsonl

TEXTS has a folder of files for each kind of text. The script needs Python 3.12, ctok, tiktoken and
tokenizers, and nothing of cachecast.
"""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path

import ctok
import tiktoken
from tokenizers import Tokenizer

# About 200 characters, up to the end of a word. Short samples tell the weights apart best.
SAMPLE = re.compile(r"\S.{0,200}\S{0,100}", re.DOTALL)


def claude(version: str) -> Callable[[str], int]:
    frame = ctok.token_count("a", version) - 1
    return lambda text: ctok.token_count(text, version) - frame


def main(texts: Path, gemma_file: str) -> None:
    o200k = tiktoken.get_encoding("o200k_base")
    gemma = Tokenizer.from_file(gemma_file)
    counters = {
        "openai": lambda text: len(o200k.encode_ordinary(text)),
        "claude-before-4-7": claude("4.6"),
        "claude": claude("4.8"),
        "gemini": lambda text: len(gemma.encode(text, add_special_tokens=False)),
    }
    for file in sorted(texts.glob("*/*")):
        for match in SAMPLE.finditer(file.read_bytes().decode()):
            text = match[0].rstrip()
            counts = {key: count(text) for key, count in counters.items()}
            print(json.dumps({"kind": file.parent.name, "file": file.name, "text": text, **counts}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
