"""Where two request bodies first differ, and what that costs."""

from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from cachecast import billing
from cachecast.cache import records as r
from cachecast.core.arrays import Floats
from cachecast.core.errors import InputError
from cachecast.io.lines import json_rows
from cachecast.logs.body import CHARACTERS_PER_TOKEN, Block, Body, read_body
from cachecast.providers import catalogue
from cachecast.providers.catalogue import Model, Use
from cachecast.providers.rules import LONG
from cachecast.studies.diff.first_change import Difference, difference
from cachecast.studies.diff.overlap import shared_weights
from cachecast.studies.results.columns import finished
from cachecast.studies.results.findings import Findings
from cachecast.studies.results.notes import basis_notes

_MOVE = "after the last breakpoint, or to the end of the prompt"
_ADVICE = {
    "timestamp": f"Move the time {_MOVE}, or round it to the day.",
    "id": f"Move the id {_MOVE}, or into the request's metadata.",
    "tool order": "Sort the tools, so that every request lists them in the same order.",
    "tool set": "Send the same tools every time, and limit their use with tool_choice.",
    "key order": "Serialise it with sorted keys.",
    "item order": "Sort this list.",
    "whitespace": "Make the white space the same.",
    "setting": "Keep this setting the same from one request to the next.",
    "model": "Each model has its own cache; keep a conversation on one.",
    "structure": "Only append: leave the earlier blocks and messages as they were.",
    "text": f"Move what varies {_MOVE}.",
}


@dataclass(kw_only=True)
class Diff(Findings):
    pass


def _body(source: Path | dict[str, Any]) -> Body:
    if isinstance(source, dict):
        return read_body(source)
    rows = list(islice(json_rows(source, lambda *_: None), 2))
    if len(rows) != 1:
        raise InputError(f"{source}: must hold one request body; `replay` takes a log of them")
    try:
        return read_body(rows[0][1])
    except InputError as error:
        raise InputError(f"{source}:{rows[0][0]}: {error}") from None


def _weights(body: Body) -> Floats:
    return np.cumsum([block.weight(block.text) for block in body.blocks])


def _marks(body: Body, model: Model) -> dict[int, int]:
    """The lifetime of each breakpoint, by block."""
    if not model.rules.has_breakpoints:
        return {}
    marks = {i: model.mark(b.marker, quiet=True) for i, b in enumerate(body.blocks) if b.marker}
    if auto := (model.auto_cache if body.auto is None else body.auto):
        last = max(i for i, block in enumerate(body.blocks) if not block.is_setting)
        marks.setdefault(last, model.mark(auto, quiet=True))
    return marks


def _same(one: Block, other: Block) -> bool:
    return one.speaker == other.speaker and one.text == other.text


