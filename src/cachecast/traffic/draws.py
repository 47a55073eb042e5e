"""One workload's random draws."""

import numpy as np

from cachecast.core.arrays import Array, Bools, Ints
from cachecast.core.distribution import Distribution
from cachecast.core.streams import Control, Streams, draws_needed_for
from cachecast.traffic.context import Context
from cachecast.traffic.requests import Requests


class Draws:
    """Draws each quantity from a stream that is named after it and after the workload."""

    def __init__(self, streams: Streams, context: Context) -> None:
        self.streams = streams
        self.context = context

    def stream_name(self, name: str) -> str:
        """Returns the full name of this workload's stream of that name."""
        return f"{self.context.name}/{name}"

    def rng(self, name: str) -> np.random.Generator:
        """Returns the stream of that name."""
        return self.streams[self.stream_name(name)]

    def draw(self, quantity: Distribution, name: str, size: int) -> Array:
        """Returns so many values of a quantity."""
        return quantity.draw(self.streams, self.stream_name(name), size)

    def calls(self, quantity: Distribution, name: str, size: int) -> Array:
        """Returns so many counts of turns or steps.

        Unless its history is cut back, a conversation's cost grows with the square of those.
        """
        history = self.context.history
        if quantity.fixed or not history or history.trim or history.compact:
            return self.draw(quantity, name, size)
        needed = quantity.draws_needed_of_square
        return quantity.quantile(self.streams.uniform(self.stream_name(name), size, needed))

    def tokens(self, quantity: Distribution, name: str, size: int) -> Ints:
        """Returns so many counts of tokens, as the model's tokenizer has them."""
        drawn = self.draw(quantity, name, size)
        if not quantity.fixed:
            stream = self.stream_name(name)
            control = Control(stream, is_of_tokens=True, quantities=(stream,))
            self.streams.surpluses[control] += int(drawn.sum()) - size * quantity.mean
        return self.context.scaled(drawn)

    def count_surplus(self, calls: float) -> None:
        """Notes that the workload drew so many more calls than expected.

        All that is noted in a replication must have a mean of exactly 0, or costs will be biased.
        """
        counts = self.stream_name("turns"), self.stream_name("steps")
        control = Control(self.context.name, is_of_tokens=False, quantities=counts)
        self.streams.surpluses[control] += calls

    def happens(self, chance: float, name: str, size: int) -> Bools:
        """Returns whether an event with this chance happens, so many times."""
        return self.streams.uniform(self.stream_name(name), size, draws_needed_for(chance)) < chance

    def members(self, size: int) -> Ints:
        """Returns so many rows, each with a member of every population."""
        members = np.empty((size, len(self.context.populations)), np.int64)
        for index, (name, population) in enumerate(self.context.populations.items()):
            members[:, index] = population.draw(self.rng(f"population/{name}"), size)
        return members

    def models(self, size: int) -> Ints:
        """Returns so many indexes of the workload's models, drawn by their shares."""
        shares = self.context.model_shares
        needed = max(map(draws_needed_for, shares))
        uniform = self.streams.uniform(self.stream_name("model"), size, needed)
        edges = np.cumsum(shares)
        return np.asarray(edges.searchsorted(uniform * edges[-1], "right"))

    def replies(self, size: int) -> Requests:
        """Returns so many requests, of which only the replies are drawn."""
        return Requests(
            first_token=self.draw(self.context.latency.first_token, "first_token", size),
            output=self.tokens(self.context.output_tokens, "output", size),
        )

    def requests(self, size: int) -> Requests:
        """Returns so many independent requests, which lack only their times."""
        requests = self.replies(size)
        if self.context.populations:
            requests.members = self.members(size)
        if len(self.context.model_shares) > 1:
            requests.model = self.models(size)
        return requests
