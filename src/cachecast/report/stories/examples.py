"""What the screen and the page say of the requests and pings that carry out the advice."""

from collections.abc import Iterator, Sequence

from cachecast.core.errors import either
from cachecast.core.quantities import exact_time_text
from cachecast.report.compact_json import compact_json
from cachecast.report.story import Code, Prose
from cachecast.report.words import amount, paragraph, per_period
from cachecast.studies.optimize.examples.records import Example, Ping, Request

_WIDTH = 80


def brief_evidence(examples: Sequence[Example]) -> list[Prose]:
    """Returns the first example's request, what every workload pings, and one ping.

    The examples must come with the dearest first.
    """
    if not examples:
        return []
    evidence = list(_request_evidence(examples[0], examples))
    pinged = [(example, example.ping) for example in examples if example.ping]
    evidence += dict.fromkeys(_ping_sentences(example, ping, examples) for example, ping in pinged)
    if pinged:
        evidence += _ping_evidence(*pinged[0], examples)
    if len(examples) > 1:
        evidence.append("The JSON format and the HTML page have an example for every workload.")
    return evidence


def full_evidence(examples: Sequence[Example]) -> list[Prose]:
    """Returns every example's request, each with its ping."""
    evidence: list[Prose] = []
    for example in examples:
        evidence += _request_evidence(example, examples)
        if example.ping:
            evidence.append(_ping_sentences(example, example.ping, examples))
            evidence += _ping_evidence(example, example.ping, examples)
    return evidence


def _request_evidence(example: Example, examples: Sequence[Example]) -> Iterator[Prose]:
    for request in example.requests:
        yield _code(request, example, examples)
    if example.notes:
        yield paragraph(*example.notes)


def _ping_evidence(example: Example, ping: Ping, examples: Sequence[Example]) -> list[Prose]:
    return [_code(ping.request, example, examples), paragraph(*ping.notes)]


def _code(request: Request, example: Example, examples: Sequence[Example]) -> Code:
    whose = example.model
    if _has_several_workloads(examples):
        whose = f"{example.workload}, {example.model}"
    caption = f"{request.purpose} ({whose}), {request.method} {request.path}"
    return Code(caption, compact_json(request.body, _WIDTH))


def _ping_sentences(example: Example, ping: Ping, examples: Sequence[Example]) -> str:
    """Returns what a workload pings, when and where, and how many pings that makes."""
    every = exact_time_text(ping.every)
    when = f"every {every} of silence"
    limit = f"at most {ping.max_pings:,} times"
    if ping.max_pings == 1:
        when, limit = f"after {every} of silence", "only once"
    return paragraph(
        f"{_ping_opening(example, ping, examples)} {ping.prefixes}.",
        f"Ping {when}, counted from the start of the last request, {limit}.",
        ping.routing,
        _count_sentence(example, ping, examples),
    )


def _ping_opening(example: Example, ping: Ping, examples: Sequence[Example]) -> str:
    """Returns "Ping", after the workload and the models where others are pinged differently."""
    where = []
    if _has_several_workloads(examples):
        where.append(f"in {example.workload}")
    own = [each for each in examples if each.workload == example.workload]
    alike = [each.model for each in own if each.ping and each.ping.prefixes == ping.prefixes]
    if len(alike) < len(own):
        where.append(f"on {either(alike, 'and')}")
    words = ", ".join([*where, "ping"])
    return words[0].upper() + words[1:]


def _count_sentence(example: Example, ping: Ping, examples: Sequence[Example]) -> str:
    number = amount(ping.count)
    count = f"{number} {'ping' if number == '1' else 'pings'}{per_period(ping.period) or ' in all'}"
    if sum(each.workload == example.workload for each in examples) > 1:
        return f"That is about {count}, on all its models together."
    return f"That is about {count}."


def _has_several_workloads(examples: Sequence[Example]) -> bool:
    return len({example.workload for example in examples}) > 1
