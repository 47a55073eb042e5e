"""A client that keeps idle prefixes warm, and sends each conversation to one of several caches."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from support.literal.prompts import Request, Usage


class Call(NamedTuple):
    """A request or a ping, with the number of the cache that it goes to."""

    request: Request
    cache: int
    is_ping: bool


class Served(NamedTuple):
    """What a call was billed."""

    time: float
    is_ping: bool
    usage: Usage


def conversation_numbers(requests):
    """Return each request's conversation, counted from 0 in the order in which they begin.

    A request continues the latest earlier one whose whole prompt begins its own, and none is
    continued twice. A request that continues none begins a conversation.
    """
    numbers = []
    continued = set()
    for index, request in enumerate(requests):
        candidates = [
            earlier
            for earlier in range(index)
            if earlier not in continued and extends(request, requests[earlier])
        ]
        if candidates:
            continued.add(candidates[-1])
            numbers.append(numbers[candidates[-1]])
        else:
            numbers.append(len(set(numbers)))
    return numbers


def extends(request, earlier):
    """Tell whether a request sends the whole prompt of an earlier one, and more."""
    return request.end > earlier.end and request.prefix(earlier.end) == earlier.content


@dataclass
class PingingClient:
    """It pings `every` so many seconds. A conversation's number modulo the caches picks one."""

    caches: list
    every: int
    max_pings: int

    def serve(self, requests):
        """Send the requests and their pings in order of time, and return what each was billed."""
        calls = sorted(self.calls(requests), key=lambda call: call.request.time)
        served = []
        for call in calls:
            usage = self.caches[call.cache].serve(call.request)
            served.append(Served(call.request.time, call.is_ping, usage))
        return served

    def calls(self, requests):
        """Return the requests, and the pings of each conversation and of each fixed prefix."""
        numbers = conversation_numbers(requests)
        times_sent = Counter()
        for request in requests:
            times_sent.update(request.prefix(position) for position in request.positions)

        calls = []
        uses = {}
        for request, number in zip(requests, numbers, strict=True):
            cache = number % len(self.caches)
            calls.append(Call(request, cache, is_ping=False))
            cached = self.caches[cache].cached_positions(request)
            if numbers.count(number) > 1:
                end = max(cached, default=0)
                owner = number
            else:
                # A request that stands alone is worth keeping only as far as others send it too.
                fixed = [end for end in cached if times_sent[request.prefix(end)] > 1]
                end = max(fixed, default=0)
                owner = request.prefix(end)
            cached_part = replace(request, blocks=request.blocks[:end], output_tokens=0)
            uses.setdefault((owner, cache), []).append(cached_part)

        for (_, cache), parts in uses.items():
            calls.extend(Call(ping, cache, is_ping=True) for ping in self.pings(parts))
        return calls

    def pings(self, parts):
        """Return the pings after each use of a conversation or a fixed prefix.

        They stop at the next use, and a ping that is due at that very instant is not sent. After
        the last use they are all sent, since the client cannot know that it was the last.
        """
        next_times = [part.time for part in parts[1:]] + [float("inf")]
        pings = []
        for part, next_time in zip(parts, next_times, strict=True):
            for count in range(1, self.max_pings + 1):
                time = part.time + count * self.every
                if part.blocks and time < next_time:
                    pings.append(replace(part, time=time))
        return pings
