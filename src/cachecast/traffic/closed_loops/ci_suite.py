"""A test suite: workers start together and take jobs from one queue."""

import math
from collections.abc import Iterator, Mapping, Set
from functools import partial
from itertools import islice
from typing import Any, Self

from pydantic import (
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from cachecast.core.distribution import Distribution
from cachecast.core.errors import InputError, either, shown, unknown
from cachecast.core.random_fields import Pause, Several, pause, several
from cachecast.traffic.across import Across
from cachecast.traffic.base import OPEN_ENDED, Method, Traffic
from cachecast.traffic.closed_loops.jobs import Jobs, PrimedQueue
from cachecast.traffic.closed_loops.senders import (
    ConversationSender,
    JobSender,
    RequestSender,
    Sending,
)
from cachecast.traffic.closed_loops.workers import most_workers
from cachecast.traffic.context import Context
from cachecast.traffic.conversations.dialogue import Dialogue
from cachecast.traffic.port import Port, Process
from cachecast.traffic.segment import Names

_MOST_PROCESSES = 2_000_000
_STEPS_PER_PRIMED_JOB = 100
_FLAG = TypeAdapter(bool)


class CiSuite(Traffic, Dialogue):
    """Runs of the same cases, each sent once for every combination of the values in `across`.

    Each such job is one request or one conversation.
    """

    cases: Several
    across: Across = Field(default_factory=dict)
    order: Names = Field(default_factory=list)
    """The loops from the outermost on. Those that it leaves out go inside, in the default order."""
    workers: Several = several(1)
    setup: Pause = pause(0)
    """Before each job."""
    prime: bool | str = False
    """True runs the first job alone. A loop's name gives each of its values a primer."""
    runs: Several = several(1)
    run_gap: Pause | None = None
    """From start to start. Without it, each run starts when the last has ended."""
    calls: Several = several(1)
    """Turns in a case."""

    @field_validator("order")
    @classmethod
    def _each_loop_once(cls, order: list[str], info: ValidationInfo) -> list[str]:
        loops = ["case", *info.data.get("across", ())]
        for index, name in enumerate(order):
            if name not in loops:
                message = unknown("loop", name, loops)
                raise InputError(f"{message} (the loops are `case` and the names in `across`)")
            if name in order[:index]:
                raise InputError(f"has {shown(name)} twice; list each loop once")
        return order

    @field_validator("prime", mode="plain", json_schema_input_type=bool | str)
    @classmethod
    def _flag_or_loop(cls, value: Any, info: ValidationInfo) -> bool | str:
        """Returns a loop's name before a flag, since a name like `n` could pass for one."""
        across = info.data.get("across")
        if value == "case" and not across:
            raise InputError(
                "without `across` a case has no others to wait for it; true runs one case first"
            )
        loops = ["case", *across] if across else []
        if value in loops:
            return str(value)
        try:
            return _FLAG.validate_python(value)
        except ValidationError:
            choices = either(["true", "false", *loops])
            raise InputError(f"must be {choices}, not {shown(value)}") from None

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.runs.mean * min(self.workers.mean, self.mean_jobs) > _MOST_PROCESSES:
            raise InputError(f"runs times workers is past the limit of {_MOST_PROCESSES:,}", "runs")
        self.check_size()
        return self

    @property
    def mean_jobs(self) -> float:
        """Returns the mean number of jobs in a run."""
        return self.cases.mean * math.prod(self.across.values())

    @property
    def loop_order(self) -> tuple[str, ...]:
        """Returns all the loops, from the outermost on."""
        return tuple(dict.fromkeys([*self.order, "case", *self.across]))

    @property
    def named_loops(self) -> Mapping[str, int]:
        """Returns the loops in `across`."""
        return self.across

    @property
    def turn_count(self) -> Distribution:
        """Returns the number of turns in a case."""
        return self.calls

    @property
    def thread(self) -> Dialogue | None:
        """Returns the suite itself if cases are conversations, as any key for those makes them."""
        if self.model_fields_set & {"calls", *Dialogue.model_fields}:
            return self
        return None

    @property
    def ends_by_itself(self) -> bool:
        """Returns True, since it ends with its last run."""
        return True

    def labels(self) -> dict[str, int]:
        """Returns `worker`, `case`, `run`, the names in `across`, and any `conversation`."""
        labels = {
            "worker": most_workers(self.workers, "workers"),
            "case": int(self.cases.bounds[1]),
            "run": int(self.runs.bounds[1]),
            **self.across,
        }
        if self.thread:
            labels["conversation"] = OPEN_ENDED
        return labels

    def never_repeats(self, labels: Set[str]) -> bool:
        """Returns True also if the labels single out a job, and each job is one request."""
        if super().never_repeats(labels):
            return True
        if not labels or self.mean_calls_in_all != 1:
            return False
        if not self.across:
            return "case" in labels and self.runs.bounds[1] == 1
        sizes = self.labels()
        return all(loop in labels or sizes[loop] == 1 for loop in ("run", *self.loop_order))

    def method(self, context: Context) -> Method:
        """Returns that each call is an event on SimPy's clock."""
        if self.thread:
            return Method.CONVERSATION_BY_CONVERSATION
        return Method.REQUEST_BY_REQUEST

    def other_steps(self, context: Context) -> float:
        """Returns the effort of choosing each job, where groups have primers."""
        if isinstance(self.prime, str):
            return _STEPS_PER_PRIMED_JOB * self.expected_conversations(context)
        return 0

    def expected_conversations(self, context: Context) -> float:
        """Returns the mean number of jobs in all the runs."""
        return self.mean_jobs * self.runs.mean

    def expected_requests(self, context: Context) -> float:
        """Returns the mean number of calls in all the jobs."""
        return self.expected_conversations(context) * self.mean_calls

    def process(self, port: Port) -> Process:
        """Starts each run `run_gap` after the one before it began, or else when that has ended."""
        sender = self._sender(port)
        runs = port.draw(self.runs, "runs", 1)[0]
        for run in range(runs):
            if port.is_over(port.env.now):
                port.was_cut = True
                return
            running = port.env.process(self._run(port, sender, run))
            if self.run_gap is None:
                yield running
            elif run + 1 < runs:
                yield port.env.timeout(float(port.draw(self.run_gap, "run_gap", 1)[0]))

    def _sender(self, port: Port) -> JobSender:
        """Returns what makes the workers' processes, for this suite's kind of case."""
        expected = self.expected_conversations(port.context)
        if self.thread:
            return ConversationSender(port, self, self.setup, expected)
        return RequestSender(port, self.setup, expected)

    def _run(self, port: Port, sender: JobSender, run: int) -> Process:
        """Plays one run, whose workers share a queue of jobs, and ends when they all have."""
        cases = int(port.draw(self.cases, "cases", 1)[0])
        jobs = Jobs({"case": cases} | self.across, self.loop_order)
        workers = range(min(port.draw(self.workers, "workers", 1)[0], jobs.count))
        work: Iterator[Process | Sending]
        if isinstance(self.prime, str):
            primed = PrimedQueue(port.env, jobs, self.prime)
            work = (_work_primed(port, sender, jobs, primed, worker, run) for worker in workers)
        else:
            queue = jobs.in_order()
            if self.prime:  # the first job goes alone, to warm the cache for the others
                yield from sender.send(0, islice(queue, 1), run)
            work = (sender.send(worker, queue, run) for worker in workers)
        yield port.env.all_of(map(port.env.process, work))


def _work_primed(
    port: Port, sender: JobSender, jobs: Jobs, queue: PrimedQueue, worker: int, run: int
) -> Process:
    """Has one worker send the earliest job that need not wait for a primer, over and over."""
    in_time = True
    while in_time:
        # Other replies may end at this same instant, and the jobs that they free count too.
        yield port.env.timeout(0)
        if queue.is_finished:
            return
        position = queue.take()
        if position is None:
            yield queue.wait()
        elif queue.is_primer(position):
            answered = partial(queue.answered, position)
            in_time = yield from sender.send_primer(worker, jobs.at(position), run, answered)
        else:
            in_time = yield from sender.send(worker, [jobs.at(position)], run)
