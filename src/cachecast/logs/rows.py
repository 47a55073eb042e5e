"""The one row that every log format is read into."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Annotated

import msgspec
import numpy as np
import polars as pl

from cachecast.cache.usage import CLASS_NAMES, INPUT, OUTPUT, UNCACHED
from cachecast.core.arrays import Bools, Floats, Ints, Keys, ranges, starts
from cachecast.core.columns import Columns, zero
from cachecast.core.quantities import MOST_TOKENS
from cachecast.io.inputs import InputFile
from cachecast.logs.body_prompts import BodyPrompt
from cachecast.prompts.index import Blocks

Tokens = Annotated[int, msgspec.Meta(ge=0, le=MOST_TOKENS)]
IN_MEMORY, A_DAY = 1, 2


class LoggedRequests(Columns):
    """Requests as logs show them. A format fills in the columns that it knows."""

    line: Ints
    micros: Ints = zero()
    """When it was sent, as in `Times`."""
    model: Ints = zero()
    """The number of its LoggedModel."""
    usage: Ints
    """By request and class, up to the output. The classes do not overlap."""
    is_billed: Bools = zero(np.bool_)
    """The log has the provider's usage for it."""
    has_output: Bools = zero(np.bool_)
    first_token: Floats = zero(np.float64)
    has_first_token: Bools = zero(np.bool_)

    # What else bears on its bill.
    searches: Ints = zero()
    cost: Floats = zero(np.float64)
    """The dollars that the log itself states."""
    has_cost: Bools = zero(np.bool_)
    refusal: Ints = zero()
    """Whether the model refused, as a number of `usage.refusals`."""
    is_step: Bools = zero(np.bool_)
    """It is a further prompt within a request that has another row, as an advisor's is."""
    lacks_lifetime: Bools = zero(np.bool_)
    """It wrote, and its usage does not say for how long."""
    lacks_write_count: Bools = zero(np.bool_)
    cache_cost: Floats = zero(np.float64)
    """What a gateway that counts no writes says that caching added to its cost."""

    # What an export of totals says.
    is_sum: Bools = zero(np.bool_)
    """It sums many requests, so its tokens are no prompt."""
    summed: Ints = zero()
    """How many requests, or 0 if the log does not say."""
    is_long: Bools = zero(np.bool_)
    """The export says that its prompts were priced as long ones."""
    states_length: Bools = zero(np.bool_)
    """The export says whether they were."""
    lacks_cache_counts: Bools = zero(np.bool_)
    cost_is_bill: Bools = zero(np.bool_)
    """Its stated cost is the seller's own, and is all that shows what caching took off."""
    api_key: Ints = zero()
    """The number of the name of its key or its user."""

    # Each of these is a key made by `keys_of`, or 0.
    id: Keys = zero(np.uint64)
    """Rows with the same id, usage and prompt are one request, across files too."""
    has_loose_id: Bools = zero(np.bool_)
    """Its id is not a provider's, and so may be that of a test case that is run again."""
    parent: Keys = zero(np.uint64)
    """The id of the request whose prompt this one continues."""
    thread: Keys = zero(np.uint64)
    session: Keys = zero(np.uint64)
    """That of `Reading.session_costs` of which it is a part."""
    scope: Keys = zero(np.uint64)
    """Its workspace, project or worker. Rows of two scopes are never copies."""
    copy_of: Keys = zero(np.uint64)
    """The id that it would have in the session that its own was forked from."""
    batch_id: Keys = zero(np.uint64)
    """Its `custom_id`, by which a batch's result finds its input."""

    # What an agent's log shows of its conversations.
    is_from_agent: Bools = zero(np.bool_)
    """The client marks the end of every prompt, and the log fills in the columns below."""
    is_human: Bools = zero(np.bool_)
    """It begins a turn, and is not a step in a tool loop."""
    was_compacted: Bools = zero(np.bool_)
    is_subagent: Bools = zero(np.bool_)
    events: Ints = zero()
    """What happened since its conversation's last request, as the bits in `logs.events`."""
    miss_reason: Ints = zero()
    """The number of the provider's own reason for its miss, if that is logged."""

    # What a log of content shows of its prompts.
    block_count: Ints = zero()
    says_auto: Bools = zero(np.bool_)
    auto: Ints = zero()
    """The number of its marker for the automatic breakpoint, if it says anything of that."""
    prompt_digest: Ints = zero()
    had_idle_markers: Bools = zero(np.bool_)
    """Its body has breakpoints of which its usage shows no effect, so they are left out."""
    only_warms: Bools = zero(np.bool_)
    """Its body asks for no reply."""
    retention: Ints = zero()
    """IN_MEMORY or A_DAY, if its body asks OpenAI for one of these."""

    # What a measured suite shows.
    workers: Ints = zero()
    """How many of its stage's requests were under way at once."""
    stage: Ints = zero()
    """A stage's requests are sent once all those of the stage before are answered."""
    is_split: Bools = zero(np.bool_)
    """Its case is a test whose own threads or tasks are the workers of its stage."""
    primer: Ints = zero()
    """If not 0, it waits for the reply to the request that is so many rows before it."""
    beside: Ints = zero()
    """It does not wait for the replies to so many of its case's requests just before it."""
    case: Ints = zero()
    """Above 0 and the same for the requests that one test sent, one after another."""
    test: Ints = zero()
    """The number of the name of its test."""

    file: Ints = zero()
    """Set when logs are combined."""

    @property
    def is_measured(self) -> bool:
        """Returns whether `measure` saw them all, and so knows their workers."""
        return bool(self.workers.all())

    @property
    def prompt_tokens(self) -> Ints:
        """Returns the length of each prompt, where it is billed."""
        return np.asarray(reduce(np.add, self.usage[:, INPUT].T))  # faster than a sum along rows

    @property
    def least_count(self) -> int:
        """Returns how many requests the rows stand for, with one for each sum that does not say."""
        return int(np.where(self.is_sum, self.summed.clip(1), ~self.is_step).sum())

    @property
    def cached_tokens(self) -> Ints:
        """Returns how much of each prompt was read or written."""
        return np.asarray(self.prompt_tokens - self.usage[:, UNCACHED])


