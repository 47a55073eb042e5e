"""Logged request bodies, with the usage that came back if it was logged too."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cachecast.arrays import Array, Floats
from cachecast.cache.records import FRAMING
from cachecast.errors import InputError
from cachecast.logs.blocks import BlockLog
from cachecast.logs.body import Body, read_body, request_in
from cachecast.logs.reader import Reading
from cachecast.logs.typed_lines import times_in
from cachecast.reading.lines import json_rows
from cachecast.reading.tables import plain_name
from cachecast.reading.time_column import is_time_name
from cachecast.reading.times import Times

UNTIMED_GAP = 10


class _Prompt(NamedTuple):
    """A request without its text."""

    blocks: Array
    """A row each: its id, its prefix's id, marker, role, and whether it ends a message."""
    weights: Floats
    marked: list[int]
    usage: list[int] | None


def recognises(row: dict[str, Any]) -> bool:
    return request_in(row) is not None


def _digest(body: Body, reading: Reading) -> _Prompt:
    rows, weights, settings, prefix = [], [], "", 0
    for block in body.blocks:
        if block.is_setting:
            settings += block.text
            continue
        text = block.text
        named = f"{settings}\0{block.speaker}\0{text}".encode(errors="replace")
        own = int.from_bytes(hashlib.sha1(named, usedforsecurity=False).digest()[:7])
        prefix, settings = hash((prefix, own)), ""
        rows.append((own, prefix, reading.marker(block.marker), block.role, block.ends_message))
        weights.append(block.weight(text))
    marked = [i for i, row in enumerate(rows) if row[2]] + [len(rows) - 1] * bool(body.auto)
    return _Prompt(np.array(rows), np.cumsum(weights), marked, body.usage)


def _pin(prompt: _Prompt, known: dict[int, int], stored: set[int], blind: bool) -> None:
    """Notes the lengths of prefixes that the usage gives away."""
    if prompt.usage is None:
        return
    read, *writes, uncached, _ = prompt.usage
    prefixes, cached = prompt.blocks[:, 1].tolist(), read + sum(writes)
    if cached and prompt.marked:
        known.setdefault(prefixes[prompt.marked[-1]], cached)
    known.setdefault(prefixes[-1], cached + uncached)
    if read and prompt.marked and not blind:
        earlier = [i for i, prefix in enumerate(prefixes) if prefix in stored] or prompt.marked
        sizes = prompt.weights * (cached + uncached) / prompt.weights[-1]
        hit = min(reversed(earlier), key=lambda i: abs(known.get(prefixes[i], sizes[i]) - read))
        known.setdefault(prefixes[hit], read)
    stored.update(prefixes[index] for index in prompt.marked)


def _lengths(prompt: _Prompt, known: dict[int, int]) -> Array:
    """Each block's tokens. Between prefixes of known length they are shared out by characters."""
    prefixes = prompt.blocks[:, 1].tolist()
    ends = np.array([known.get(prefix, -1) for prefix in prefixes])
    if (ends < 0).any():
        places, sizes = np.append(0, prompt.weights[ends >= 0]), np.append(0, ends[ends >= 0])
        guessed = np.interp(prompt.weights, places, sizes) + np.maximum(
            prompt.weights - places[-1], 0
        )
        ends = np.where(ends < 0, guessed.round(), ends).astype(np.int64)
        known.update(zip(prefixes, ends.tolist(), strict=True))
    total = sum(prompt.usage[:-1]) if prompt.usage else ends.max()
    # What the provider adds after the last block is a stop of its own, which is never cached.
    return np.diff(np.minimum(np.maximum.accumulate(ends), total), prepend=0, append=total)


def read(path: Path, reading: Reading) -> BlockLog:
    prompts, calls, times = [], [], []
    for number, row in json_rows(path, reading.skipped.add):
        try:
            if not recognises(row):
                reading.skipped.add("row(s) without a request body", path, number)
                continue
            body = read_body(row)
        except InputError as error:
            raise InputError(f"{path}:{number}: {error}") from None
        prompts.append(_digest(body, reading))
        auto = -1 if body.auto is None else reading.marker(body.auto)
        calls.append(
            (
                number,
                reading.models[body.model],
                len(prompts[-1].blocks) + 1,
                auto,
                *(body.usage or [-1] * 5),
            )
        )
        times.append(next((v for k, v in row.items() if is_time_name(plain_name(k))), None))
    stored: set[int] = set()
    for prompt in prompts:
        _pin(prompt, reading.lengths, stored, reading.blind)
    names = ["line", "model", "blocks", "auto", "read", "write", "long_write", "uncached", "output"]
    columns = dict(zip(names, np.array(calls).T.copy(), strict=True)) | {
        "delay": np.full(len(calls), -1.0)
    }
    rows = np.concatenate([np.vstack([prompt.blocks, [0, 0, 0, FRAMING, 0]]) for prompt in prompts])
    blocks = dict(zip(["id", "prefix", "marker", "role", "ends"], rows.T.copy(), strict=True))
    blocks["tokens"] = np.concatenate([_lengths(prompt, reading.lengths) for prompt in prompts])
    notes = ["Lengths within a prompt are estimated from characters, and scaled to any usage."]
    if any(time is not None for time in times):
        return BlockLog(
            path,
            times_in(path, times, columns["line"].tolist(), reading.spelling),
            columns,
            blocks,
            tuple(notes),
        )
    notes.append(f"Assumed: requests come {UNTIMED_GAP} s apart, since the log has no times.")
    reading.untimed += len(calls)
    micros = np.arange(reading.untimed - len(calls), reading.untimed) * UNTIMED_GAP * 1_000_000
    return BlockLog(path, Times(micros, False), columns, blocks, tuple(notes))
