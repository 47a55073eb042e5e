"""Traffic with no chance in it, which can be written as a scenario, a trace and rows of usage.

The usage is billed by the literal model, so none of the three comes from the product.
"""

from dataclasses import dataclass
from itertools import accumulate

from hypothesis import strategies as st

from support.helpers import write_lines
from support.literal.claude import Claude
from support.literal.gpt import Gpt
from support.literal.grid import Grid
from support.literal.prompts import Block, Request
from support.logs import at
from support.traces import native_block

CLAUDE, GPT, GRID = "claude-sonnet-4-6", "gpt-5.6-sol", "gpt-4o"
# A grid takes no notice of markers. Those in its trace are for a move to another model.
LIFETIMES = {CLAUDE: (300, 3600), GPT: (1800, 43_200), GRID: (300, 3600)}
# On, beside and far from each lifetime. All are multiples of ten, and longer than any reply.
GAPS = (40, 120, 290, 300, 310, 700, 1790, 1800, 2500, 3590, 3600, 5000, 44_000)
FIRST_TOKEN, TOKENS_PER_SECOND = 1, 60


@dataclass(frozen=True)
class Timeline:
    """Prompts that begin with one system prompt, or that have none if `head` is 0.

    `head_cache` and `history_cache` are as a segment's `cache`. Without `turns`, each start is a
    request that stands alone. Gaps are from the start of one call to the start of the next.
    """

    model: str
    starts: tuple[int, ...]
    head: int
    head_cache: bool | str
    message: int
    reply: int
    history_cache: bool | str = False
    turns: int = 0
    turn_gap: int = 40
    steps: int = 0
    step_gap: int = 40
    spread: int = 0
    """The messages of each start are this much longer than the last's. A scenario has none."""
    pauses: tuple[int, ...] = ()
    """Gaps in no pattern, in place of those of the turns and steps. A scenario has none."""
    logged_output: int | None = None
    """What the logs give as each reply's length, if not the true one."""

    def calls(self):
        """Return the number of each request's start and the request, in time order."""
        calls = []
        for number, start in enumerate(self.starts):
            for call, time in enumerate(accumulate(self.gaps(), initial=start)):
                request = Request(time, self.prompt(number, call), FIRST_TOKEN, self.reply)
                calls.append((number, request))
        return sorted(calls, key=lambda call: call[1].time)

    def gaps(self):
        one_turn = [self.step_gap] * self.steps + [self.turn_gap]
        return self.pauses or (one_turn * self.turns)[:-1]

    def prompt(self, number, call):
        blocks = []
        if self.head:
            blocks.append(Block("head", self.head, self.lifetime(self.head_cache), "system"))
        for index in range(call + 1):
            if index and self.reply:
                blocks.append(Block(f"reply {number}.{index}", self.reply, role="assistant"))
            lifetime = self.lifetime(index == call and self.history_cache)
            tokens = self.message + self.spread * number
            blocks.append(Block(f"message {number}.{index}", tokens, lifetime, "user"))
        return tuple(blocks)

    def lifetime(self, cache):
        short, long = LIFETIMES[self.model]
        return {False: None, True: short, "long": long}[cache]

    def write_trace(self, folder):
        lines = [
            {
                "time": at(request.time),
                "model": self.model,
                "output_tokens": self.logged_output or self.reply,
                "blocks": [native_block(block) for block in request.blocks],
            }
            for _, request in self.calls()
        ]
        return write_lines(folder / "trace.jsonl", lines)

    def write_usage(self, folder):
        cache = {CLAUDE: Claude(), GPT: Gpt(), GRID: Grid(lifetime=300)}[self.model]
        lines = []
        for number, request in self.calls():
            usage = cache.serve(request)
            line = {
                "time": at(request.time),
                "model": self.model,
                "input_tokens": usage.uncached,
                "cache_read_input_tokens": usage.read,
                "cache_creation_input_tokens": usage.write + usage.long_write,
                "ephemeral_1h_input_tokens": usage.long_write,
                "output_tokens": self.logged_output or self.reply,
            }
            if self.turns:
                line["conversation_id"] = f"conversation {number}"
            lines.append(line)
        return write_lines(folder / "usage.jsonl", lines)

    def scenario(self, folder, reply_seconds):
        """Return the scenario in which the calls come on time, if a reply takes so long."""
        traffic = arrivals(folder / "starts.csv", self.starts)
        prompt = [{"name": "question", "tokens": self.message, "per": "request"}]
        if self.turns:
            traffic = {
                "kind": "conversations",
                "arrivals": traffic,
                "turns": self.turns,
                "think": f"{self.turn_gap - reply_seconds}s",
                "tools": {
                    "steps": self.steps,
                    "gap": f"{self.step_gap - reply_seconds}s",
                    "result": self.message,
                },
            }
            prompt = [{"name": "history", "adds": self.message, "cache": self.history_cache}]
        if self.head:
            head = {"name": "head", "tokens": self.head, "cache": self.head_cache, "role": "system"}
            prompt.insert(0, head)
        return {
            "model": self.model,
            "traffic": traffic,
            "prompt": prompt,
            "output_tokens": self.reply,
        }


def arrivals(path, times):
    """Write a file of these times, and return the traffic that reads it."""
    path.write_text("time\n" + "".join(f"{at(time)}\n" for time in times))
    return {"kind": "trace", "path": str(path)}


@st.composite
def start_times(draw, least=1, most=5):
    """Draw times from 0 that differ in their last digit, so that no two calls ever coincide."""
    gaps = draw(st.lists(st.sampled_from((0, *GAPS)), min_size=least - 1, max_size=most - 1))
    return tuple(accumulate((gap + 1 for gap in gaps), initial=0))


# The head's and the history's. A long lifetime may not follow a short one.
MARKINGS = ((True, True), ("long", "long"), ("long", True), (False, True), (True, False))


@st.composite
def conversations(draw, models=(CLAUDE, GPT, GRID), markings=MARKINGS):
    head_cache, history_cache = draw(st.sampled_from(markings))
    return Timeline(
        model=draw(st.sampled_from(models)),
        starts=draw(start_times(most=4)),
        head=draw(st.sampled_from([3072, 0, 640, 9000])),
        head_cache=head_cache,
        message=draw(st.sampled_from([1280, 200, 3000])),
        reply=draw(st.sampled_from([120, 300])),
        history_cache=history_cache,
        turns=draw(st.integers(2, 4)),
        turn_gap=draw(st.sampled_from(GAPS)),
        steps=draw(st.integers(0, 2)),
        step_gap=draw(st.sampled_from(GAPS)),
    )


@st.composite
def lone_requests(draw, models=(CLAUDE, GPT, GRID), markings=(True, "long", False)):
    return Timeline(
        model=draw(st.sampled_from(models)),
        starts=draw(start_times(least=2, most=8)),
        head=draw(st.sampled_from([3072, 640, 9000])),
        head_cache=draw(st.sampled_from(markings)),
        message=draw(st.sampled_from([1280, 200, 3000])),
        reply=draw(st.sampled_from([120, 300])),
    )