@dataclass(frozen=True)
class Log:
    """The requests of one file."""

    file: InputFile
    requests: LoggedRequests
    has_dates: bool = True
    has_times: bool = True
    content: Blocks | list[BodyPrompt] | None = None
    """The blocks of all its prompts, or the prompts of bodies, whose lengths are not known yet."""
    markers_assumed: bool = False
    """The format has no breakpoints, so those in its blocks are the reader's."""
    notes: tuple[str, ...] = ()
    is_export: bool = False
    """It is a table of totals."""

    @classmethod
    def empty(cls, file: InputFile) -> "Log":
        """Returns the log of a file without requests."""
        nothing = np.zeros(0, np.int64)
        return cls(file, LoggedRequests(line=nothing, usage=only_output(nothing)))

    @property
    def block_count(self) -> int:
        """Returns how many blocks its prompts have in all."""
        if isinstance(self.content, list):
            return sum(len(prompt.pieces) for prompt in self.content)
        return self.content.size if self.content else 0

    def take(self, rows: Ints) -> "Log":
        """Returns the log of these of its rows."""
        content = self.content
        if isinstance(content, list):
            content = [content[row] for row in rows.tolist()]
        elif content is not None:
            content = blocks_of(content, self.requests, rows)
        return replace(self, requests=self.requests.take(rows), content=content)


def blocks_of(blocks: Blocks, requests: LoggedRequests, rows: Ints) -> Blocks:
    """Returns the blocks of some of the requests, given those of all."""
    first = starts(requests.block_count)
    return blocks.take(ranges(first[rows], (first + requests.block_count)[rows]))


def only_output(output: Ints) -> Ints:
    """Returns the usage of requests of which only the output is logged."""
    usage = np.zeros((len(output), len(CLASS_NAMES)), np.int64)
    usage[:, OUTPUT] = output
    return usage


def keys_of(texts: pl.Series) -> Keys:
    """Returns a key for each text, which holds within this process, or 0 for a null."""
    keys = texts.hash().to_numpy(writable=True)
    if texts.has_nulls():
        keys[texts.is_null().to_numpy()] = 0
    return keys
