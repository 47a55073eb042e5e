"""Reads an agent's log, which holds many kinds of rows and may be damaged or still growing."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
import polars as pl

from cachecast.core.errors import InputError
from cachecast.io.lines import CUT_OFF, is_array, json_rows, numbered_lines, strict_json
from cachecast.io.times import Spelling, parse_times
from cachecast.logs.usage import SCHEMA, Request, Skipped, UsageLog

Row = TypeVar("Row")


def agent_rows(path: Path, kind: type[Row], skipped: Skipped) -> Iterator[tuple[int, Row]]:
    """Only the fields of `kind` are decoded, so the text of prompts is never held."""
    decode = msgspec.json.Decoder(kind, strict=False).decode
    lines = numbered_lines(path)
    if is_array(path):
        lines = ((number, msgspec.json.encode(row)) for number, row in json_rows(path, skipped.add))
    for number, line in lines:
        try:
            yield number, decode(line)
        except msgspec.ValidationError:
            if b'usage"' in line:
                skipped.add("row(s) of an unknown shape", path, number)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            try:
                yield number, decode(strict_json(line.decode("utf-8-sig", "replace")))
            except (ValueError, RecursionError):
                reason = "line(s) that are not JSON" if line.endswith(b"\n") else CUT_OFF
                skipped.add(reason, path, number)


def usage_log(path: Path, requests: list[Request], spelling: Spelling) -> UsageLog:
    frame = pl.DataFrame(requests, SCHEMA, orient="row")

    def fault(row: int, message: str) -> InputError:
        return InputError(f"{path}:{requests[row % len(requests)].line}: {message}")

    # Both columns at once, since a folder holds many short files.
    stamps = pl.concat([frame["time"], frame["replied"]])
    micros = parse_times(stamps, spelling, fault).micros if requests else np.zeros(0, np.int64)
    time, replied = np.split(micros, 2)
    return UsageLog(path, frame.with_columns(time=time, replied=replied), whole_prompts=True)