def diff(
    first: Path | dict[str, Any], second: Path | dict[str, Any], model_name: str | None
) -> Diff:
    a, b = _body(first), _body(second)
    if not (name := model_name or b.model or a.model):
        raise InputError("neither request names its model; give one with --model")
    use = Use([block.marker for block in b.blocks])
    model = catalogue.resolve(name, use=use)
    pairs = list(zip(a.blocks, b.blocks, strict=False))
    at = next((index for index, pair in enumerate(pairs) if not _same(*pair)), len(pairs))
    found = difference(*pairs[at], a.blocks, b.blocks) if at < len(pairs) else None
    if not model_name and a.model and catalogue.resolve(a.model, use=use).name != model.name:
        at, found = 0, Difference("model", "model", a.model, name)

    measured = next((body for body in (b, a) if body.usage), None)
    scale = sum(measured.usage[:-1]) / _weights(measured)[-1] if measured and measured.usage else 1
    ends, rules = _weights(b) * scale, model.rules
    start = ends[at - 1] if at else 0
    shared = start + (found.shared_characters if found else 0) * scale / CHARACTERS_PER_TOKEN
    # What could be read if the difference were not there: all that the two have in common.
    marks, written = _marks(b, model), _marks(a, model)
    cached = b.blocks[at : max(marks, default=len(b.blocks)) + 1]
    common = [weight * scale for weight in shared_weights(a.blocks[at:], cached)]
    reach = max(shared, start + sum(common[:1])) + sum(common[1:])
    if rules.has_breakpoints:
        stored = _weights(a) * scale
        usable = [i for i in written if marks and stored[i] >= rules.min_tokens]
        looked_at = [
            i
            for i in usable
            if i < at
            and any(
                i <= m and (rules.kind != "blocks" or _distance(b, i, m) < rules.lookback)
                for m in marks
            )
        ]
        read = max((ends[i] for i in looked_at), default=0)
        possible = max([min(stored[i], reach, ends[max(marks)]) for i in usable] + [read])
    else:
        read, possible = (
            n // rules.step * rules.step * (n >= rules.min_tokens) for n in (shared, reach)
        )
    tariff = billing.tariff(model)
    prices = tariff.mean(int(tariff.sizes.searchsorted(ends[-1])))
    lost = round(max(possible - read, 0))
    long = np.clip(
        max((ends[i] for i, mark in marks.items() if mark == LONG), default=0) - read, 0, lost
    )
    cost = long * prices[r.LONG_WRITE] + (lost - long) * prices[r.WRITE] - lost * prices[r.READ]

    breakpoints = [
        {
            "path": b.blocks[i].path,
            "tokens": round(ends[i]),
            "status": _status(i, at, ends[i] < rules.min_tokens, found, len(a.blocks)),
        }
        for i in sorted(marks)
    ]
    row = {
        "model": model.name,
        "kind": found.kind
        if found
        else "identical"
        if len(a.blocks) == len(b.blocks)
        else "appended"
        if len(a.blocks) < len(b.blocks)
        else "shortened",
        "path": found and found.path,
        "before": found and found.before,
        "after": found and found.after,
        "tokens": round(ends[-1]),
        "shared_tokens": round(shared),
        "read_tokens": round(read),
        "lost_tokens": lost,
        "cost": cost,
        "estimated": measured is None,
        "breakpoints": breakpoints,
        "advice": _advice(found, lost, model, bool(marks), read, shared),
    }
    basis = (
        "scaled from the logged usage"
        if measured
        else f"estimates, at {CHARACTERS_PER_TOKEN} characters a token"
    )
    notes = [f"Token counts are {basis}.", *basis_notes([(model, tariff)])[:1]]
    notes.append("Assumed: the second request comes while the first one's entries are alive.")
    return Diff(
        rows=[finished(row)],
        notes=notes,
        inputs=[s for s in (first, second) if isinstance(s, Path)],
    )


def _distance(body: Body, start: int, end: int) -> int:
    """In positions: a run of tool calls, or of results, is one."""
    blocks = [block for block in body.blocks[start : end + 1] if not block.is_setting]
    merged = sum(
        x.role == y.role and x.role in (r.TOOL_USE, r.TOOL_RESULT) for x, y in pairwise(blocks)
    )
    return len(blocks) - 1 - merged


def _status(index: int, at: int, too_short: bool, found: Difference | None, earlier: int) -> str:
    if too_short:
        return "under the minimum"
    return "survives" if index < at else "lost" if found and index < earlier else "new"


def _advice(
    found: Difference | None, lost: int, model: Model, marked: bool, read: float, shared: float
) -> str:
    if model.rules.has_breakpoints and not marked:
        return "Nothing is cached. Add a breakpoint at the end of what the two share."
    if found and lost and read + lost <= shared + 1 and model.rules.has_breakpoints:
        return "Put a breakpoint at the end of what the two share, in a block of its own."
    if lost and not found:
        return "Add a breakpoint nearer to the first request's last, which is out of lookback."
    return _ADVICE[found.kind] if found and lost else ""
