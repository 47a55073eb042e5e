"""Where two request bodies first differ, and what that costs."""

from dataclasses import dataclass, replace
from pathlib import Path

from cachecast.billing.tariff import tariff_of
from cachecast.cache.usage import READ
from cachecast.core import wording
from cachecast.core.errors import InputError
from cachecast.providers import catalogue
from cachecast.providers.catalogue import Use
from cachecast.providers.model import Model
from cachecast.providers.tokenizers import Conversion
from cachecast.replaying.models import is_same_cache
from cachecast.studies.diff.loss import Loss, block_ends, loss_of
from cachecast.studies.diff.pair import Side, Source, read_pair
from cachecast.studies.results.advice import advice_on_kind
from cachecast.studies.results.basis import prices_notes
from cachecast.studies.results.columns import finished
from cachecast.studies.results.findings import Findings, Row
from cachecast.studies.results.minimum import near_minimum
from cachecast.traffic.context import Context
from cachecast.wire.first_change import FirstChange, first_change

# Lengths within a prompt are estimates, so a read must be longer by this factor to belie them.
_CLEARLY_MORE = 1.05


@dataclass(kw_only=True)
class Diff(Findings):
    """One row."""


def diff(first_source: Source, second_source: Source, model_name: str | None) -> Diff:
    """Compares two bodies, each in a file or a dict. `model_name` replaces the models they name."""
    first, second = read_pair(first_source, second_source, model_name)
    first_name, second_name = _model_names(first, second, model_name)
    use = Use(second.request.markers)
    model = catalogue.resolve(second_name, use=use).in_tier(second.tier)
    first_model = catalogue.resolve(first_name, use=use).in_tier(first.tier)

    change = first_change(first.blocks, second.blocks)
    shares_cache = first_model.identity == model.identity
    # Another model or tier has another cache, which matters more than any change in the blocks.
    if not is_same_cache(first_model, model):
        change = FirstChange("model", block=0, path="model", before=first.model, after=second_name)
    elif not shares_cache and change.kind != "setting":
        change = FirstChange(
            "model", block=0, path="tier", before=first_model.name, after=model.name
        )
    if model_name or change.kind == "model":
        first, second = _with_markers_for(first, model), _with_markers_for(second, model)
    conversion = _conversion(first, second, model_name)
    first, second = _scaled(first, conversion), _scaled(second, conversion)
    loss = loss_of(first, second, change, model, shares_cache)
    caveats: list[str] = []
    if second.usage and not model_name:
        loss, caveats = _as_logged(loss, second.usage[READ], change)
    elif not (first.usage or second.usage):
        caveats = near_minimum(_prefixes(loss, model), model)

    row = _row(first, second, change, loss, model)
    inputs = [source for source in (first_source, second_source) if isinstance(source, Path)]
    notes = [*_notes(model, row["estimated"]), *conversion.notes]
    return Diff(rows=[finished(row)], notes=notes, caveats=caveats, inputs=inputs)


def _as_logged(loss: Loss, read: int, change: FirstChange) -> tuple[Loss, list[str]]:
    """Returns the loss as the second request's usage has it, and a sentence on any conflict."""
    if not loss.lost or read <= max(loss.read, loss.shared) * _CLEARLY_MORE:
        return loss, []
    lost = max(loss.read + loss.lost - read, 0)
    conflict = (
        f"By the provider's rules the change at {change.path or 'the end'} leaves {loss.read:,} "
        f"tokens to read, but the usage shows {read:,}. The usage is followed."
    )
    return loss._replace(read=read, lost=lost, cost=loss.cost * lost / loss.lost), [conflict]


def _prefixes(loss: Loss, model: Model) -> list[int]:
    """Returns the lengths of the prefixes that the model's minimum applies to."""
    if not model.rules.has_breakpoints:
        return [loss.shared]
    return list(map(int, loss.stops["tokens"][loss.stops["mark"] > 0]))


def _model_names(first: Side, second: Side, chosen: str | None) -> tuple[str, str]:
    """Returns the name of each request's model: the chosen one, its own, or else the other's."""
    second_name = chosen or second.model or first.model
    if second_name is None:
        raise InputError(
            f"neither request names its model; give one with {wording.option('model')}"
        )
    return chosen or first.model or second_name, second_name


def _row(first: Side, second: Side, change: FirstChange, loss: Loss, model: Model) -> Row:
    breakpoints = _breakpoints(second, change, loss, model, len(first.blocks))
    return {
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
        "estimated": not (first.usage or second.usage),
        "breakpoints": breakpoints,
        "advice": _advice(change, loss, model, has_breakpoint=bool(breakpoints)),
    }


def _notes(model: Model, is_estimated: bool) -> list[str]:
    basis = "scaled from the logged usage"
    if is_estimated:
        basis = "estimated from the text"
    return [
        f"Token counts are {basis}.",
        *prices_notes([(model, tariff_of(model))], at_mean_hour=True),
        "Assumed: the second request comes while the first one's entries are alive, and does not "
        "miss by chance.",
    ]


def _conversion(first: Side, second: Side, chosen: str | None) -> Conversion:
    """Returns what turns counts from the requests' logged usage into those of a chosen model."""
    logged = second.model or first.model
    is_measured = first.usage or second.usage
    if not (chosen and logged and is_measured and catalogue.is_listed(logged)):
        return Conversion()
    return catalogue.conversion({logged: 1}, {chosen: 1})


def _scaled(side: Side, conversion: Conversion) -> Side:
    blocks = side.request.blocks.copy()
    blocks.tokens = Context(token_scale=conversion.factor.likely).scaled(blocks.tokens)
    return replace(side, request=replace(side.request, blocks=blocks))


def _with_markers_for(side: Side, model: Model) -> Side:
    """Returns the request with each marker replaced by the nearest that this model takes."""
    markers = [model.nearest_marker(marker) for marker in side.request.markers]
    return replace(side, request=replace(side.request, markers=markers))


def _breakpoints(
    second: Side, change: FirstChange, loss: Loss, model: Model, blocks_in_first: int
) -> list[Row]:
    """Returns a row for each breakpoint of the second request, with what the change does to it."""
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
        elif change.path and index < blocks_in_first:
            status = "lost"
        path = second.blocks[index].path
        rows.append({"path": path, "tokens": int(stop["tokens"]), "status": status})
    return rows


def _advice(change: FirstChange, loss: Loss, model: Model, has_breakpoint: bool) -> str:
    """Returns a sentence on what to do about the change, or "" if there is nothing to gain."""
    rules = model.rules
    if rules.has_breakpoints and not has_breakpoint:
        return "Nothing is cached. Add a breakpoint at the end of what the two share."
    if rules.stores_whole_units and loss.shared and not loss.read:
        return (
            "This cache stores a shared beginning only when it is sent a second time, so a third "
            "request would read it."
        )
    if not loss.lost:
        return ""
    if change.path is None:  # one request only goes on where the other ends
        return (
            "The first request's last breakpoint is too many blocks back to be found. Add one "
            "nearer to it."
        )
    loses_only_before_change = loss.read + loss.lost <= loss.shared + 1  # 1 is for rounding
    if rules.has_breakpoints and loses_only_before_change:
        return "Put a breakpoint at the end of what the two share, in a block of its own."
    return advice_on_kind(change.kind, rules.has_breakpoints)
