"""The benchmarks' scenarios as one would simulate them in plain SimPy, with a dict for the cache.

Each model takes the scenario that cachecast is given, and a `random.Random`. It counts tokens and
prices them, but finds no causes of misses and no busiest minute, as cachecast does. Waits that
follow each other are one timeout.
"""

import itertools
import math
from functools import partial
from statistics import NormalDist

import simpy
import workloads
from workloads import LIFETIME, PREFIX, QUESTION

COLD = (math.inf, 0.0)


class Provider:
    """A cache, and the tokens that it has billed."""

    def __init__(self, env, latency):
        self.env = env
        self.first_token = latency["first_token"]
        self.per_output_token = 1 / latency["tokens_per_second"]
        self.per_unread_token = 1 / latency.get("prefill_tokens_per_second", math.inf)
        self.heads = {}  # from when and until when each can be read
        self.histories = {}  # by conversation, the tokens that are stored and until when
        self.requests = self.read = self.written = self.uncached = self.output = 0

    def ask(self):
        """Serves the system prompt and a new question, and returns how long the reply takes."""
        now = self.env.now
        ready, expiry = self.heads.get("system", COLD)
        seconds = self.first_token + QUESTION * self.per_unread_token
        if ready <= now < expiry:
            self.read += PREFIX
        else:
            self.written += PREFIX
            seconds += PREFIX * self.per_unread_token
            if expiry <= now or now + seconds < ready:
                ready = now + seconds
        self.heads["system"] = ready, now + LIFETIME
        self.uncached += QUESTION
        self.requests += 1
        return seconds

    def call(self, head, head_tokens, conversation, history, output):
        """Serves a head and a history, and returns how long the reply takes."""
        now = self.env.now
        total = head_tokens + history
        ready, expiry = self.heads.get(head, COLD)
        read, history_expiry = self.histories.get(conversation, COLD)
        if history_expiry <= now:
            read = head_tokens if ready <= now < expiry else 0
        seconds = self.first_token + (total - read) * self.per_unread_token
        if expiry <= now or now + seconds < ready:
            ready = now + seconds
        self.heads[head] = ready, now + LIFETIME
        self.histories[conversation] = total, now + LIFETIME
        self.read += read
        self.written += total - read
        self.output += output
        self.requests += 1
        return seconds + output * self.per_output_token

    def forget(self, conversation):
        del self.histories[conversation]

    def totals(self):
        cost = workloads.cost(self.read, self.written, self.uncached, self.output)
        return {"requests": self.requests, "read_tokens": self.read, "cost": cost}


def seconds_from(quantity, rng):
    """Returns a function that draws a time."""
    match quantity:
        case {"exponential": mean}:
            return partial(rng.expovariate, 1 / mean)
        case {"lognormal": {"median": median, "p90": p90}}:
            sigma = math.log(p90 / median) / NormalDist().inv_cdf(0.9)
            return partial(rng.lognormvariate, math.log(median), sigma)
    return itertools.repeat(quantity).__next__


def counts_from(quantity, rng, least=0):
    """Returns a function that draws a whole number."""
    match quantity:
        case {"exponential": mean}:
            decay = math.log1p(1 / (mean - least))  # a geometric distribution has just this mean
            return lambda: least + int(rng.expovariate(decay))
        case {"lognormal": _}:
            draw = seconds_from(quantity, rng)
            return lambda: round(draw())
    return itertools.repeat(quantity).__next__


def gaps_from(arrivals, rng):
    """Returns a function that gives the time until the next arrival."""
    if arrivals["kind"] == "trace":
        times = [0, *workloads.times_in(arrivals), math.inf]
        return (later - earlier for earlier, later in itertools.pairwise(times)).__next__
    rate = float(arrivals["rate"].removesuffix("/s"))
    if arrivals["kind"] == "bursty":
        variance = arrivals["cv"] ** 2
        return partial(rng.gammavariate, 1 / variance, variance / rate)
    return partial(rng.expovariate, rate)


def arrive(env, gap, duration, process):
    """Starts a process at each arrival."""
    while True:
        yield env.timeout(gap())
        if env.now >= duration:
            return
        env.process(process())


def process_per_request(scenario, rng):
    """Open traffic as SimPy's own examples have it."""
    env = simpy.Environment()
    provider = Provider(env, scenario["latency"])

    def request():
        yield env.timeout(provider.ask())

    env.process(arrive(env, gaps_from(scenario["traffic"], rng), scenario["duration"], request))
    env.run()
    return provider.totals()


def one_process(scenario, rng):
    """Open traffic with the fewest events: nothing waits for a reply, so no process has to."""
    env = simpy.Environment()
    provider = Provider(env, scenario["latency"])
    gap = gaps_from(scenario["traffic"], rng)

    def source():
        while True:
            yield env.timeout(gap())
            provider.ask()

    env.process(source())
    env.run(until=scenario["duration"])
    return provider.totals()


def workers(scenario, rng):
    env = simpy.Environment()
    provider = Provider(env, scenario["latency"])
    think = seconds_from(scenario["traffic"]["think"], rng)

    def worker():
        while True:
            yield env.timeout(provider.ask() + think())

    for _ in range(scenario["traffic"]["count"]):
        env.process(worker())
    env.run(until=scenario["duration"])
    return provider.totals()


def suite(scenario, rng):
    env = simpy.Environment()
    provider = Provider(env, scenario["latency"])
    cases = iter(range(scenario["traffic"]["cases"]))

    def worker():
        for _ in cases:
            yield env.timeout(provider.ask())

    for _ in range(scenario["traffic"]["workers"]):
        env.process(worker())
    env.run()
    return provider.totals()


def chat(scenario, rng):
    env = simpy.Environment()
    provider = Provider(env, scenario["latency"])
    traffic, output = scenario["traffic"], scenario["output_tokens"]
    think = seconds_from(traffic["think"], rng)
    adds = scenario["prompt"][1]["adds"]

    def conversation():
        key, history = object(), 0
        for _ in range(traffic["turns"]):
            reply = provider.call("system", PREFIX, key, history + adds, output)
            history += adds + output
            yield env.timeout(reply + think())
        provider.forget(key)

    env.process(
        arrive(env, gaps_from(traffic["arrivals"], rng), scenario["duration"], conversation)
    )
    env.run()
    return provider.totals()


def capped_chat(scenario, rng):
    env = simpy.Environment()
    provider = Provider(env, scenario["latency"])
    traffic, output = scenario["traffic"], scenario["output_tokens"]
    think = seconds_from(traffic["think"], rng)
    adds = scenario["prompt"][1]["adds"]
    connections = simpy.Resource(env, traffic["concurrency"])

    def conversation():
        key, history = object(), 0
        for _ in range(traffic["turns"]):
            with connections.request() as connection:
                yield connection
                yield env.timeout(provider.call("system", PREFIX, key, history + adds, output))
            history += adds + output
            yield env.timeout(think())
        provider.forget(key)

    env.process(
        arrive(env, gaps_from(traffic["arrivals"], rng), scenario["duration"], conversation)
    )
    env.run()
    return provider.totals()
