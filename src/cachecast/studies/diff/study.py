"""Where two request bodies first differ, and what that costs."""

from dataclasses import dataclass, replace
from pathlib import Path

from cachecast.billing.tariff import tariff_of
from cachecast.core import wording
from cachecast.core.errors import InputError
from cachecast.providers import catalogue
from cachecast.providers.catalogue import Use
from cachecast.providers.model import Model
from cachecast.replaying.models import is_same_cache
from cachecast.studies.diff.first_change import FirstChange, first_change
from cachecast.studies.diff.loss import Loss, block_ends, loss_of
from cachecast.studies.diff.pair import Side, Source, read_pair
from cachecast.studies.results.basis import prices_note
from cachecast.studies.results.columns import finished
from cachecast.studies.results.findings import Findings, Row
from cachecast.wire.block import CHARACTERS_PER_TOKEN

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
    "model": "Each model and tier has its own cache; keep a conversation on one.",
    "structure": "Only append: leave the earlier blocks and messages as they were.",
    "text": f"Move what varies {_MOVE}.",
}


@dataclass(kw_only=True)
class Diff(Findings):
    """One row."""


def diff(first_source: Source, second_source: Source, model_name: str | None) -> Diff:
    """Compares two bodies, each in a file or a dict. `model_name` replaces the models they name."""
    first, second = read_pair(first_source, second_source)
    name = model_name or second.model or first.model
    if name is None:
        raise InputError(
            f"neither request names its model; give one with {wording.option('model')}"
        )
    use = Use(second.request.markers)
    model = catalogue.resolve(name, use=use).in_tier(second.tier)
    first_model = catalogue.resolve(model_name or first.model or name, use=use).in_tier(first.tier)
    change = first_change(first.body.blocks, second.body.blocks)
    shares_cache = first_model.identity == model.identity
    if not is_same_cache(first_model, model):
        change = FirstChange("model", 0, "model", first.model, name)
    elif not shares_cache and change.kind != "setting":
        change = FirstChange("model", 0, "tier", first_model.name, model.name)
    if model_name or change.kind == "model":
        first, second = _on_another_model(first, model), _on_another_model(second, model)
    loss = loss_of(first, second, change, model, shares_cache)

    is_measured = first.is_measured or second.is_measured
    breakpoints = _breakpoints(second, change, loss, model, len(first.body.blocks))
    row = {
        "model": model.name,
        "kind": change.kind,
        "path": change.path,
        "before": change.before,
        "after": change.after,
        "tokens": int(loss.stops["tokens"][-1]),
        "shared_tokens": loss.shared,
        "read_tokens": loss.read,
        "lost_tokens": loss.lost,
        "cost": loss.cost,
        "estimated": not is_measured,
        "breakpoints": breakpoints,
        "advice": _advice(change, loss, model, has_breakpoint=bool(breakpoints)),
    }
    basis = f"estimates, at {CHARACTERS_PER_TOKEN} characters a token"
    if is_measured:
        basis = "scaled from the logged usage"
    notes = [
        f"Token counts are {basis}.",
        prices_note([(model, tariff_of(model))]),
        "Assumed: the second request comes while the first one's entries are alive.",
    ]
    inputs = [source for source in (first_source, second_source) if isinstance(source, Path)]
    return Diff(rows=[finished(row)], notes=notes, inputs=inputs)


def _on_another_model(side: Side, model: Model) -> Side:
    markers = [model.nearest_marker(marker) for marker in side.request.markers]
    return replace(side, request=replace(side.request, markers=markers))


def _breakpoints(
    second: Side, change: FirstChange, loss: Loss, model: Model, first_blocks: int
) -> list[Row]:
    if not model.rules.has_breakpoints:
        return []
    rows = []
    for index, stop in block_ends(second, loss.stops):
        if not stop["mark"]:
            continue
        status = "new"
        if stop["tokens"] < model.rules.min_tokens:
            status = "under the minimum"
        elif index < change.block:
            status = "survives"
        elif change.path and index < first_blocks:
            status = "lost"
        path = second.body.blocks[index].path
        rows.append({"path": path, "tokens": int(stop["tokens"]), "status": status})
    return rows


def _advice(change: FirstChange, loss: Loss, model: Model, has_breakpoint: bool) -> str:
    rules = model.rules
    if rules.has_breakpoints and not has_breakpoint:
        return "Nothing is cached. Add a breakpoint at the end of what the two share."
    if rules.whole_units and loss.shared and not loss.read:
        return (
            "This cache stores a shared beginning at its second sending, so a third would read it."
        )
    if not loss.lost:
        return ""
    if change.path is None:
        return "Add a breakpoint nearer to the first request's last, which is out of lookback."
    if rules.has_breakpoints and loss.read + loss.lost <= loss.shared + 1:
        return "Put a breakpoint at the end of what the two share, in a block of its own."
    return _ADVICE[change.kind]
